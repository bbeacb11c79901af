"""Reports give the right arms, or an error that names the cause."""

import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from gittins.arms import Arm
from gittins.errors import InputError, LimitError
from gittins.reports import read_report

SAMPLES = Path(__file__).with_name("samples")

HEAD = "ad,impressions,clicks\n"
PLAIN = HEAD + "Tea,1204,19\nCafé,412034,5105\n"
ARMS = [Arm("Tea", 19, 1204), Arm("Café", 5105, 412034)]
EXPORT = (
    'Ad report\r\n"May 1, 2026 - May 9, 2026"\r\nAd,Campaign,Clicks,Impr.,CTR,Avg. CPC\r\n'
    'Tea,Hot,19,"1,204",1.58%,0.42\r\nCafé,Hot,"5,105","412,034",1.24%,0.38\r\n'
    'Total: Ads, --,"5,124","413,238",1.24%,0.38\r\nTotal: Account, --,"9,000","800,000",1.13%,0.40\r\n'
)
FORMS = {
    "plain": PLAIN,
    "export": EXPORT,
    "utf-8 mark": PLAIN.encode("utf-8-sig"),
    "utf-16 tabs": ("May 1, 2026\n" + PLAIN.replace(",", "\t")).encode("utf-16"),
    "semicolons": PLAIN.replace(",", ";"),
    "sep line": "sep=^\n" + PLAIN.replace(",", "^"),
    "carriage returns": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.rstrip(),
    "case and padding": ' AD NAME , IMPRESSIONS ,Clicks \n Tea , "1,204", 19 \nCafé , 412034 ,5105\n',
    "empty rows and columns": "\n,,,\nad,impr,clicks,\n\nTea,1204,19,\n , , ,\nCafé,412034,5105,\n",
    "joined files": HEAD + "Tea,1204,19\n\ufeff" + HEAD + "Café,412034,5105\n",
    "spaces in numbers": HEAD + "Tea,1 204,19\nCafé,412\u202f034,5\xa0105\n",
    "other groupings": HEAD + 'Tea,1\'204,19.0\nCafé,"4,12,034",5.105E+03\n',
    "points, shown by a rate": "ad;impr;clicks;CTR\nTea;1.204;19;1,58%\nCafé;412.034;5.105;1,24%\n",
    "daily": "Day,Ad name,Impressions,Link clicks,Clicks (all)\n1,Tea,1200,19,30\n"
    "1,Café,412034,5100,9000\n2,Tea,4,,1\n2,Cafe\u0301,0,5,5\nTotal,,413238,5124,9036\n",
    "total below": PLAIN + "TOTAL,413238,5124\n",
    "total above, unnamed": PLAIN.replace(HEAD, HEAD + ",413238,5124\n"),
    "qualified total": PLAIN + "Total (2 ads),413238,5124\n",
    "subtotals": HEAD + "Tea,1200,19\nTea,4,0\nTea Total,1204,19\nCafé,412034,5105\nSubtotal,412034,5105\n",
    "footer in another language": PLAIN + "\nKõik õigused kaitstud, 2026. a\nTänud,,\n",
    "subtotals of one row": HEAD + "Tea,1204,19\nTea Total,1204,19\nCafé,412034,5105\nCafé Total,412034,5105\n",
    "a total for each ad": "day,ad,impr,clicks\n1,Tea,1200,19\n1,Café,412034,5105\n2,Tea,4,0\n"
    "Total,Tea,1204,19\nTotal,Café,412034,5105\n",
    "pivot table": "Campaign name,Ad name,Age,Impressions,Link clicks\nHot,All,All,413238,5124\nHot,Tea,All,1204,19\n"
    "Hot,Tea,18-24,1200,19\nHot,Tea,25-34,4,0\nHot,Café,All,412034,5105\nHot,Café,18-24,412034,5105\n",
    "every row says All": "ad,age,impr,clicks\nTea,All,1204,19\nCafé,All,412034,5105\nTotal,,413238,5124\n",
    "unknown word, prefix": PLAIN + "Kokku: konto,900000,9000\nKokku: reklaamid,413238,5124\nKokku: otsing,1204,19\n",
    "unknown word, hollow": "ad,olek,impr,clicks\nKokku,--,413238,5124\nTea,sees,1204,19\nCafé,sees,412034,5105\n",
    "unknown word, no name": "olek,ad,impr,clicks\nsees,Tea,1204,19\nsees,Café,412034,5105\n"
    "Kokku: konto,,900000,9000\n",
    "unknown word, beside names": "olek,x,ad,impr,clicks\nsees,a,Tea,1204,19\nsees,b,Café,412034,5105\n"
    "Kokku: konto,,,900000,9000\nKokku: tee,,Tea,1204,19\nKokku: kohv,,Café,412034,5105\n",
    "unknown word, each day": HEAD + "Tea,1200,19\nCafé,34,5\nKokku,1234,24\nTea,4,0\nCafé,412000,5100\n"
    "Kokku,412004,5100\n",
    "known word, unknown scope": PLAIN + "Toplam: Hesap,900000,9000\nToplam: Arama,1204,19\n",
    "rows numbered by ID": "id,day,ad,impr,clicks\n1,1,Tea,1200,19\n2,1,Café,412034,5105\n3,2,Tea,4,0\n",
    "German": "Anzeigenname;Impressionen;Link-Klicks\nTea;1.204;19\nCafé;412.034;5.105\n",
    "French": "Nom de la publicité;Impressions;Clics sur un lien\nTea;1 204;19\nCafé;412 034;5 105\n",
    "Portuguese": "Nome do anúncio,Impressões,Cliques no link\nTea,1204,19\nCafé,412034,5105\n",
    "Japanese": "広告の名前,インプレッション,リンクのクリック\nTea,1204,19\nCafé,412034,5105\n",
    "ad groups": "Campaign,Ad group,Impr.,Clicks\nHot,Tea,1204,19\nHot,Café,412034,5105\n",
    "Amazon": "Campaign Name,Advertised SKU,Advertised ASIN,Impressions,Clicks\n"
    "x,Tea,B1,1204,19\nx,Café,B2,412034,5105\n",
    "TikTok": "Ad name,Impression,Click\nTea,1204,19\nCafé,412034,5105\nTotal of 2 results,413238,5124\n",
    "Mailchimp": "Title,Subject,Total Recipients,Successful Deliveries,Unique Clicks,Total Clicks\n"
    "Tea,Hi,1300,1204,19,25\nCafé,Hi,420000,412034,5105,6000\n",
    "successes and failures": "arm,successes,failures\nTea,19,1185\nCafé,5105,406929\n",
    "a column for each ad": ",Tea,Café\nImpressions,1204,412034\nClicks,19,5105\nCTR,1.58%,1.24%\n",
    "footer": PLAIN + "\nReport generated on May 9, 2026\n©2026 Acme,,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_same_arms(read, form):
    assert read(FORMS[form]) == ARMS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEAD, "no ads"),
        (b"PK\x03\x04\x14\0", "xlsx.*save it as CSV"),
        (b"\xd0\xcf\x11\xe0", "xls .*save it as CSV"),
        (PLAIN.encode("cp1252"), "line 3.*--encoding"),
        (PLAIN.replace("é", "e").encode("utf-16le"), "--encoding"),
        ("Title\nwho,impressions,clicks\na,1,1\n", "row 2: no id column.*--id-column"),
        ("ad,views,clicks\na,90,1\n", "--impressions-column"),
        ("ad,impression,click\na,90,1\n", "--impressions-column"),
        ("ad,views,click\na,90,2\n", "'views'.*--impressions-column"),
        ("ad,seen,click\na,90,2\n", "row 2.*--impressions-column"),
        ("ad,impr,Clicks,Link clicks\na,9,1,1\n", "'Clicks', 'Link clicks'.*--clicks-column"),
        ("ad,impr,clicks,alpha,beta\na,9,1,2,9\n", "counts as well as alpha"),
        (PLAIN + "a,1.234,1\n", "row 4: '1.234' is ambiguous.*--decimal"),
        (PLAIN + "a,1,204,19\n", "row 4.*need quotes"),
        (PLAIN + "a,4.12E+05,1\n", "row 4.*rounded"),
        (PLAIN + "a,10,-1\n", "row 4.*whole number"),
        (PLAIN + "a,10,n/a\n", "row 4: 'n/a' is not a number"),
        (PLAIN.replace("impressions,clicks", "clicks,impressions"), "exceed.*row 2.*--clicks-column"),
        (PLAIN + "Tea,,4\n", "row 4.*no impressions"),
        (PLAIN + "Mil", "row 4.*cut off"),
        (PLAIN + "Milk,87", "row 4.*cut off"),
        (PLAIN + 'Milk,87,"1\nb,2,1\n', "row 4.*never closed"),
        (PLAIN + "\nSee the appendix,,\nb,9,1\n", "row 5.*note"),
        (PLAIN + "1.20211E+17,9,1\n", "row 4.*rounded the id"),
        (PLAIN + ",9,1\n", "row 4.*no ad name"),
        (PLAIN + "Total,900,3\n", "row 4.*total or an ad"),
        (PLAIN + "Total: 50% off,900,3\n", "row 4.*total or an ad"),
        (HEAD + "a,90,1\nColgate Total,90,1\nb,7,0\n", "row 3.*total or an ad"),
        (PLAIN + "Kokku,413240,5125\na,2,1\n", "row 4.*sum of all the other ads"),
        ("day,ad,impr,clicks\n1,a,9,1\n2,a,9,1\nTotal,a,19,2\n", "row 4.*total or an ad"),
        ("ad,ref,impr,clicks\na,1,9,1\n,2,9,1\nb,3,7,1\n", "row 3.*no ad name"),
        ("Campaign,Keyword,impr,clicks\nx,tea,9,1\nx,mug,9,2\n", "row 3.*row 2.*--id-column"),
        ("group,converted,returning\na,0,1\na,1,1\n", "--id-column"),
        ("test_id,arm,impr,clicks\nx,0,9,1\ny,0,9,1\n", r"row 3.*'test_id\+arm'"),
        ("test,ad,click\nx,a,0\nx,a,1\ny,a,0\n", "row 4.*'test'"),
        ("ad,alpha,beta\na,1,9\na,2,9\n", "row 3.*do not add up"),
        ("ad,impr,clicks,value\na,9,1,\nb,9,1,2\n", "row 2.*no value"),
        ("ad,impr,clicks,value\na,9,1,1.234\n", "row 2.*--decimal"),
    ],
)
def test_errors_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["Total Recall", "Total: 50% off", "Colgate Total", "Totally new", "#1 deal"])
@pytest.mark.parametrize("total", ["", "Total,414138,5127\n"])
def test_an_ad_named_like_a_total_is_kept(read, name, total):
    content = PLAIN.replace("Café", f"{name},900,3\nCafé") + total
    assert read(content) == [ARMS[0], Arm(name, 3, 900), ARMS[1]]


