import csv
import io
import json
from decimal import Decimal

import pytest

from gittins import Campaign
from gittins.cli import main
from gittins.reports import load_report

RATES = {"Dark": 0.02, "White": 0.019, "Crème": 0.012}


def rows(days, rates=RATES, shown=3_000):
    return [
        (f"2026-03-{day:02}", ad, shown, round(shown * rate) + day % 3) for day in days for ad, rate in rates.items()
    ]


@pytest.fixture
def save(tmp_path):
    def write(name, lines, header=("Day", "Ad", "Impr.", "Clicks")):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *lines])
        return tmp_path / name

    return write


@pytest.fixture
def weights(cli):
    return lambda *arguments: json.loads(cli("weights", *arguments, "--json"))


@pytest.fixture
def week(save):
    return save("week.csv", rows(range(1, 8)))


def test_the_split_is_a_campaigns_for_a_recent_days_impressions(weights, save):
    lines = rows(range(1, 7)) + rows([7], shown=100)  # the last day has only begun
    campaign = Campaign([{"id": ad} for ad in RATES], budget=45_000)
    for day in range(7):
        counts = [{"id": ad, "impressions": n, "clicks": won} for _, ad, n, won in lines[3 * day : 3 * day + 3]]
        campaign.add_counts(str(day), counts, time=86_400 * day, starting=True)
    found = weights(report := save("r.csv", lines), "--days-left", 5)
    assert found["count"] == 9_000
    assert found["allocation"] == campaign.allocate(9_000)
    assert found == weights(report, "--impressions-left", 45_000)
    assert weights(report, "--days-left", 1)["weights"] == {"Dark": 1.0, "White": 0.0, "Crème": 0.0}


def test_choose_gives_the_same_split(cli, weights, week):
    chosen = json.loads(cli("choose", week, "--count", 20_000, "--json"))
    assert chosen["allocation"] == weights(week, "--count", 20_000)["allocation"]


@pytest.mark.parametrize("decimals", [0, 2, 6])
def test_weights_add_to_100_after_rounding(cli, save, decimals):
    report = save("r.csv", rows([1], {f"ad {i}": 0.01 for i in range(7)}, 3_001)[:-1] + rows([1], {"z": 0.011}))
    printed = list(csv.DictReader(io.StringIO(cli("weights", report, "--csv", "--decimals", decimals))))
    assert sum(Decimal(row["percent"]) for row in printed) == 100
    assert sum(int(row["impressions"]) for row in printed) == 21_006


def test_later_days_replace_earlier_ones(weights, save):
    wrong = rows(range(1, 5)) + rows([5], {"Dark": 0.0, "White": 0.0, "Crème": 0.5})
    joined = weights(save("a.csv", wrong), save("b.csv", rows(range(4, 9))), save("c.csv", rows([9])))
    assert joined == weights(save("whole.csv", rows(range(1, 10))))


@pytest.mark.parametrize("reach", [1, 7])
def test_a_history_keeps_what_the_exports_have_dropped(weights, save, tmp_path, reach):
    history = tmp_path / "history.csv"
    for day in range(1, 11):
        found = weights(save("latest.csv", rows(range(max(day - reach, 0) + 1, day + 1))), "--history", history)
    whole = save("whole.csv", rows(range(1, 11)))
    assert found == weights(whole) == weights(history) == weights(tmp_path / "latest.csv", "--history", history)
    assert load_report(history).rows == load_report(whole).rows
    assert load_report(tmp_path / "history.csv.bak").rows == load_report(whole).rows[:-3]


def test_a_history_keeps_names_values_segments_and_ads_that_an_export_lacks(cli, save, tmp_path):
    header, history = ("Day", "Ad", "Impr.", "Clicks", "Value", "Device"), tmp_path / "history.csv"
    names = ["=1+1", "'quoted", 'a, "b"', "007", "-20% off"]
    lines = [
        (*row, 0.1 * i, device)
        for i, name in enumerate(names, 1)
        for device in ("@tv", "phone")
        for row in rows([1, 2], {name: 0.01 * i})
    ]
    first = cli("weights", save("a.csv", lines, header), "--history", history, "--json")
    kept = history.read_text("utf-8-sig")
    assert "2026-03-01,'=1+1,3000,31,0.1,'@tv" in kept
    again = cli(
        "weights", save("b.csv", [line for line in lines if line[1] == "007"], header), "--history", history, "--json"
    )
    assert sorted(history.read_text("utf-8-sig").splitlines()) == sorted(kept.splitlines())
    assert json.loads(again)["allocation"] == pytest.approx(json.loads(first)["allocation"], abs=1)


@pytest.mark.parametrize(
    "content",
    [
        "Day,Ad,Impr.,Clicks,Cost\n2026-02-01,Dark,100,1,0.5\n",
        "Day,Ad,Impressions,Clicks,Cost\n2026-02-01,Dark,100,1,0.5\n",
        "Day,Ad,Impressions,Clicks\n2026-02-01,Dark,100\n",
        "Day,Ad,Impressions,Clicks\n01/02/2026,Dark,100,1\n",
        "Day,Ad,Impressions,Clicks\n2026-02-01,Dark,1,100\n",
        "Day,Ad,Impressions,Clicks\n2026-02-01,Dark,100,1\n2026-02-01,Dark,100,1\n",
    ],
)
def test_a_file_that_is_no_history_is_left_alone(cli, week, tmp_path, content):
    (history := tmp_path / "history.csv").write_text(content)
    assert "is not a history" in cli("weights", week, "--history", history, status=2)
    assert history.read_text() == content


