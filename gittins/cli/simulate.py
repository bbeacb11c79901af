"""Compare policies: on a report's ads, taking their observed rates as the truth; on Gaussian arms; on McInerney's
ten-armed test bed; or on Strens's multi-step problems."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gittins.cli import options as shared
from gittins.cli.output import print_json, print_table
from gittins.errors import InputError

_SCENARIO = {
    "impressions": "in a run (default: 100,000)",
    "delay": "the mean delay of a click, in impressions",
    "batch": "clicks are reported only every so many impressions",
    "block": "impressions served by one decision (default: a 2,000th of the run)",
    "drift": "how far each log-rate wanders over a run, as a standard deviation",
    "half_life": "every policy forgets at this pace, in impressions",
}


def configure(parser: ArgumentParser) -> None:
    shared.add_report(parser, optional=True)
    parser.add_argument("--means", type=float, nargs="+", help="instead, arms with Gaussian rewards of these means")
    parser.add_argument("--sigma", type=float, nargs="+", help="and this deviation, or one for each (default: 1)")
    parser.add_argument("--testbed", action="store_true", help="instead, McInerney's Tables 7.1 to 7.5")
    parser.add_argument("--mdp", choices=("chain", "loop", "maze", "all"), help="instead, Strens's Table 1")
    for name, summary in _SCENARIO.items():
        parser.add_argument("--" + name.replace("_", "-"), type=float, help=summary)
    parser.add_argument("--policies", nargs="+", metavar="NAME", help="the rest are compared with the first")
    parser.add_argument("--runs", type=int, help="default: 200; on the test bed 10,000")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw regret curves and box plots")
    shared.add_json(parser)


def run(options: Namespace) -> None:
    if sum(map(bool, (options.report, options.means, options.testbed, options.mdp))) != 1:
        raise InputError("give one of a report, --means, --testbed and --mdp")
    unused = [*_SCENARIO, "policies", "plot"] if options.testbed or options.mdp else []
    for name in unused if options.means else [*unused, "sigma"]:
        if getattr(options, name) is not None:
            raise InputError("does not apply to this kind of simulation", "--" + name.replace("_", "-"))
    runs = {} if options.runs is None else {"runs": options.runs}
    (_mdp if options.mdp else _testbed if options.testbed else _own)(options, runs | {"seed": options.seed})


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


def _own(options: Namespace, settings: dict[str, Any]) -> None:
    from gittins.simulation import Scenario, simulate, summarise
    from gittins.simulation.runner import DEFAULT_POLICIES
    from gittins.simulation.scenario import observed_rates

    given = {"impressions": 100_000} | {name: v for name in _SCENARIO if (v := getattr(options, name)) is not None}
    if options.means:
        sigma = options.sigma or [1.0]
        scenario = Scenario(options.means, sigma=sigma if len(sigma) > 1 else sigma[0], **given)
    else:
        arms = shared.report_arms(options)
        scenario = Scenario(observed_rates(arms), values=[arm.value for arm in arms], **given)
        if unseen := sum(arm.impressions == 0 for arm in arms):
            print(f"{unseen} of the ads had no impressions; they get the pooled rate", file=sys.stderr)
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
