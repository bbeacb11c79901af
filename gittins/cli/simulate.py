"""Compare policies by the clicks that they lose in simulation. Give a report to use its ads, --traffic to make the
rates move, or both. Or else give one of --means, --testbed and --mdp."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gittins._base import checks
from gittins.cli import options as shared
from gittins.cli.output import print_json, print_table
from gittins.errors import InputError

if TYPE_CHECKING:
    from gittins.simulation import Scenario

_SCENARIO = {
    "impressions": "the length of a run (default: 100,000)",
    "delay": "the mean delay of a click, in impressions",
    "batch": "the impressions between two reports of clicks",
    "block": "the impressions in one step of a run (default: a 2,000th of the run)",
    "drift": "how far each log-rate wanders over a run, as a standard deviation",
    "half_life": "the impressions after which every policy gives its counts half their weight",
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "example: gittins simulate report.csv --impressions 1e6 --delay 5000 --plot regret.png\n"
        "example: gittins simulate --traffic swing --policies default thompson"
    )
    shared.add_report(parser, optional=True)
    parser.add_argument("--means", type=float, nargs="+", help="simulate arms with Gaussian rewards of these means")
    parser.add_argument(
        "--sigma", type=float, nargs="+", help="the standard deviation for --means, or one for each arm (default: 1)"
    )
    parser.add_argument("--testbed", action="store_true", help="repeat McInerney's ten-armed test bed")
    parser.add_argument(
        "--mdp", choices=("chain", "loop", "maze", "all"), help="repeat Strens's experiment on this multi-step problem"
    )
    for name, summary in _SCENARIO.items():
        parser.add_argument("--" + name.replace("_", "-"), type=float, help=summary)
    parser.add_argument(
        "--traffic",
        metavar="NAME",
        help="a world such as swing, bots, break, segments-near or slots, or all of them with 'all'; without a report, "
        "on eight typical ads for 500,000 pages",
    )
    parser.add_argument(
        "--policies",
        nargs="+",
        metavar="NAME",
        help="policies such as default and thompson; each is compared with the first",
    )
    parser.add_argument("--runs", type=int, help="the runs of each policy (default: 200; on the test bed 10,000)")
    parser.add_argument("--seed", type=int, default=0, help="fixes the luck (default: 0)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the lost clicks: .png, .svg or .pdf")
    shared.add_json(parser)


def run(options: Namespace) -> None:
    if sum(map(bool, (options.report or options.traffic, options.means, options.testbed, options.mdp))) != 1:
        raise InputError("give one of --means, --testbed and --mdp, or else a report, --traffic or both")
    unused = (
        [*_SCENARIO, "policies", "plot"] if options.testbed or options.mdp else ["plot"] * (options.traffic == "all")
    )
    for name in unused if options.means else [*unused, "sigma"]:
        if getattr(options, name) is not None:
            raise InputError("does not apply to this kind of simulation", "--" + name.replace("_", "-"))
    runs = {} if options.runs is None else {"runs": options.runs}
    kind = _mdp if options.mdp else _testbed if options.testbed else _all_worlds if options.traffic == "all" else _own
    kind(options, runs | {"seed": options.seed})


def _mdp(options: Namespace, settings: dict[str, Any]) -> None:
    from gittins import mdp

    comparisons = [mdp.compare(name, **settings) for name in mdp.PROBLEMS if options.mdp in (name, "all")]
    if options.json:
        print_json(comparisons)
    else:
        print("\n\n".join(comparison.text() for comparison in comparisons))


def _testbed(options: Namespace, settings: dict[str, Any]) -> None:
    from gittins.simulation import testbed

    rows = testbed.run(**settings, progress=True)
    if options.json:
        print_json(rows)
        return
    for horizon in testbed.HORIZONS:
        print(f"\n{horizon:,} pulls; each cell is ours (published)")
        print_table(
            ("policy", "return", "sd", "median", "regret", "sd", "median", "regret off by"),
            (
                (
                    row.policy,
                    *(f"{row.ours[name]:.2f} ({published:g})" for name, published in row.published.items()),
                    f"{row.ours['regret_mean'] / row.published['regret_mean'] - 1:+.1%}",
                )
                for row in rows
                if row.horizon == horizon
            ),
        )


def _scenarios(options: Namespace, settings: dict[str, Any]) -> "Callable[[str], Scenario]":
    """The scenario for each world. Typical ads are drawn afresh for each run, so `settings` may be changed to suit."""
    from gittins.simulation import Scenario, typical_rates
    from gittins.simulation.runner import MAX_RUNS
    from gittins.simulation.scenario import shrunk_rates

    given = {name: v for name in _SCENARIO if (v := getattr(options, name)) is not None}
    given.setdefault("impressions", 100_000 if options.report or options.means else 500_000)
    if options.means:
        rates, sigma = options.means, options.sigma or [1.0]
        given["sigma"] = sigma if len(sigma) > 1 else sigma[0]
    elif options.report:
        arms = shared.report_arms(options)
        rates, given["values"] = shrunk_rates(arms), [arm.value for arm in arms]
        if unseen := sum(arm.impressions == 0 for arm in arms):
            print(f"{unseen} of the ads had no impressions; they get the typical rate", file=sys.stderr)
    else:
        rates = typical_rates(checks.whole(settings.get("runs", 200), "runs", 2, MAX_RUNS), options.seed)
        settings["runs"] = 1
    return lambda world: Scenario(rates, traffic=world, **given)


def _all_worlds(options: Namespace, settings: dict[str, Any]) -> None:
    from gittins.simulation import WORLDS, simulate, summarise

    scenario, policies = _scenarios(options, settings), options.policies or ("default", "thompson")
    worlds = [name for name, traffic in WORLDS.items() if len(traffic.slots) <= scenario("still").arm_count]
    found = {name: summarise(simulate(scenario(name), policies, **settings, progress=True)) for name in worlds}
    if options.json:
        print_json(found)
        return
    names = [summary.policy for summary in found["still"]]
    print_table(
        ("lost in", *names, *(f"{names[0]} / {name}" for name in names[1:])),
        (
            (
                world,
                *(f"{s.lost:,.1f} ±{s.lost_interval:,.1f}" for s in (first, *rest)),
                *(f"{first.lost / s.lost:.2f}" if s.lost else "-" for s in rest),
            )
            for world, (first, *rest) in found.items()
        ),
    )


def _own(options: Namespace, settings: dict[str, Any]) -> None:
    from gittins.simulation import simulate, summarise
    from gittins.simulation.runner import DEFAULT_POLICIES

    scenario = _scenarios(options, settings)(options.traffic or "still")
    if options.plot:
        from gittins._base.figures import check_figure_path

        check_figure_path(options.plot)
    outcomes = simulate(scenario, options.policies or DEFAULT_POLICIES, **settings, progress=True)
    summaries = summarise(outcomes)
    lost = "lost clicks" if scenario.sigma is None and (scenario.values == 1).all() else "lost value"
    if options.json:
        print_json(summaries)
    else:
        print_table(
            ("policy", lost, "95%", f"against {summaries[0].policy}", "95%", "verdict", "worst tenth", "best on top"),
            (
                (
                    s.policy,
                    f"{s.lost:,.1f}",
                    f"±{s.lost_interval:,.1f}",
                    f"{s.difference:+,.1f}",
                    f"±{s.difference_interval:,.1f}",
                    "-" if abs(s.difference) <= s.difference_interval else "worse" if s.difference > 0 else "BETTER",
                    f"{s.worst_tenth:,.1f}",
                    f"{s.best_on_top:.0%}",
                )
                for s in summaries
            ),
        )
    if options.plot:
        from gittins.simulation.plots import draw

        draw(outcomes, lost, options.plot)
