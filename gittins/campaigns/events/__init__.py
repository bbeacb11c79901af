"""The events that change a campaign's counts: decisions, clicks, voids and aggregated counts."""

from gittins.campaigns.events.counts import AddCounts
from gittins.campaigns.events.decide import Decide
from gittins.campaigns.events.event import Event, Result
from gittins.campaigns.events.feedback import Click, Void

__all__ = ["AddCounts", "Click", "Decide", "Event", "Result", "Void"]
