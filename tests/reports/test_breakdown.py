"""Counts by date and segment."""

import random
from collections import Counter
from datetime import UTC, datetime

import pytest

from gittins.errors import InputError
from gittins.reports import ReportRow

MARCH_4 = datetime(2026, 3, 4, tzinfo=UTC).timestamp()
HOUR, DAY = 3_600, 86_400


def daily(*dates):
    return "Day,Ad,Impressions,Clicks\n" + "".join(f'"{date}",a,9,1\n' for date in dates)


@pytest.mark.parametrize(
    "dates",
    [
        ("2026-03-04", "2026-03-13"),
        ("2026/3/4", "2026/3/13"),
        ("20260304", "20260313"),
        ("3/4/2026", "3/13/2026"),
        ("04/03/26", "13/03/26"),
        ("04.03.2026", "13.03.2026"),
        ("Wed, Mar 4, 2026", "Fri, Mar 13, 2026"),
        ("04-Mar-26", "13-Mar-26"),
        ("4. März 2026", "13. März 2026"),
        ("mer. 4 mars 2026", "ven. 13 mars 2026"),
        ("4 de março de 2026", "13 de março de 2026"),
        ("2026年3月4日", "2026年3月13日"),
        ("2026-03-04 - 2026-03-12", "2026-03-13 - 2026-03-21"),
        ("3/4/2026 12:10:00 AM", "3/13/2026 1:30 PM +13:00"),
        ("2026-03-04T01:00:00+01:00", "2026-03-13 00:59:59 UTC"),
        ("1772582400", "1773360000000"),
        ("46085", "46094"),
    ],
)
def test_dates(load, dates):
    assert [row.time for row in load(daily(*dates)).rows] == [MARCH_4, MARCH_4 + 9 * DAY]


def test_an_ambiguous_date_needs_its_order(load, read):
    content = daily("03/04/2026", "03/05/2026")
    with pytest.raises(InputError, match=r"row 2, column 'Day'.*'03/04/2026' is ambiguous.*--date-order"):
        load(content)
    with pytest.raises(InputError, match="'03/04' is ambiguous"):
        load(daily("03/04", "03/05"))
    assert load(content, date_order="mdy").rows[0].time == MARCH_4
    assert load(content, date_order="dmy").rows[0].time == MARCH_4 + 30 * DAY
    assert load(content, date_column="none").rows == []
    assert read(content)[0].impressions == 18


def test_cells_that_are_not_dates_become_segments_unless_the_column_was_named(load):
    report = load(daily("Monday", "Tuesday"))
    assert [row.context for row in report.rows] == [{"date": "Monday"}, {"date": "Tuesday"}]
    assert "'Monday' is not a date" in report.warnings[0]
    with pytest.raises(InputError, match=r"row 3.*'2026-02-30' is not a date"):
        load(daily("2026-02-28", "2026-02-30"), date_column="Day")


def test_a_column_that_only_describes_the_ads_is_no_breakdown(load):
    content = "Start date,Ad,Country,Impressions,Clicks\n03/04/2026,a,FR,9,1\n03/05/2026,b,DE,9,1\n"
    assert load(content).rows == []
    assert [row.context for row in load(content, segment_column="Country").rows] == [
        {"country": c} for c in ("FR", "DE")
    ]


def test_segments_hours_and_totals(load):
    content = (
        "Tag,Stunde,Anzeige,Gerät,Impressionen,Klicks\n2026-03-04,7,a,Mobil,90,1\n2026-03-04,7,a,Computer,80,2\n"
        "2026-03-05,0,a,Mobil,70,3\n2026-03-04,7,a,Mobil,10,0\n--,,Gesamt: Konto,,250,6\n"
    )
    report = load(content)
    assert report.rows == [
        ReportRow("a", MARCH_4 + 7 * HOUR, {"device": "Mobil"}, 100, 1),
        ReportRow("a", MARCH_4 + 7 * HOUR, {"device": "Computer"}, 80, 2),
        ReportRow("a", MARCH_4 + DAY, {"device": "Mobil"}, 70, 3),
    ]
    assert (report.columns["date"], report.columns["device"]) == ("Tag", "Gerät")
    assert [(row.time, row.context) for row in load(content, date_column="none", segment_column="Stunde").rows] == [
        (None, {"hour": "7"}),
        (None, {"hour": "0"}),
    ]


def test_a_late_click_moves_to_an_earlier_day(load):
    content = "Day,Ad,Impressions,Clicks\n2026-03-04,a,9,1\n2026-03-05,a,1,3\n2026-03-06,a,9,0\n"
    assert [(row.impressions, row.clicks) for row in load(content).rows] == [(9, 3), (1, 1), (9, 0)]


@pytest.mark.parametrize(("days", "period"), [(2, HOUR), (300, DAY), (3_000, 4 * DAY)])
def test_a_log_is_grouped_into_few_periods_that_sum_to_its_arms(load, days, period):
    rng = random.Random(days)
    rows = [
        (int(MARCH_4) + rng.randrange(days * DAY), rng.choice("abc"), rng.choice(["phone", ""]), rng.randrange(2))
        for _ in range(5_000)
    ]
    report = load("timestamp,ad,device,click\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    shown = Counter((ad, time // period * period, device) for time, ad, device, _ in rows)
    assert {(row.arm, row.time, row.context.get("device", "")): row.impressions for row in report.rows} == shown
    assert len({row.time for row in report.rows}) <= 1_000
    for arm in report.arms:
        assert sum(row.clicks for row in report.rows if row.arm == arm.id) == arm.clicks


def test_a_column_with_too_many_values_is_summed_over(load):
    report = load("ad,region,device,impr,clicks\n" + "".join(f"a,r{n},d{n % 2},9,1\n" for n in range(1_002)))
    assert [(row.context, row.clicks) for row in report.rows] == [({"device": "d0"}, 501), ({"device": "d1"}, 501)]
    assert "'region' is summed over" in report.warnings[0]
