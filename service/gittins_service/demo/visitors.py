"""The demo's visitors. They reach the service through the client, as an ad server would, and click late."""

import heapq
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from gittins._base.arrays import Floats
from gittins.arms import Arm
from gittins.client import Client
from gittins.errors import GittinsError, UnavailableError
from gittins_service.demo.scenes import DAY_SECONDS, RUN_SECONDS, SCENES, Scene

_TICK_SECONDS = 1  # the shortest step of a timeline
_DELAY_SECONDS = 0.7  # of a click, on average
_VOLUME_SWING = 0.35
_BASKET_SIGMA = 0.5
_SEED = 10


class Audience:
    """The visitors of one scene. An ad that the viewer adds gets a rate of its own, near the others'."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self.scene, self._rng = scene, rng
        self._places = {ad.id: place for place, ad in enumerate(scene.ads)}
        self._rates = np.array([ad.rates for ad in scene.ads])  # (ads, segments)
        self._baskets = {ad.id: ad.basket or 1.0 for ad in scene.ads}
        times, rates = np.arange(RUN_SECONDS) / RUN_SECONDS, self._rates[:, 0]
        self._changes = sum((part(rng, times, rates) for part in scene.changes), np.zeros((RUN_SECONDS, len(rates))))
        self._levels = sum((part(rng, times) for part in scene.level), np.zeros(RUN_SECONDS))
        self._added: dict[str, float] = {}
        self._coming: list[tuple[float, str, float]] = []  # a heap of clicks: when, the decision and the amount

    def create(self, client: Client) -> None:
        scene = self.scene
        client.put_campaign(
            scene.name,
            [Arm(ad.id, value=ad.value) for ad in scene.ads],
            holdout=scene.holdout,
            rewards="numeric" if scene.numeric else "clicks",
            click_window_seconds=60,
            log_max_decisions=100_000,
        )

    def rates(self, second: int) -> Floats:
        """(ads, segments) click rates in the first position. The ads' changes run forth and back, without end."""
        forth_and_back = min(second % (2 * RUN_SECONDS), (-1 - second) % (2 * RUN_SECONDS))
        factors = np.exp(self._levels[second % RUN_SECONDS] + self._changes[forth_and_back])
        return np.asarray(self._rates * factors[:, None])

    def tick(self, client: Client, second: int) -> None:
        """Report the clicks that have come, and ask for the next pages."""
        scene, rng, due = self.scene, self._rng, []
        while self._coming and self._coming[0][0] <= second:
            due.append(heapq.heappop(self._coming))
        if due and second < scene.tracking_seconds:
            amounts = [amount for _, _, amount in due] if scene.numeric else None
            client.send_clicks(scene.name, [decision for _, decision, _ in due], amounts)
        volume = scene.pages_a_second * _TICK_SECONDS * (1 + _VOLUME_SWING * np.sin(2 * np.pi * second / DAY_SECONDS))
        for (context, share), rates in zip(scene.segments, self.rates(second).T.tolist(), strict=True):
            pages = max(int(rng.poisson(volume * share)), 1)
            made = client.decide(
                scene.name, count=pages, slots=len(scene.slots), context=context, fallback=False, timeout=30
            ).decisions
            for decision, luck in zip(made, rng.random(len(made)).tolist(), strict=True):
                if luck < self._rate(decision.arm, rates) * scene.slots[decision.position - 1]:
                    when = second + rng.exponential(_DELAY_SECONDS)
                    heapq.heappush(self._coming, (when, decision.id, self._amount(decision.arm)))

    def _rate(self, ad: str, rates: list[float]) -> float:
        if ad in self._places:
            return rates[self._places[ad]]
        if ad not in self._added:
            self._added[ad] = self._rng.uniform(0.5, 1.3)
        return self._added[ad] * max(rates)

    def _amount(self, ad: str) -> float:
        mean = self._baskets.get(ad, min(self._baskets.values()))
        return round(mean * self._rng.lognormal(-(_BASKET_SIGMA**2) / 2, _BASKET_SIGMA), 2)


def audiences() -> list[Audience]:
    """One for each scene. Their rates move alike in every run of the demo."""
    return [Audience(scene, np.random.default_rng([_SEED, place])) for place, scene in enumerate(SCENES)]


def visit(url: str, announce: Callable[[list[str]], None]) -> None:
    """Wait for the service, create the campaigns, `announce` a line for each, and send visitors for ever."""
    client, everyone = Client(url), audiences()
    waiting = list(everyone)
    while waiting:
        with suppress(UnavailableError):
            waiting[0].create(client)
            del waiting[0]
    announce([f"  {scene.name:<21}{scene.story}" for scene in SCENES])
    second = 0
    while True:
        time.sleep(-time.time() % _TICK_SECONDS)  # so that each tick falls within one step of the timeline
        for audience in everyone:
            with suppress(GittinsError):  # the viewer may have deleted the campaign, or paused all its ads
                audience.tick(client, second)
        second += _TICK_SECONDS
