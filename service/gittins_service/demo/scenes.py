"""The demo's campaigns, and the truth about their visitors, which the service has to find out."""

from dataclasses import dataclass, field

from gittins.simulation.traffic import ArmPart, Jump, LevelPart, Swing

DAY_SECONDS = 40
DAYS_A_RUN = 3
RUN_SECONDS = DAYS_A_RUN * DAY_SECONDS  # the span over which the parts of the traffic are laid out


@dataclass(frozen=True)
class Ad:
    """`rates` holds its click rate in each segment. A click earns `basket` on average, if that is set."""

    id: str
    rates: tuple[float, ...]
    value: float = 1.0
    basket: float | None = None


@dataclass(frozen=True)
class Scene:
    """`segments` holds each context with its share of the pages, and `slots` each position's factor on the rates.

    No click is reported after `tracking_seconds`.
    """

    name: str
    story: str
    ads: tuple[Ad, ...]
    pages_a_second: int
    holdout: float = 0.0
    level: tuple[LevelPart, ...] = (Swing(size=0.15, cycles=DAYS_A_RUN),)
    changes: tuple[ArmPart, ...] = ()
    segments: list[tuple[dict[str, str], float]] = field(default_factory=lambda: [({}, 1.0)])
    slots: tuple[float, ...] = (1.0,)
    tracking_seconds: float = float("inf")

    @property
    def numeric(self) -> bool:
        return self.ads[0].basket is not None


SCENES = (
    Scene(
        "Chocolate banner",
        "One ad is the best, and the traffic moves to it. A holdout measures the gain.",
        (
            Ad("Dark chocolate", (0.05,)),
            Ad("Milk chocolate", (0.037,)),
            Ad("Salted caramel", (0.032,)),
            Ad("White chocolate", (0.024,)),
            Ad("Mint crisp", (0.018,)),
        ),
        pages_a_second=600,
        holdout=0.1,
    ),
    Scene(
        "Front-page headline",
        "The winner wears out after half a minute, and another takes over.",
        (Ad("New this week", (0.08,)), Ad("Made by hand", (0.06,)), Ad("Our story", (0.035,))),
        pages_a_second=500,
        holdout=0.1,
        changes=(Jump("best", -0.9),),
    ),
    Scene(
        "Gift finder",
        "Phones, desktops and tablets each have their own best ad.",
        (
            Ad("Order in one tap", (0.07, 0.03, 0.035)),
            Ad("Build your own box", (0.03, 0.085, 0.04)),
            Ad("Browse the catalogue", (0.025, 0.04, 0.08)),
        ),
        pages_a_second=500,
        holdout=0.1,
        segments=[({"device": "phone"}, 0.55), ({"device": "desktop"}, 0.3), ({"device": "tablet"}, 0.15)],
    ),
    Scene(
        "Sponsored results",
        "Three positions, and a bid for each ad, so the most clicked is not the best.",
        (
            Ad("Truffle selection", (0.06,), value=0.9),
            Ad("Cocoa powder", (0.08,), value=0.5),
            Ad("Praline hamper", (0.03,), value=1.0),
            Ad("Baking chips", (0.04,), value=0.55),
            Ad("Fondue set", (0.02,), value=0.7),
            Ad("Tasting course", (0.012,), value=1.1),
        ),
        pages_a_second=150,
        slots=(1.0, 0.48, 0.34),
    ),
    Scene(
        "Checkout offer",
        "Revenue counts, and the offer that is taken most has the smallest baskets.",
        (
            Ad("Free delivery", (0.06,), basket=32.0),
            Ad("10% off", (0.08,), basket=17.0),
            Ad("Free gift wrap", (0.04,), basket=27.0),
        ),
        pages_a_second=300,
    ),
    Scene(
        "Partner site",
        "Its click tracking breaks after ten seconds, which raises a warning.",
        (Ad("Wide banner", (0.05,)), Ad("Square banner", (0.04,))),
        pages_a_second=150,
        tracking_seconds=10.0,
    ),
)