def test_new_ads_and_spacing_in_names(read):
    content = HEAD + "New,,\nIdle, --,--\nBig sale,5,1\nBig\xa0sale,5,1\n"
    assert read(content) == [Arm("New"), Arm("Idle"), Arm("Big sale", 2, 10)]


def test_options(read):
    content = "Anzeige;Gezeigt;Klicks\nTea;1.204;19\nCafé;412.034;5.105\n".encode("cp1252")
    columns = {"id_column": "anzeige", "clicks_column": "Klicks", "impressions_column": "Gezeigt"}
    assert read(content, encoding="windows-1252", decimal=",", **columns) == ARMS
    assert read(EXPORT, id_column="Campaign") == [Arm("Hot", 5124, 413238)]
    assert [arm.id for arm in read(EXPORT, id_column="Campaign+Ad")] == ["Hot / Tea", "Hot / Café"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"encoding": "klingon"}, "unknown --encoding"),
        ({"decimal": ";"}, "--decimal"),
        ({"value_column": "Pay"}, "no column 'Pay'"),
        ({"clicks_column": "impressions"}, "two roles"),
    ],
)
def test_bad_options(read, option, message):
    with pytest.raises(InputError, match=message):
        read(PLAIN, **option)


def test_values(read):
    content = "ad,impr,clicks,value\na,9,1,$1.00\na,9,3,2 USD\na,9,0,50\nb,9,0,0.25\nc,0,0,--\n"
    assert [arm.value for arm in read(content)] == [1.75, 0.25, 1.0]
    content = EXPORT.replace("Total: Ads", "New,Hot,0,9,0%,0.00\r\nTotal: Ads")
    assert [arm.value for arm in read(content, value_column="Avg. CPC")] == [0.42, 0.38, 0.4]


