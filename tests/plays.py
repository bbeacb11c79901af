"""A campaign in memory with a clock of its own, and visitors who click at known rates."""

import heapq
import random

import gittins


class Play:
    def __init__(self, arms, seed=0, **settings):
        self.now, self._rng, self._coming, self._batches = 1e9, random.Random(seed), [], 0
        arms = [{"id": arm} if isinstance(arm, str) else arm for arm in arms]
        self.campaign = gittins.Campaign(arms, seed=seed, clock=lambda: self.now, **settings)
        self.status, self.update = self.campaign.status, self.campaign.update

    def serve(self, rates, pages, *, step=500, seconds=60.0, delay=lambda: 0.0, amount=None, **asked):
        """Returns the clicks that were to be expected."""
        expected = 0.0
        for _ in range(pages // step):
            for decision in self.campaign.decide(step, **asked).decisions:
                expected += rates[decision.arm]
                if self._rng.random() < rates[decision.arm]:
                    heapq.heappush(self._coming, (self.now + delay(), decision.id, amount and amount(decision.arm)))
            end = self.now + seconds
            while self._coming and self._coming[0][0] <= end:
                self.now, decision, reward = heapq.heappop(self._coming)
                self.campaign.click([decision], amount and [reward])
            self.now = end
        return expected

    def count(self, totals, **placing):
        """Add a day's totals, given as {id: (clicks, impressions)}."""
        self._batches, self.now = self._batches + 1, self.now + 86_400
        arms = [{"id": arm, "clicks": clicks, "impressions": shown} for arm, (clicks, shown) in totals.items()]
        self.campaign.add_counts(str(self._batches), arms, **placing)
        return self.status()

    def codes(self):
        return [warning.code for warning in self.status().warnings]


def column(status, field):
    return [getattr(arm, field) for arm in status.arms]
