import json
import subprocess
import sys
from dataclasses import asdict

import matplotlib.image
import pytest

import gittins
from gittins.cli import main
from processes import GITTINS, clean_environment


@pytest.fixture
def report(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text('Ad,Impr.,Clicks\nDark,"1,204",19\nWhite,"412,034","5,105"\nCrème,870,7\nMilk,0,--\n', "utf-8")
    return path


def test_index(cli, client):
    assert cli("index", 1, 1, "--gamma", 0.9).startswith("index 0.70288")
    assert json.loads(cli("index", 2, 198, "--horizon", "2e2", "--json")) == asdict(
        client.index(2, 198, horizon=200, details=True)
    )
    printed = json.loads(cli("index", "--normal", -1, 5, 2, "--gamma", 0.9, "--json"))
    assert printed["index"] == gittins.normal.index(-1, 5, 2, 0.9)
    assert "no finite index" in cli("index", "--normal-gamma", 0, 2, 0.5, 1, "--gamma", 0.9, status=2)
    assert "beta: is missing" in cli("index", 1, "--gamma", 0.9, status=2)


def test_choose_prints_what_the_service_returns_with_the_counts(cli, client, report):
    printed = json.loads(cli("choose", report, "--horizon", 1e6, "--json"))
    counts = {entry["id"]: (entry.pop("clicks"), entry.pop("impressions")) for entry in printed["ranking"]}
    assert counts["White"] == (5_105, 412_034)
    assert printed == asdict(client.choose(gittins.read_report(report), horizon=1e6))
    assert sum(json.loads(cli("choose", report, "--count", "1e6", "--json"))["allocation"].values()) == 10**6


def test_choose_prints_rates_as_percentages(cli, report):
    header, *rows = (line.split() for line in cli("choose", report, "--prior", 1, 1).splitlines())
    assert {row[0]: row[header.index("mean")] for row in rows}["White"] == "1.24%"


def test_prior(cli, report):
    mean = json.loads(cli("prior", report, "--json"))["mean"]
    assert mean == pytest.approx(5_131 / 414_108, rel=0.05)
    assert f"a click rate of {mean:.2%}," in cli("prior", report)


@pytest.mark.parametrize("terminal", [True, False])
@pytest.mark.parametrize(
    "command",
    ["simulate --means 0 1 --impressions 50 --runs 2 --policies greedy", "tables build --gamma 0.5 --size 9 -o t.h5"],
)
def test_progress_bars_appear_only_on_a_terminal(command, terminal, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert main(command.split()) == 0
    assert ("%|" in capsys.readouterr().err) == terminal


def test_names_print_in_any_locale_and_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "r.csv").write_text("ad,impressions,clicks\nCrème,9,1\n\x1b[2Jx,9,2\n", "utf-8")
    printed = subprocess.check_output(
        [*GITTINS, "choose", tmp_path / "r.csv"], env=clean_environment(PYTHONIOENCODING="ascii")
    )
    assert b"Cr\\xe8me" in printed
    assert b"\x1b" not in printed


def test_plots_are_drawn(cli, report, tmp_path):
    cli("plot", "--gamma", 0.9, 0.5, "--output", tmp_path / "index.png")
    printed = cli(
        "simulate", report, "--impressions", "2e4", "--delay", 500, "--runs", 10, "--plot", tmp_path / "regret.png"
    )
    assert "thompson" in printed
    for name in ("index.png", "regret.png"):
        pixels = matplotlib.image.imread(tmp_path / name)
        assert (pixels[..., 0] != pixels[..., 2]).mean() > 0.01
    assert ".png" in cli("simulate", report, "--plot", tmp_path / "regret.txt", status=2)


def test_other_simulations(cli):
    assert len(json.loads(cli("simulate", "--means", 1, 1.2, "--impressions", 200, "--runs", 4, "--json"))) == 6
    assert "gittins-variable" in cli("simulate", "--testbed", "--runs", 20)
    assert "Bayesian DP" in cli("simulate", "--mdp", "loop", "--runs", 2)
    assert "--delay" in cli("simulate", "--testbed", "--delay", 5, status=2)


def test_campaigns(cli, server, client, report, tmp_path):
    create = "campaigns", "create", "from a report", report, "--url", server.url, "--fit-prior"
    cli(*create)
    assert "exists already" in cli(*create, status=1)
    assert client.get_campaign("from a report").prior == list(gittins.fit_prior(gittins.read_report(report)))
    cli("campaigns", "backup", tmp_path / "backup.db", "--state", server.arguments[1])
    cli("campaigns", "restore", tmp_path / "backup.db", "--state", tmp_path / "new.db")
    assert "from a report,White,1.0,False,412034,5105" in cli("campaigns", "export", "--state", tmp_path / "new.db")
    assert "not a database" in cli("campaigns", "restore", report, "--state", tmp_path / "other.db", status=1)


def test_help_loads_nothing_heavy():
    code = "import sys, gittins.cli\ntry: gittins.cli.main(['--help'])\nfinally: print(sorted(sys.modules))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "simulate" in printed
    assert not any(f"'{heavy}'" in printed for heavy in ("numpy", "httpx", "pydantic"))


@pytest.mark.parametrize(
    ("heading", "groups"), [("Day", [f"2026-03-{day}" for day in range(13, 27)]), ("Device", ["Mobile", "Desktop"])]
)
def test_an_ad_does_not_win_by_running_on_the_good_days_or_devices(cli, server, client, tmp_path, heading, groups):
    rows = [f"Ad,{heading},Impressions,Clicks"]
    for number, group in enumerate(groups):
        level, shown = (3, (10_000, 90_000)) if number % 2 else (1, (90_000, 10_000))
        rows += [
            f"better,{group},{shown[0]},{shown[0] * level * 0.012:.0f}",
            f"worse,{group},{shown[1]},{shown[1] * level * 0.01:.0f}",
        ]
    report = tmp_path / "report.csv"
    report.write_text("\n".join(rows))
    summed = "--date-column", "none", "--segment-column", "none"
    assert [json.loads(cli("choose", report, "--json", *more))["arm"] for more in (summed, ())] == ["worse", "better"]

    cli("campaigns", "create", heading, report, "--url", server.url)
    status = client.get_campaign(heading)
    assert [(arm.clicks, arm.impressions) for arm in status.arms] == [
        (a.clicks, a.impressions) for a in gittins.read_report(report)
    ]
    assert (status.spent, client.decide(heading, timeout=30).decisions[0].arm) == (0, "better")
