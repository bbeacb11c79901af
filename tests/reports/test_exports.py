"""Made-up reports in the shapes that platforms export."""

import subprocess
import sys
import tomllib
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path

import pytest

from gittins.cli import main
from gittins.errors import InputError
from gittins.reports import SkippedRow, load_report, read_report
from gittins.reports.chains import read_chain
from gittins.reports.vocabulary import kind_of

EXPORTS = Path(__file__).with_name("samples") / "exports"
GREEN_AND_BLACK = "Green 12/900, Black 20/800"


def counts(arms):
    return ", ".join(f"{arm.id} {arm.clicks}/{arm.impressions}" for arm in arms)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("german-totals.csv", {}, "Tee 150/12400, Kaffee 90/9000, Kakao 70/7000, Mate 50/6000"),
        ("japanese-total.csv", {}, "緑茶 15/1200, 紅茶 9/800"),
        ("cm360-grand-total.csv", {}, "Green 12/900, Black 3/800"),
        ("total-doubles-counts.csv", {"id_column": "Campaign type"}, "Search 30/900, Video 12/4000"),
        (
            "summary-read-as-log.csv",
            {"clicks_column": "Conversions", "impressions_column": "Views"},
            "Green 1/9000, Black 0/40, White 1/700",
        ),
        ("advice-leads-to-log.csv", {"clicks_column": "Clicks"}, "Green 1/900, Black 0/40"),
        *(
            (
                "responsive-search-ads.csv",
                {"id_column": column},
                "Fresh tea (Ships today) 30/900, Fresh tea (Half price) 12/800, Rare oolong 5/300",
            )
            for column in (None, "Headline 1")
        ),
        (
            "advice-merges-ads.csv",
            {"id_column": "Ad group+Ad"},
            "Loose / Old banner 2/100, Bags / Old banner 1/90, Loose / Fresh tea 30/900, Loose / Rare oolong 3/800",
        ),
        (
            "advice-merges-ads.csv",
            {},
            "Old banner (Loose) 2/100, Old banner (Bags) 1/90, Fresh tea 30/900, Rare oolong 3/800",
        ),
        ("empty-name-beside-id.csv", {}, "7001 12/900, 7002 20/800, 7003 2/500"),
        ("one-name-two-ids.csv", {}, "Dark (101) 50/1000, Dark (202) 2/1000"),
        ("microsoft-footer.csv", {}, "11 12/900, 12 20/800"),
        ("performance-max-total.csv", {}, "Kettles 15/200, Mugs 9/800"),
        ("french-totals.csv", {}, "Thé 15/1200, Café 9/800"),
        ("two-clicks-one-impression.csv", {}, "Green 120/9000, Black 95/8000"),
        ("spanish-meta.csv", {}, "Té verde 12/900, Té negro 20/800"),
        ("campaign-report.csv", {}, "Kettles 12/900, Mugs 20/800"),
        ("column-list-cut.csv", {}, GREEN_AND_BLACK),
        ("column-per-ad.csv", {}, "Red 1/4, Green 1/4, Blue 2/4"),
        ("click-time-log.csv", {}, "A 1/2, B 2/3"),
        ("click-time-log.csv", {"clicks_column": "clicked_at"}, "A 1/2, B 2/3"),
        ("wins-losses.csv", {}, "left 4/5, middle 3/6, right 0/2"),
        ("report.xlsx", {}, GREEN_AND_BLACK),
    ],
)
def test_exports(name, options, expected):
    with pytest.warns(UserWarning, match="left out 'Rare'") if name.startswith("two-clicks") else nullcontext():
        assert counts(read_report(EXPORTS / name, **options)) == expected