def test_a_failed_run_and_a_clash_of_names_change_no_file(cli, save, week, tmp_path):
    cli("weights", week, "--history", history := tmp_path / "history.csv")
    before, later = (history.read_bytes(), week.read_bytes()), save("later.csv", rows([8]))
    for wrong in (("--exclude", "Milk"), ("--output", history), ("--output", later), ("--output", tmp_path / "no/w")):
        cli("weights", later, "--history", history, *wrong, status=2)
    cli("weights", week, "--history", week, status=2)
    assert (history.read_bytes(), week.read_bytes()) == before


def test_a_history_keeps_a_segment_of_any_name(weights, save, tmp_path):
    lines = [(*row, slot) for slot in ("top", "side") for row in rows([1, 2])]
    report, history = save("r.csv", lines, ("Day", "Ad", "Impr.", "Clicks", "Slot")), tmp_path / "history.csv"
    weights(report, "--segment-column", "Slot", "--history", history)
    weights(save("later.csv", rows([3])), "--history", history)
    kept = history.read_text("utf-8-sig").splitlines()
    assert kept[:2] == ["Day,Ad,Impressions,Clicks,segment: Slot", "2026-03-01,Dark,3000,61,top"]
    assert len(kept) == 1 + 12 + 3


def test_a_lone_date_that_could_be_read_in_two_ways_is_not_guessed(cli, weights, save, week):
    report = save("r.csv", [("08/03/2026", *rest) for _, *rest in rows([8])])
    assert "r.csv: the date '08/03/2026' is ambiguous" in cli("weights", week, report, status=2)
    assert weights(week, report, "--date-order", "dmy") == weights(save("whole.csv", rows(range(1, 9))))


def test_hours_are_summed_and_a_cut_first_day_does_not_replace_a_whole_one(weights, save):
    def hourly(start, end):
        times = [f"2026-03-{1 + hour // 24:02} {hour % 24:02}:00" for hour in range(start, end, 6)]
        return save(f"{start}-{end}.csv", [(t, ad, 1_000, round(1_000 * r)) for t in times for ad, r in RATES.items()])

    found = weights(hourly(0, 48), hourly(18, 72))
    assert found["count"] == 12_000
    assert found == weights(hourly(0, 72))


def test_a_day_that_shrinks_gets_a_warning(capsys, save, week):

    assert main(["weights", str(week), str(save("old.csv", rows([6]) + rows([7], shown=100)))]) == 0
    assert "replace those of '2026-03-07' (300 for 9,000)" in capsys.readouterr().err


def test_totals_without_days_work_alone_but_cannot_be_joined(cli, weights, save, week, tmp_path):
    header = ("Reporting starts", "Reporting ends", "Ad name", "Impressions", "Link clicks")
    summary = save("s.csv", [(day, "2026-03-08", *rest) for day, *rest in rows([2], shown=7_000)], header)
    assert weights(summary)["count"] == 3_000
    assert "s.csv has no dates" in cli("weights", week, summary, status=2)
    assert "s.csv has no dates" in cli("weights", summary, "--history", tmp_path / "h.csv", status=2)
    one_day = save("d.csv", [(day, day, *rest) for day, *rest in rows([8])], header)
    assert weights(week, one_day) == weights(save("whole.csv", rows(range(1, 9))))


def test_shares_and_ads_left_out_or_added(weights, week):
    found = weights(week, "--min-share", "Crème=12.5%", "--min-share", 0.05, "--max-share", "Dark=50%", "--decimals", 0)
    assert found["weights"] == {"Dark": 0.5, "White": 0.37, "Crème": 0.13}
    found = weights(week, "--exclude", "Dark", "--add", "Mint", "--min-share", "1%")["weights"]
    assert found["White"] > found["Mint"] > found["Crème"] == 0.01 > found["Dark"] == 0.0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--min-share", "5"], "from 0% to 100%"),
        (["--min-share", "nan"], "from 0% to 100%"),
        (["--min-share", "40%"], "comes to 120%"),
        (["--max-share", "40%", "--exclude", "Dark"], "comes to 80%"),
        (["--min-share", "Dark=30%", "--max-share", "Dark=20%"], "above the --max-share of 'Dark'"),
        (["--exclude", "Drak"], "did you mean 'Dark'"),
        (["--exclude", "Dark", "--exclude", "White", "--exclude", "Crème"], "leaves no ad"),
        (["--count", "0"], "--count: must be at least 1"),
        (["--count", "500", "--impressions-left", "100"], "--impressions-left: must be at least 500"),
        (["--days-left", "0"], "--days-left: must be at least 1"),
        (["--decimals", "9"], "--decimals"),
    ],
)
def test_bad_options_are_named(cli, week, arguments, message):
    assert message in cli("weights", week, *arguments, status=2)


def test_names_stay_text_in_a_spreadsheet(cli, save, tmp_path):
    report = save("r.csv", rows([1, 2], {"=SUM(A1)": 0.05, "Crème": 0.001}))
    table = cli("weights", report, "--output", output := tmp_path / "weights.csv", "--days-left", 1)
    assert output.read_bytes().decode() == "\ufeffid,percent,impressions\r\n'=SUM(A1),100.00,6000\r\nCrème,0.00,0\r\n"
    assert table.splitlines()[1].split() == ["=SUM(A1)", "100.00%", "6,000", "6,000", "5.05%"]
