"""Whether a log can support a question, and the sentences that say why not, or what was left out."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from gittins.evaluation.estimators import Tally
from gittins.evaluation.impressions import Impressions
from gittins.evaluation.policies import Chooser, describe
from gittins.evaluation.results import Evaluation
from gittins.evaluation.support import Flags
from gittins.evaluation.targets import Ruled

_WEIGHT_DEVIATIONS = 5.0
_SPREADSHEET_ROWS = 1_048_575  # below a header


@dataclass
class Judge:
    """`explored` counts the rows in which every eligible ad had a chance."""

    log: Impressions
    barred: Flags
    explored: int
    min_clicks: int
    position: int | None

    def even_split(self, name: str, tally: Tally) -> Evaluation:
        return self._verdict(name, tally, None)

    def fixed_ad(self, name: str, ad: str, tallies: list[Tally]) -> Evaluation:
        if ad not in self.log.arms:
            return Evaluation(name, reason=self._no_holdout() or self._unknown([ad]), notes=self._notes(0))
        arm = self.log.arms[ad]
        barred = [self._barred(segment, arm) for segment in np.flatnonzero(self.barred[:, arm])[:1]]
        return self._verdict(name, tallies[arm], next(iter(barred), None))

    def ruled(self, name: str, chooser: Chooser, target: Ruled, tally: Tally) -> Evaluation:
        reason = self._unknown(ad for rule in (*chooser.named, *target.rules) for ad, _ in rule.chances)
        met, matched = set(target.rules), {target.rules[case] for case in np.flatnonzero(target.matched)}
        for rule in chooser.named:
            if rule not in met:
                reason = reason or f"The log has no impression in the segment {rule.segment}."
            elif rule not in matched:
                reason = reason or f"The segment {rule.segment} was never shown its ad while the holdout was on."
        return self._verdict(name, tally, reason or (self._barred(*target.barred) if target.barred else None))

    def _verdict(self, name: str, tally: Tally, reason: str | None) -> Evaluation:
        if reason := self._no_holdout() or reason or self._too_little(tally):
            return Evaluation(name, tally.rows, tally.clicks, reason=reason, notes=self._notes(0))
        notes = self._notes(self.explored - tally.rows)
        return Evaluation(name, tally.rows, tally.clicks, *tally.estimates(), notes=notes)

    def _no_holdout(self) -> str | None:
        if self.explored:
            return None
        return (
            "The log has no holdout, so the ads that were not chosen had no chance of being shown; "
            "set the campaign's holdout, for example to 0.05, and evaluate a later log."
        )

    def _unknown(self, ads: Iterable[str]) -> str | None:
        for ad in ads:
            if ad not in self.log.arms:
                near = "".join(
                    f" The nearest id is {other!r}." for other in get_close_matches(ad, self.log.arms, 1, 0.5)
                )
                return f"The log never shows the ad {ad!r}.{near}"
        return None

    def _barred(self, segment: int, arm: int) -> str:
        contexts = list(self.log.segments)
        where = f"the segment {describe(dict(contexts[segment]))}" if segment < len(contexts) else "the rarer segments"
        return f"The ad {list(self.log.arms)[arm]!r} never had a chance in {where}."

    def _too_little(self, tally: Tally) -> str | None:
        if not tally.rows:
            return "The policy's ads were never all playing while the holdout was on."
        weight, margin = tally.mean_weight, _WEIGHT_DEVIATIONS * tally.weight_error(self.log.least_propensity)
        if tally.clicks and abs(weight - 1.0) > margin:
            cause = "they were not always eligible" if weight < 1.0 else "rows are missing or out of order"
            return (
                f"The policy's ads were shown {weight:.0%} as often as their propensities imply, "
                f"so either {cause} or the propensities are wrong."
            )
        if tally.clicks < self.min_clicks:
            return f"Too few clicks: an estimate needs {self.min_clicks:,} on impressions that match the policy."
        return None

    def _notes(self, absent: int) -> list[str]:
        log = self.log
        left_out = {
            "that were voided": log.voided,
            "made with no holdout": log.count - self.explored if self.explored else 0,
            "made while an ad of the policy was not playing": absent,
        }
        notes = [f"Left out {count:,} of the decisions: those {why}." for why, count in left_out.items() if count]
        return notes + self._cautions

    @cached_property
    def _cautions(self) -> list[str]:
        """Notes that hold for every policy."""
        log, notes, spellings = self.log, [], dict[str, str]()
        if log.last_position > 1 and self.position is None:
            notes.append("Pages have several slots. The figures are means over the slots, each judged by itself.")
        if log.rows_read == _SPREADSHEET_ROWS:
            notes.append("The log has exactly as many rows as a spreadsheet holds, so it may have been cut off.")
        for ad in log.arms:
            letters = unicodedata.normalize("NFKC", ad).casefold().rstrip(".")
            if (other := spellings.setdefault(letters, ad)) != ad:
                return [*notes, f"The ids {other!a} and {ad!a} look alike, but are taken as two ads."]
        return notes
