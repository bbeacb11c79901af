"""What a caller says about a campaign. Each field is declared here once, for the library, HTTP and the status."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, HttpUrl, StrictBool, ValidationError, with_config

from gittins._base import checks
from gittins._base.texts import MAX_CONTEXT_FIELDS, MAX_CONTEXT_TEXT
from gittins.arms import MAX_ARMS, MAX_ID_LENGTH, check_id, check_prior, check_unique
from gittins.errors import InputError

DEFAULT_WINDOW_SECONDS = 86_400
MAX_WINDOW_SECONDS = 366 * 86_400
DEFAULT_LOG_SECONDS, DEFAULT_LOG_DECISIONS = 30 * 86_400, 10_000_000
DEFAULT_SETTLED_LOSS = 0.01
MAX_DECISIONS = 10_000  # made, clicked or voided in one call
_CLOSED = ConfigDict(extra="forbid")


def _checked(check: Callable[[Any], Any], schema: Any, default: Any = None) -> BeforeValidator:
    """A field that passes `check`, and that OpenAPI describes as the type `schema`. Null stands for the default."""
    return BeforeValidator(lambda given: default if given is None else check(given), schema | None)


def _whole(least: int, most: int = checks.MAX_COUNT, default: int | None = None) -> BeforeValidator:
    check = partial(checks.whole, field="", least=least, most=most)
    return _checked(check, Annotated[int, Field(ge=least, le=most)], default)


def _number(least: float, most: float, default: float | None = None) -> BeforeValidator:
    check = partial(checks.positive if least > 0 else checks.number, field="", least=least, most=most)
    return _checked(check, Annotated[float, Field(ge=least, le=most)], default)


def _web_address(given: Any) -> str:
    """The address as a browser would read it, which is ASCII and so fits a header."""
    try:
        return str(HttpUrl(given))
    except ValidationError:
        raise InputError("must be an http or https address of at most 2,083 characters") from None


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), BeforeValidator(partial(check_id, field=""))]
Rewards = Literal["clicks", "numeric"]
_FieldNames = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=MAX_CONTEXT_TEXT)]], Field(max_length=MAX_CONTEXT_FIELDS)
]
_Flag = Annotated[StrictBool, _checked(lambda given: given, bool, False)]
_Pair = Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=2, max_length=2)]


@dataclass(kw_only=True)
class CampaignSettings:
    """The settings that `Campaign` and `Client.put_campaign` take, and that a status repeats.

    Attributes:
        budget: The impressions planned, which tell the policy how long learning will pay.
        prior: A Beta prior on the click rate, as [alpha, beta]. It is learnt from the arms unless it is given.
        holdout: The share of pages that are filled at random, to measure the lift.
        click_window_seconds: How long a decision can be clicked or voided.
        half_life_seconds: The age at which a count has lost half its weight.
        rewards: With "numeric", each click carries an amount. This setting cannot change later.
        sigma: The standard deviation of numeric rewards, if it is known.
        settled_loss: The campaign is settled once stopping would lose less than this share of the earnings.
        log_retention_seconds: How long the log keeps a decision. 0 turns the log off.
        log_max_decisions: The most decisions that the log keeps.
        context_fields: The attributes that become context when OpenFeature or a web page asks for a decision.
    """

    budget: Annotated[int | None, _whole(1)] = None
    prior: Annotated[list[float] | None, _checked(lambda pair: list(check_prior(pair)), _Pair)] = None
    holdout: Annotated[float, _number(0.0, 1.0, 0.0)] = 0.0
    click_window_seconds: Annotated[int, _whole(1, MAX_WINDOW_SECONDS, DEFAULT_WINDOW_SECONDS)] = DEFAULT_WINDOW_SECONDS
    half_life_seconds: Annotated[float | None, _number(1e-3, 1e30)] = None
    rewards: Annotated[Rewards, _checked(lambda given: given, Rewards, "clicks")] = "clicks"
    sigma: Annotated[float | None, _number(1e-30, 1e30)] = None
    settled_loss: Annotated[float, _number(1e-6, 1.0, DEFAULT_SETTLED_LOSS)] = DEFAULT_SETTLED_LOSS
    log_retention_seconds: Annotated[int, _whole(0, 10**9, DEFAULT_LOG_SECONDS)] = DEFAULT_LOG_SECONDS
    log_max_decisions: Annotated[int, _whole(0, 10**12, DEFAULT_LOG_DECISIONS)] = DEFAULT_LOG_DECISIONS
    context_fields: Annotated[
        _FieldNames, BeforeValidator(lambda given: [] if given is None else given, _FieldNames | None)
    ] = field(default_factory=list)

    def __post_init__(self) -> None:
        unused = "prior" if self.numeric else "sigma"
        if getattr(self, unused) is not None:
            raise InputError(f'has no meaning where rewards are "{self.rewards}"', unused)

    @property
    def numeric(self) -> bool:
        """Whether each click carries an amount."""
        return self.rewards == "numeric"


@with_config(_CLOSED)
@dataclass
class ArmCounts:
    """An arm's totals.

    Attributes:
        id: The ad's name.
        impressions: How often the ad was shown.
        clicks: How often the ad was clicked. With numeric rewards, the number of rewards.
        reward_sum: The sum of the numeric rewards. It is needed beside their `clicks`.
        reward_squares: The sum of the numeric rewards' squares. It is needed beside `reward_sum`.
    """

    id: Id
    impressions: Annotated[int, _whole(0, default=0)] = 0
    clicks: Annotated[int, _whole(0, default=0)] = 0
    reward_sum: Annotated[float | None, _number(-1e30, 1e30)] = None
    reward_squares: Annotated[float | None, _number(0.0, 1e45)] = None

    def __post_init__(self) -> None:
        if self.reward_sum is None or self.reward_squares is None:
            if self.reward_sum is not self.reward_squares:
                raise InputError("is missing", "reward_sum" if self.reward_sum is None else "reward_squares")
        elif self.reward_sum**2 > self.clicks * self.reward_squares * (1 + 1e-6):
            raise InputError("is less than so many clicks with that reward_sum must give", "reward_squares")

    def check_rewards(self, numeric: bool) -> None:
        if self.reward_sum is not None and not numeric:
            raise InputError('needs a campaign whose rewards are "numeric"', "reward_sum")
        if self.reward_sum is None and numeric and self.clicks:
            raise InputError("is needed beside clicks, since this campaign's rewards are numeric", "reward_sum")


@dataclass
class ArmSettings(ArmCounts):
    """An arm of a campaign. Its counts are starting counts, which are read only when the arm is new to the campaign.

    Attributes:
        value: What a click on the ad is worth.
        paused: A paused ad is not shown.
        retired: A retired ad is neither shown nor listed, but keeps its counts.
        min_share: The least share of the impressions that the ad gets.
        max_share: The greatest share of the impressions that the ad gets.
        url: The http or https address to which the ad's click link leads.
        pending: Further starting impressions, which are added to `impressions`.
        alpha, beta: Starting counts as a Beta posterior: alpha clicks in alpha + beta impressions, rounded.
    """

    value: Annotated[float, _number(0.0, 1e30, 1.0)] = 1.0
    paused: _Flag = False
    retired: _Flag = False
    min_share: Annotated[float, _number(0.0, 1.0, 0.0)] = 0.0
    max_share: Annotated[float, _number(0.0, 1.0, 1.0)] = 1.0
    url: Annotated[str | None, _checked(_web_address, Annotated[str, Field(json_schema_extra={"format": "uri"})])] = (
        None
    )
    pending: Annotated[int, _whole(0, default=0)] = 0
    alpha: Annotated[float | None, _number(1e-30, 5e14)] = None
    beta: Annotated[float | None, _number(1e-30, 5e14)] = None

    def __post_init__(self) -> None:
        if self.min_share > self.max_share:
            raise InputError(f"must not exceed max_share ({self.min_share:g} > {self.max_share:g})", "min_share")
        if self.alpha or self.beta:
            if self.impressions or not (self.alpha and self.beta):
                raise InputError("give clicks and impressions, or alpha and beta, but not both", "alpha")
            self.clicks, self.impressions = round(self.alpha), round(self.alpha + self.beta)
        if self.clicks > self.impressions:
            raise InputError(f"must not exceed impressions ({self.clicks} > {self.impressions})", "clicks")
        self.impressions = checks.whole(self.impressions + self.pending, "impressions")
        self.pending, self.alpha, self.beta = 0, None, None
        super().__post_init__()


@with_config(_CLOSED)
@dataclass(kw_only=True)
class CampaignDefinition(CampaignSettings):
    """A campaign's arms and all its settings.

    Attributes:
        arms: The ads, each with the settings of an arm.
    """

    arms: Annotated[list[ArmSettings], Field(max_length=MAX_ARMS, fail_fast=True)]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_unique([arm.id for arm in self.arms])
        for arm in self.arms:
            arm.check_rewards(self.numeric)


@with_config(_CLOSED)
@dataclass(kw_only=True)
class CountsBatch:
    """Totals that no decision id stands for. `time` is the Unix time of their impressions, and is now by default.
    They may all belong to one `context`, and to one `position`, which counts from 1. `starting` counts are from
    before the campaign, and do not spend its budget. The `batch_id` is needed, and makes the batch count once. With
    `replace`, the batch takes the place of any earlier one with that id.
    """

    batch_id: Annotated[str | None, _checked(partial(check_id, field=""), Id)] = None
    arms: Annotated[list[ArmCounts], Field(max_length=MAX_ARMS, fail_fast=True)]
    time: Annotated[float | None, _number(0.0, 1e11)] = None
    context: dict[str, Any] | None = None
    position: Annotated[int, _whole(1, MAX_DECISIONS, 1)] = 1
    starting: _Flag = False
    replace: _Flag = False

    def __post_init__(self) -> None:
        if self.arms or not self.replace:  # a batch is withdrawn by replacing it with nothing
            check_unique([arm.id for arm in self.arms])
