"""Prometheus gauges by campaign. They come from the store's summaries, so every worker reports the same."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from gittins.campaigns.service import Campaigns
from gittins.campaigns.store.summaries import StoreTotals
from gittins.errors import GittinsError
from gittins.results.overview import CampaignSummary

NAMED_CAMPAIGNS = 200  # those with warnings, and then the most shown. The rest are summed under the name ""
_PATIENCE_SECONDS = 2.0


@dataclass
class _Gauges:
    named: list[CampaignSummary]
    totals: StoreTotals

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("gittins_campaigns", "Campaigns in the store", self.totals.campaigns)
        others = self.totals.campaigns > len(self.named)
        for figure in ("impressions", "clicks"):  # gauges, since a void or a restatement lowers them
            gauge = GaugeMetricFamily(
                f"gittins_campaign_{figure}", f"A campaign's {figure} so far", labels=["campaign"]
            )
            counts = {summary.name: getattr(summary, figure) for summary in self.named}
            rest = {"": max(getattr(self.totals, figure) - sum(counts.values()), 0)} if others else {}
            for name, count in (counts | rest).items():
                gauge.add_metric([name], count)
            yield gauge
        gauge = GaugeMetricFamily("gittins_campaign_warnings", "Warnings in force", labels=["campaign", "code"])
        for summary in self.named:
            for warning in summary.warnings:
                gauge.add_metric([summary.name, warning.code], 1)
        if others:
            gauge.add_metric(["", ""], max(self.totals.warnings - len(gauge.samples), 0))
        yield gauge


async def exposition(campaigns: Callable[[], Campaigns]) -> bytes:
    """Nothing where there is no store, or it is away: the other metrics are then needed most."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            named = await campaigns().overview("", "warnings", False, 0, NAMED_CAMPAIGNS)
            return generate_latest(_Gauges(named.campaigns, await campaigns().totals()))
    except (GittinsError, TimeoutError):
        return b""