def test_log(read):
    content = "id,item_id,clicked\n1,7,0\n2,8,TRUE\n3,7,1\n4,7,False\n5,7,\n6,7,1\n"
    assert read(content) == [Arm("7", 2, 5), Arm("8", 1, 1)]
    assert read("ad,clicks\na,1\na,0\n", clicks_column="clicks") == [Arm("a", 1, 2)]


def test_posteriors(read):
    content = "ad;alpha;beta\na;0,5;1.234\n"
    assert read(content) == [Arm("a", alpha=0.5, beta=1234)]


def test_limits(read, monkeypatch):
    content = HEAD + "".join(f"a{n},9,1\n" for n in range(10_000))
    assert len(read(content + "Total,90000,10000\n")) == 10_000
    with pytest.raises(LimitError, match="10,000 ads"):
        read(content + "b,9,1\n")
    ids = "ad,ad id,impr,clicks\n" + "".join(f"a,{n},9,1\n" for n in range(20_001))
    with pytest.raises(LimitError, match="10,000 ads"):  # before it reaches the bad row
        read(ids + "cut off")
    monkeypatch.setattr("gittins.reports.entries.MAX_ENTRIES", 1)
    with pytest.raises(LimitError, match="1 different rows"):
        read(PLAIN)
    monkeypatch.setattr("gittins.reports.rows.MAX_BYTES", 20)
    with pytest.raises(LimitError, match="20 bytes"):
        read(PLAIN)


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        read_report(tmp_path / "absent.csv")