@pytest.mark.parametrize(
    ("content", "options", "missing"),
    [
        ("ad,impr,clicks\na,90,1\nb,80,2\nRare,1,2\n", {}, "left out 'Rare'"),
        ("ad,impr,clicks\na,100,1\nb,200,2\nc,50,1\nKokku,350,4\n", {}, "'Kokku' is skipped as a total"),
        ("Group,Ad,impr,clicks\nx,a,90,1\n,b,80,2\n,b,7,0\ny,c,9,1\n", {"id_column": "Group+Ad"}, "may be summed"),
    ],
)
def test_read_report_warns_its_caller_of_a_missing_ad(saved, content, options, missing):
    path = saved(content)
    with pytest.warns(UserWarning, match=missing) as issued:
        read_report(path, **options)
    assert [(each.filename, str(each.message).startswith(str(path))) for each in issued] == [(__file__, True)]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("Ad,Ad ID,impr,clicks\na,1,9,1\n,2,9,1\nb,3,9,1\n", {}, "1 1/9, 2 1/9, 3 1/9"),
        ("Ad,Ad ID,impr,clicks\na,1,9,1\n,2,9,1\n", {"id_column": "Ad"}, "a 1/9, 2 1/9"),
        ("Ad,Ad ID,impr,clicks\na,1,9,1\na,2,9,1\na (1),3,5,0\n", {}, "a (1) (1) 1/9, a (2) 1/9, a (1) 0/5"),
        ("Day,Ad,ID,impr,clicks\n1,a,7,9,1\n1,a,8,9,2\n2,a,7,9,1\n", {}, "a (7) 2/18, a (8) 2/9"),
        ("Campaign,Ad,Ad ID,impr,clicks\nx,a,7,9,1\ny,a,7,9,2\n", {}, "a 3/18"),
        ("Headline 1,Final URL,impr,clicks\na,/x,9,1\na,/y,9,2\n", {}, "a (/x) 1/9, a (/y) 2/9"),
        ("Campaign,Ad,impr,clicks,Label\nA: x,a,9,1,new\nB: x,b,90,5,\n", {}, "a 1/9, b 5/90"),
        ("ad,impr,clicks\na,100,1\nb,200,2\nc,300,3\n", {}, "a 1/100, b 2/200, c 3/300"),
        ("ad,impr,clicks\na,100,1\nb,200,2\nSale: c,900,9\n", {}, "a 1/100, b 2/200, Sale: c 9/900"),
        ("ad,impr,clicks\na,100,1\nb,200,2\nc,50,1\nKokku,350,4\n", {}, "a 1/100, b 2/200, c 1/50"),
        ("user,ad,bought\n51,a,0\n52,a,1\n53,b,0\n", {"clicks_column": "bought"}, "a 1/2, b 0/1"),
        ("ad,at\na,NULL\na,2026-03-01 09:15\nb,1772356500\n", {"clicks_column": "at"}, "a 1/2, b 1/1"),
        ("impression,ad,click\n1,a,0\n2,a,1\n3,a,0\n", {"clicks_column": "click"}, "a 1/3"),
        ("ad,yes,no\na,3,4\n", {"clicks_column": "yes", "losses_column": "no"}, "a 3/7"),
        ("Red,Green,Notes\n1.0E+00,0,new\n0,0,\n", {}, "Red 1/2, Green 0/2"),
        ("Description 1,Headline 2,Headline 1,impr,clicks\nd,x,a,9,1\nd,y,a,9,2\n", {}, "a (x) 1/9, a (y) 2/9"),
        ("ad,impr,clicks\nAll,200,5\nb,200,5\n", {}, "All 5/200, b 5/200"),
        ("ad,device,impr,clicks\na,All,9,1\na,phone,9,1\nb,All,7,0\n", {}, "a 2/18, b 0/7"),
        ("ad,impr,clicks\nTotal: 5 off,9,1\nb,9,0\nc,9,0\nTotal: 5 off,90,9\n", {}, "Total: 5 off 10/99, b 0/9, c 0/9"),
        ("ad,impr,clicks,Notes\na,9,1,x\nb,9,1,y\nSale: c,90,9,\n", {}, "a 1/9, b 1/9, Sale: c 9/90"),
        ("round,Ad 1,Ad 2\n1,1,\n2,0,1\n3,,0\n", {}, "Ad 1 1/2, Ad 2 1/2"),
    ],
)
def test_which_rows_make_an_ad(read, content, options, expected):
    assert counts(read(content, **options)) == expected


@pytest.mark.parametrize(
    "content",
    [
        (EXPORTS / "summary-read-as-log.csv").read_text(),
        "Ad,Näitamised,Conversions\nGreen,9000,1\nBlack,40,0\n",
        "Kuupäev,Ad,Views,Conversions\n1,a,90,1\n2,a,80,0\n",
        "Day,Ad,Näitamised,Conversions\n2026-03-01,a,90,1\n2026-03-01,b,40,0\n2026-03-02,a,80,0\n2026-03-02,b,9,1\n",
    ],
)
def test_a_summary_is_not_read_as_a_log(read, content):
    with pytest.raises(InputError, match=r"no impressions column among '(Views|Näitamised)'.*not read as a log"):
        read(content, clicks_column="Conversions")


