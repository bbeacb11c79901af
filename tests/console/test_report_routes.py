"""The routes behind "Create from a report"."""

import base64
from pathlib import Path

import pytest
from consoles import ADMIN_KEY, SERVING_KEY

SAMPLES = Path(__file__).parents[1] / "reports" / "samples"
BY_DAY_AND_DEVICE = "Day,Device,Ad,Impressions,Clicks\n" + "".join(
    f"2026-05-{day:02},{device},{ad},{1_000 * (1 + 9 * ((ad == 'late') == (day > 5)))},{day * (3 + len(device))}\n"
    for day in range(1, 11)
    for device in ("Mobile", "Computers")
    for ad in ("early", "late")
)


def _upload(content, **others):
    return {"content": base64.b64encode(content).decode(), **others}


@pytest.mark.parametrize("sample", [None, "plain.csv", "exports/report.xlsx"])
def test_a_campaign_starts_as_the_command_would_start_it(service, admin, cli, tmp_path, monkeypatch, sample):
    (made_up := tmp_path / "report.csv").write_text(BY_DAY_AND_DEVICE)
    path = SAMPLES / sample if sample else made_up
    monkeypatch.setenv("GITTINS_API_KEY", ADMIN_KEY)
    cli("campaigns", "create", "by command", path, "--url", service.url, "--budget", 1e6)
    service.http.post("/v1/campaigns/by route/report", json=_upload(path.read_bytes(), budget=1e6)).raise_for_status()
    command, route = admin.get_campaign("by command"), admin.get_campaign("by route")
    assert (route.spent, route.budget, route.segments) == (0, 1e6, 0 if sample else 2)
    for ours, theirs in zip(route.arms, command.arms, strict=True):
        assert (ours.id, ours.impressions, ours.clicks) == (theirs.id, theirs.impressions, theirs.clicks)
        assert ours.value == theirs.value
        doubt = theirs.deviation / 2  # each further fit moves an estimate a little, and the route makes one more
        assert abs(ours.mean - theirs.mean) < doubt
    early = route.arms[0]  # in the made-up report it ran on the poor days, so the dates must raise its estimate
    assert sample or early.mean > 2 * early.clicks / early.impressions
    assert len(admin.decide("by route", count=5, fallback=False).decisions) == 5
    assert service.http.get("/v1/overview", params={"search": "route"}).json()["matching"] == 1


@pytest.mark.parametrize(
    ("body", "status", "complaint"),
    [
        (_upload(b"", filename="May.csv"), 422, "May.csv is empty"),
        (_upload(b"PK\x03\x04 cut"), 422, "damaged"),
        (_upload(b"Ad,Impressions,Clicks\nA,many,1\n"), 422, "row 2"),
        ({"content": "not base64: é"}, 422, "base64"),
        (_upload(b"Ad,Impressions,Clicks\nA,5,1\n", options={"colour": "red"}), 422, "colour"),
        (_upload(b"Ad,Impressions,Clicks\nA,5,1\n", options={"encoding": "absent"}), 422, "absent"),
        (_upload(b"Ad,Impressions,Clicks\nA,5,1\n", holdout=2), 422, "holdout"),
        (_upload(bytes(6_300_000)), 413, "at most"),
    ],
    ids=["empty", "damaged", "cell", "base64", "option", "encoding", "holdout", "large"],
)
def test_a_bad_report_leaves_nothing_behind(service, admin, body, status, complaint):
    reply = service.http.post("/v1/campaigns/c/report", json=body)
    assert (reply.status_code, admin.list_campaigns()) == (status, [])
    assert complaint in reply.text
    assert "gittins-report-" not in reply.text


def test_it_needs_the_api_key_and_a_new_name(service, admin):
    body = _upload(BY_DAY_AND_DEVICE.encode())
    for path in ("/v1/reports", "/v1/campaigns/c/report"):
        assert service.http.post(path, json=body, headers={"Authorization": f"Bearer {SERVING_KEY}"}).status_code == 403
    read = service.http.post("/v1/reports", json=body).json()
    assert (read["periods"], read["segments"], read["arms"][0]["impressions"]) == (10, 2, 110_000)
    admin.put_campaign("c", [{"id": "kept"}])
    assert service.http.post("/v1/campaigns/c/report", json=body).status_code == 409
    assert [arm.id for arm in admin.get_campaign("c").arms] == ["kept"]
