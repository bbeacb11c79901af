"""`gittins evaluate` and `gittins.evaluate` on the log of a real campaign."""

import json
from dataclasses import asdict

import numpy as np
import pytest

import gittins
from gittins._base.csv_files import BYTE_ORDER_MARK
from gittins.cli import main
from gittins.evaluation import BySegment, compare
from gittins.results import log_csv

RATES = {"=dark": {"phone": 0.2, "tv": 0.05}, "milk": {"phone": 0.05, "tv": 0.2}, "dull": {"phone": 0.0, "tv": 0.0}}


def played(holdout):
    campaign, rng = gittins.Campaign([{"id": ad, "value": 2} for ad in RATES], seed=0), np.random.default_rng(0)
    for step in range(40):
        if step == 10:
            campaign.update(holdout=holdout)
        device = ("phone", "tv")[step % 2]
        made = campaign.decide(200, context={"device": device}).decisions
        campaign.void([each.id for each in made[:5]])
        campaign.click([each.id for each in made[5:] if rng.random() < RATES[each.arm][device]])
    return list(campaign.log())


def saved(path, rows):
    path.write_text(BYTE_ORDER_MARK + log_csv.HEADER + log_csv.csv_lines(rows), "utf-8", newline="")
    return str(path)


@pytest.fixture(scope="module")
def rows():
    return played(0.4)


@pytest.fixture
def path(rows, tmp_path):
    return saved(tmp_path / "log.csv", rows)


def test_a_campaigns_log_gives_the_true_earnings(rows):
    for policy, truth in [(None, 1 / 6), ("milk", 0.25), ({"phone": "=dark", "tv": "milk"}, 0.4)]:
        found = gittins.evaluate(rows, policy)
        assert found.impressions == 30 * 195
        for estimate in (found.self_normalised, found.doubly_robust):
            assert 0.7 * truth < estimate.low < truth < estimate.high < 1.3 * truth


def test_with_no_policy_it_shows_the_even_split_and_every_ad(rows, path, capsys):
    assert main(["evaluate", path]) == 0
    lines, even = capsys.readouterr().out.splitlines(), gittins.evaluate(rows).self_normalised
    assert [line.split("  ")[0] for line in lines[3:7]] == ["policy", "even split", "always =dark", "always milk"]
    assert f"5,850  {1000 * even.mean:.0f} ({1000 * even.low:.0f} to {1000 * even.high:.0f})" in lines[4]
    assert lines[8:] == [
        "Left out 200 of the decisions: those that were voided.",
        "Left out 1,950 of the decisions: those made with no holdout.",
        "No estimate for always dull. Too few clicks: an estimate needs 10 on impressions that match the policy.",
    ]


def test_every_policy_option_gives_what_python_gives(rows, path, tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def pick(context):\n    return 'milk'\n")
    options = [
        "--even",
        "--ad",
        "milk",
        "--page",
        "milk",
        "--by",
        "device",
        "--segment",
        "phone",
        "=dark",
        "--default",
        "milk",
        "--json",
    ]
    assert main(["evaluate", path, *options, "--function", f"{tmp_path / 'mine.py'}:pick"]) == 0

    def pick(context):
        return "milk"

    expected = compare(rows, [None, "milk", ["milk"], BySegment("device", {"phone": "=dark"}, "milk"), pick])
    assert json.loads(capsys.readouterr().out) == list(map(asdict, expected))


def test_no_holdout_prints_one_sentence_and_no_table(tmp_path, capsys):
    assert main(["evaluate", saved(tmp_path / "log.csv", played(0.0))]) == 0
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("No estimate. The log has no holdout")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--by device", "need at least one --segment"),
        ("--segment tv milk --segment tv dull", "names a segment twice"),
        ("--segment tv milk", "no ad for the segment device='phone'"),
        ("--segment milk", "one value for each field"),
        ("--function absent.py:pick", "cannot load"),
        ("--function math:pi", "is not a function"),
        ("--position 0", "position: must be at least 1"),
    ],
)
def test_bad_options(path, capsys, options, words):
    assert main(["evaluate", path, *options.split()]) == 2
    assert words in capsys.readouterr().err
