"""The list of all campaigns, and the gauges by campaign."""

import asyncio

from prometheus_client.parser import text_string_to_metric_families

from gittins.campaigns.events import Decide
from gittins.campaigns.store import summariser
from gittins_service import campaign_metrics
from gittins_service.app import create_app
from gittins_service.settings import ServiceSettings
from processes import in_process
from stores import Store

NAMES = ["Crème", '50% "off"', "idle", "stopped"]


def serving(state, use):
    async def run():
        async with in_process(create_app(ServiceSettings(state=state))) as http:
            return await use(http)

    return asyncio.run(run())


async def fill(http):
    for name, count in zip(NAMES, (30, 20, 0, 0), strict=True):
        path = "/v1/campaigns/" + name.replace("%", "%25")
        await http.put(path, json={"arms": [{"id": "a", "paused": name == "stopped"}]})
        if count:
            made = (await http.post(path + "/choose", json={"count": count})).json()["decisions"]
            await http.post(path + "/clicks", json={"decisions": [made[0]["id"]]})
    while sum(row["clicks"] for row in (await http.get("/v1/overview")).json()["campaigns"]) < 2:
        pass  # one request catches up, unless the machine is slow


def test_the_overview_is_searched_sorted_and_paged_with_warnings_first(state):
    async def use(http):
        async def names(**query):
            found = (await http.get("/v1/overview", params=query)).json()
            return found["total"], found["matching"], [row["name"] for row in found["campaigns"]]

        await fill(http)
        assert await names() == (4, 4, ["stopped", "Crème", '50% "off"', "idle"])
        assert await names(sort="name", offset=1, limit=2) == (4, 4, ["Crème", "idle"])
        assert await names(sort="rate", descending=True, limit=1) == (4, 4, ['50% "off"'])
        assert await names(search="ÈM") == (4, 1, ["Crème"])
        assert await names(search="%") == (4, 1, ['50% "off"'])
        await http.patch("/v1/campaigns/stopped", json={"arms": [{"id": "a", "paused": False}]})
        await http.delete("/v1/campaigns/idle")
        assert await names() == (3, 3, ["Crème", '50% "off"', "stopped"])

    serving(state, use)


def test_gauges_name_a_bounded_number_of_campaigns_and_sum_the_rest(state, monkeypatch):
    monkeypatch.setattr(campaign_metrics, "NAMED_CAMPAIGNS", 2)

    async def use(http):
        await fill(http)
        return (await http.get("/metrics")).text

    families = {family.name: family.samples for family in text_string_to_metric_families(serving(state, use))}
    shown = {sample.labels["campaign"]: sample.value for sample in families["gittins_campaign_impressions"]}
    assert shown == {"stopped": 0, "Crème": 30, "": 20}
    assert (families["gittins_campaigns"][0].value, len(families["gittins_campaign_clicks"])) == (4, 3)
    assert families["gittins_campaign_warnings"][0].labels == {"campaign": "stopped", "code": "all_paused"}


def test_summaries_that_a_crash_left_behind_are_brought_up_to_date(state, monkeypatch):
    monkeypatch.setattr(summariser, "_PAUSE_SECONDS", 0.01)
    store = Store(state)
    store.put()
    store.do(Decide(7))
    store.close()

    async def use(http):
        async with asyncio.timeout(30):
            while not (shown := (await http.get("/v1/overview")).json()["campaigns"][0]["impressions"]):
                await asyncio.sleep(0.01)
        return shown

    assert serving(state, use) == 7
