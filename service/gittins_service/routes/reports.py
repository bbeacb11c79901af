"""Reading an uploaded report, and starting a campaign from one. The file travels in the JSON body, in base64."""

import asyncio
import base64
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Required

from fastapi import APIRouter
from pydantic import Field, with_config
from typing_extensions import TypedDict

from gittins._base.validation import checked
from gittins.arms import check_campaign_name
from gittins.campaigns.service import Campaigns
from gittins.errors import InputError
from gittins.reports import Report, ReportOptions, batches, load_report
from gittins.results.settings import CampaignDefinition, CountsBatch
from gittins.results.status import CampaignStatus
from gittins_service.auth import ADMIN_ONLY
from gittins_service.errors import documented
from gittins_service.fields import STRICT, described
from gittins_service.routing import service_router

# Pydantic takes only this kind of TypedDict before Python 3.12.
_Options = with_config(STRICT)(TypedDict("ReportOptions", ReportOptions.__annotations__, total=False))  # type: ignore[operator]


@with_config(STRICT)
class ReportBody(TypedDict, total=False):
    content: Required[Annotated[str, Field(description="A CSV file or an .xlsx workbook, in base64")]]
    filename: Annotated[str, Field(max_length=255, description="What messages call the file")]
    options: _Options  # type: ignore[valid-type]


@with_config(STRICT)
class CampaignReportBody(ReportBody, total=False):
    budget: Annotated[Any, described("integer", "Impressions planned", optional=True, minimum=1)]
    holdout: Annotated[Any, described("number", "The share served at random", optional=True, minimum=0, maximum=1)]


@dataclass
class ReportedArm:
    id: str
    impressions: int
    clicks: int
    value: float


@dataclass
class ReportSummary:
    """How a report was read. `columns` holds the heading used for each role. `periods` and `segments` count the
    distinct times and contexts of its rows, and `skipped` the rows of totals and notes.
    """

    arms: list[ReportedArm]
    columns: dict[str, str]
    periods: int
    segments: int
    skipped: int
    warnings: list[str]


def _read(body: ReportBody) -> Report:
    try:
        content = base64.b64decode(body["content"], validate=True)
    except ValueError:
        raise InputError("must be in base64", "content") from None
    with tempfile.TemporaryDirectory(prefix="gittins-report-") as folder:
        path = Path(folder, "report")
        path.write_bytes(content)
        try:
            return load_report(path, **body.get("options", {}))
        except InputError as error:
            message = error.message.replace(str(path), body.get("filename") or "the file")
            raise type(error)(message, error.field) from None


def _definition(report: Report, **settings: Any) -> CampaignDefinition:
    """The arms carry their own counts, unless those are to follow by period and segment."""
    arms = batches.arms_without_counts(report) if report.rows else report.arms
    return checked(CampaignDefinition, {"arms": [arm.as_dict() for arm in arms], **settings})


def _starting_counts(report: Report) -> Iterator[CountsBatch]:
    return (checked(CountsBatch, batch) for batch in batches.batches(report.rows))


def _summary(body: ReportBody) -> ReportSummary:
    report = _read(body)
    arms = checked(CampaignDefinition, {"arms": [arm.as_dict() for arm in report.arms]}).arms
    return ReportSummary(
        [ReportedArm(arm.id, arm.impressions, arm.clicks, arm.value) for arm in arms],
        report.columns,
        periods=len({row.time for row in report.rows} - {None}),
        segments=len({tuple(row.context.items()) for row in report.rows} - {()}),
        skipped=len(report.skipped),
        warnings=report.warnings,
    )


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(503)
    one_at_a_time = asyncio.Lock()  # a report takes a core, and many times its size in memory

    @routes.post("/v1/reports", dependencies=[ADMIN_ONLY])
    async def read_report(body: ReportBody) -> ReportSummary:
        """The ads in a report, and how it was read. Nothing is kept."""
        async with one_at_a_time:
            return await asyncio.to_thread(_summary, body)

    @routes.post("/v1/campaigns/{name}/report", dependencies=[ADMIN_ONLY], responses=documented(404, 409))
    async def create_from_report(name: str, body: CampaignReportBody) -> CampaignStatus:
        """Create a campaign that starts from a report's counts, by date and segment. It is made whole or not at all."""
        store, settings = campaigns(), {"budget": body.get("budget"), "holdout": body.get("holdout")}
        check_campaign_name(name)
        async with one_at_a_time:
            report = await asyncio.to_thread(_read, body)
            definition = await asyncio.to_thread(_definition, report, **settings)
            return await store.create(name, definition, _starting_counts(report))

    return routes