def test_mutated_bytes_give_arms_or_an_input_error(read):
    rng = random.Random(1)
    seeds = [*FORMS.values(), "ad,click,value\na,0,1\na,1,2\n", "ad,alpha,beta\na,1,2\nb,3,4\n"]
    scraps = [b"", b",", b'"', b"\n", b"\r", b";", b".", b"-", b"e999", b"9" * 20, b"Total", "²".encode()]
    for _ in range(1000):
        seed = rng.choice(seeds)
        data = bytearray(seed.encode() if isinstance(seed, str) else seed)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 4)] = rng.choice([*scraps, rng.randbytes(1)])
        with suppress(InputError):
            assert read(bytes(data))


def test_import_is_light():
    code = "import sys, gittins.reports; sys.exit(bool({'numpy', 'scipy', 'pandas'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["plain", "search_ads", "search_ads_excel", "social_daily"])
def test_sample_reports(name):
    assert read_report(SAMPLES / f"{name}.csv") == [
        Arm("Dark chocolate", 19, 1204),
        Arm("White chocolate", 5105, 412034),
        Arm("Crème brûlée", 7, 870),
        Arm("Milk chocolate", 0, 0),
    ]


def test_a_log_and_posteriors_in_the_shapes_of_the_open_bandit_dataset(tmp_path):
    rows = (f"2019-11-24 00:00:{i % 60:02},{i % 80},{i % 3 + 1},{int(i % 263 == 7)},0.0125\n" for i in range(10_000))
    (tmp_path / "log.csv").write_text("timestamp,item_id,position,click,propensity_score\n" + "".join(rows))
    arms = read_report(tmp_path / "log.csv")
    assert (len(arms), sum(a.clicks for a in arms), sum(a.impressions for a in arms)) == (80, 38, 10_000)
    (tmp_path / "posteriors.csv").write_text("campaign,item_id,alpha,beta\nall,0,31,9000\nmen,0,5,2500\n")
    arms = read_report(tmp_path / "posteriors.csv", id_column="campaign+item_id")
    assert arms == [Arm("all / 0", alpha=31, beta=9_000), Arm("men / 0", alpha=5, beta=2_500)]
