from . import (
    client as client,
    evaluation as evaluation,
    gp as gp,
    markov as markov,
    mdp as mdp,
    normal as normal,
    normal_gamma as normal_gamma,
    priors as priors,
    reports as reports,
    simulation as simulation,
)
from .arms import Arm as Arm
from .campaigns.campaign import Campaign as Campaign
from .client import AsyncClient as AsyncClient, ClickTally as ClickTally, Client as Client
from .errors import (
    AuthError as AuthError,
    ConflictError as ConflictError,
    ForbiddenError as ForbiddenError,
    GittinsError as GittinsError,
    InputError as InputError,
    LimitError as LimitError,
    NotFoundError as NotFoundError,
    StaleError as StaleError,
    TableError as TableError,
    UnavailableError as UnavailableError,
)
from .evaluation import evaluate as evaluate
from .indices import index as index, solve as solve
from .policy.allocate import allocate as allocate
from .policy.choose import choose as choose
from .priors import fit_prior as fit_prior
from .reports import Report as Report, ReportRow as ReportRow, load_report as load_report, read_report as read_report
from .results.campaigns import (
    Change as Change,
    CountsReceipt as CountsReceipt,
    Decision as Decision,
    Decisions as Decisions,
    FieldChange as FieldChange,
    Receipt as Receipt,
    Rejection as Rejection,
)
from .results.choices import (
    Choice as Choice,
    ChoiceWithStandings as ChoiceWithStandings,
    Ranked as Ranked,
    RankedWithStanding as RankedWithStanding,
)
from .results.indices import Index as Index, Indices as Indices
from .results.log import LogPage as LogPage, LogRow as LogRow
from .results.overview import CampaignSummary as CampaignSummary, Overview as Overview
from .results.settings import CampaignSettings as CampaignSettings
from .results.status import (
    ArmStatus as ArmStatus,
    CampaignStatus as CampaignStatus,
    CampaignWarning as CampaignWarning,
    Lift as Lift,
    Moment as Moment,
)
from .results.tables import (
    FileInfo as FileInfo,
    LatticeInfo as LatticeInfo,
    SurfaceInfo as SurfaceInfo,
    TablesInfo as TablesInfo,
)
from .results.timeline import Series as Series, Timeline as Timeline
from .solvers.solution import Solution as Solution

__version__: str