def test_a_log_that_could_be_a_summary_has_a_warning(load):
    report = load("Ad,Seen,Conversions\na,900,1\nb,40,0\na,800,0\n", clicks_column="Conversions")
    assert "'Seen' holds the impressions" in report.warnings[0]


def test_an_error_lists_the_likeliest_headings_and_counts_the_rest(read):
    content = (EXPORTS / "column-list-cut.csv").read_text().replace("Interactions", "Swipes")
    with pytest.raises(InputError, match=r"no clicks column among 'Swipes', .* and 21 more"):
        read(content)
    with pytest.raises(InputError, match="no column 'Swipe' among 'Swipes'"):
        read(content, clicks_column="Swipe")


@pytest.mark.parametrize(
    "cell",
    [
        "Rs.4.5",
        "Rs 4.50",
        "4,50 zł",
        "4,50 kr.",
        "kr 4,50",
        "4.5円",
        "R$ 4,50",
        "US$4.50",
        "CHF 4.50",
        "4,5 Kč",
        "R4.5",
    ],
)
def test_currencies(read, cell):
    assert read(f"ad;impr;clicks;value\na;9;1;{cell}\nb;9;1;$.5\n")[0].value == 4.5


@pytest.mark.parametrize("cell", ["4.5K", "4.5M€", "about 4.5", "4.5%", "-$4.5", "4 to 5"])
def test_other_text_is_no_currency(read, cell):
    with pytest.raises(InputError, match="row 2"):
        read(f"ad;impr;clicks;value\na;9;1;{cell}\n")


def test_rupees():
    assert [arm.value for arm in read_report(EXPORTS / "rupees.csv", value_column="CPC")] == [4.5, 7.25]


def test_the_report_says_what_was_read():
    report = load_report(EXPORTS / "french-totals.csv")
    assert report.columns == {"id": "Annonce", "clicks": "Clics", "impressions": "Impr."}
    assert report.skipped == [SkippedRow(4, "total", "Total : annonces"), SkippedRow(5, "total", "Total : compte")]
    assert (report.rows, report.warnings) == ([], [])
    assert "left out 'Rare'" in load_report(EXPORTS / "two-clicks-one-impression.csv").warnings[0]
    assert "sums ads with different ids" in load_report(EXPORTS / "one-name-two-ids.csv", id_column="Ad").warnings[0]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("Tea,9,1\nTEA,8,1\n", "spelt almost alike"),
        ("a,100,1\nb,200,2\nKokku,300,3\n", "'Kokku' holds the sum"),
        ("a,100,1\nb,200,2\nKokku: konto,900,9\n", "'Kokku: konto' is read as an ad"),
        ("a,100,1\nb,200,2\nc,50,1\nKokku,350,4\n", "'Kokku' is skipped as a total"),
    ],
)
def test_a_doubt_is_a_warning(load, rows, warning):
    assert warning in load("ad,impr,clicks\n" + rows).warnings[0]


def test_a_command_says_what_was_read_on_stderr(capsys):
    assert main(["prior", str(EXPORTS / "french-totals.csv")]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("--prior")
    assert printed.err.splitlines() == [
        "gittins: read 2 ads ('Thé', 'Café') with 24 clicks in 2,000 impressions",
        "gittins: columns: id 'Annonce', clicks 'Clics', impressions 'Impr.'",
        "gittins: skipped 2 totals: row 4 'Total : annonces', row 5 'Total : compte'",
    ]


def test_no_heading_has_two_kinds():
    languages = tomllib.loads(files("gittins.reports").joinpath("vocabulary.toml").read_text("utf-8"))["headings"]
    for kinds in languages.values():
        for kind, headings in kinds.items():
            assert kind in languages["en"]
            assert [kind_of(heading) for heading in headings] == [kind] * len(headings)


def test_a_chain_with_notes():
    names, transitions, rewards = read_chain(EXPORTS / "chain-notes-column.csv", None, None)
    assert (names, transitions.tolist(), rewards.tolist()) == (["new", "old"], [[0.6, 0.4], [0, 1]], [2, 0.5])


def test_a_chain_is_read_without_numba():
    code = "import sys, gittins.reports.chains; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
