"""`gittins campaigns` against a real service."""

import csv
import json

import pyarrow.parquet
import pytest


@pytest.fixture
def campaigns(cli, server, client, monkeypatch):
    monkeypatch.setenv("GITTINS_URL", server.url)
    arms = [{"id": "dark", "impressions": 9_000, "clicks": 270}, {"id": "=milk", "impressions": 9_000, "clicks": 90}]
    client.put_campaign("to run", [*arms, {"id": "new", "paused": True}], budget=50_000, holdout=0.5)
    yield lambda *arguments, **options: cli("campaigns", *arguments, **options)
    client.delete_campaign("to run")


def test_show_and_list_say_who_leads(campaigns):
    shown = campaigns("show", "to run")
    assert "dark leads, and its chance of being the best is >99.9%" in shown
    assert shown.splitlines()[-1].split()[:7] == ["new", "paused", "1", "0", "0", "-", "-"]
    assert campaigns("list", "--search", "TO R").splitlines()[1].split()[2:7] == ["3", "18,000", "360", "2.00%", "dark"]
    assert "no traffic" in campaigns("show", "to run", "--context", "os=mac")
    assert json.loads(campaigns("show", "to run", "--context", "os=mac", "--json"))["leader"] == "dark"


def test_pause_resume_and_edit_change_only_what_they_name(campaigns, client):
    assert "did you mean 'dark'" in campaigns("pause", "to run", "drak", status=2)
    assert "--ad" in campaigns("edit", "to run", "--value", 2, status=2)
    with pytest.raises(SystemExit):
        campaigns("edit", "to run", "--ad", "dark", "--value", 2, "--ad", "new", "--value", 3)
    assert "Warning:" in campaigns("pause", "to run")
    campaigns("resume", "to run", "dark", "new")
    campaigns(
        "edit", "to run", "--holdout", "10%", "--ad", "dark", "--add", "white", "--max-share", 0.5, "--retire", "=milk"
    )
    assert "is retired" in campaigns("resume", "to run", "=milk", status=2)
    status = client.get_campaign("to run")
    assert (status.budget, status.holdout, status.retired[0].clicks) == (50_000, 0.1, 90)
    assert [(arm.id, arm.paused, arm.max_share) for arm in status.arms] == [
        ("dark", False, 0.5),
        ("new", False, 1),
        ("white", False, 0.5),
    ]
    assert json.loads(campaigns("edit", "to run", "--budget", "none", "--json"))["budget"] is None
    assert campaigns("changes", "to run").splitlines()[1].split()[2:] == ["-", "budget", "50,000", "-"]


def test_the_log_is_the_same_as_csv_and_as_parquet_and_can_go_on(campaigns, client, server, tmp_path):
    campaigns("log", "to run", "--output", tmp_path / "empty.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "empty.parquet").num_rows == 0
    made = [each for _ in range(2) for each in client.decide("to run", count=6_000, context={"q": "é"}).decisions]
    client.send_clicks("to run", [made[-1].id])
    for name in ("log.csv", "log.parquet"):
        campaigns("log", "to run", "--output", tmp_path / name)
    table = pyarrow.parquet.read_table(tmp_path / "log.parquet").to_pylist()
    assert [(row["decision"], row["arm"]) for row in table] == [(each.id, each.arm) for each in made]
    assert (table[-1]["reward"], table[-1]["context"], table[0]["reward"]) == (1, '{"q":"é"}', 0)
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["propensity"]) for row in rows] == [row["propensity"] for row in table]
    assert {row["arm"] for row in rows} == {"dark", "'=milk"}

    cursor = client.log("to run", client.log("to run", limit=10_000).next, limit=10_000).cursor
    (later,) = client.decide("to run").decisions
    assert [line.split(",")[1] for line in campaigns("log", "to run", "--after", cursor).splitlines()] == [
        "decision",
        later.id,
    ]
    assert "part of a database" in campaigns("log", "to run", "--output", server.arguments[1], status=1)
