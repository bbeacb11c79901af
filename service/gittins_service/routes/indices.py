"""Indices of single states, of lists of states, and of Markov chains."""

from functools import partial
from typing import Annotated, Any, NotRequired

import numpy as np
import orjson
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, with_config
from typing_extensions import TypedDict

from gittins import markov
from gittins.indices.lookup import Lookup, look_up
from gittins.results.indices import ChainIndices, Index, Indices
from gittins.solvers import posteriors
from gittins_service.fast_path import fast
from gittins_service.fields import STRICT, Gamma, Horizon, Tol, at_most
from gittins_service.live_tables import LiveTables
from gittins_service.routing import service_router
from gittins_service.solve_pool import SolvePool

MAX_LISTED_STATES = 100_000
MAX_CHAIN_STATES = 500

Numbers = Annotated[list[float], at_most(MAX_LISTED_STATES)]
ChainRow = Annotated[list[float], at_most(MAX_CHAIN_STATES)]


class _SharedQuery(BaseModel, extra="forbid"):
    gamma: float | None = None
    horizon: float | None = None
    tol: float | None = None


class IndexQuery(_SharedQuery):
    alpha: float
    beta: float


class NormalQuery(_SharedQuery):
    mean: float
    n: float
    sigma: float = 1.0


class NormalGammaQuery(_SharedQuery):
    mean: float
    kappa: float
    a: float
    b: float


class _SharedBody(TypedDict, total=False):
    gamma: Gamma
    horizon: Horizon
    tol: Tol


@with_config(STRICT)
class IndexBody(_SharedBody):
    alpha: Numbers
    beta: Numbers


@with_config(STRICT)
class NormalBody(_SharedBody):
    mean: Numbers
    n: Numbers
    sigma: NotRequired[Numbers]


@with_config(STRICT)
class NormalGammaBody(_SharedBody):
    mean: Numbers
    kappa: Numbers
    a: Numbers
    b: Numbers


@with_config(STRICT)
class ChainBody(TypedDict):
    transitions: Annotated[list[ChainRow], at_most(MAX_CHAIN_STATES)]
    rewards: ChainRow
    gamma: float


def _listed(lookup: Lookup) -> Response:
    """For long lists, FastAPI's check and encoding of the result would take longer than looking it up."""
    return Response(orjson.dumps(lookup.indices()), media_type="application/json")


def router(live_tables: LiveTables, pool: SolvePool) -> APIRouter:
    routes = service_router(503)

    async def answer(form: posteriors.Parameterisation, given: Any) -> Lookup:
        fields = {name: np.array(given[name], float) for name in form.checks}
        lookup = look_up(live_tables.tables, form, fields, given.get("gamma"), given.get("horizon"), given.get("tol"))
        await pool.complete(lookup)
        return lookup

    bernoulli, normal = partial(answer, posteriors.BETA), partial(answer, posteriors.NORMAL)
    normal_gamma = partial(answer, posteriors.NORMAL_GAMMA)

    @routes.get("/v1/index")
    @fast
    async def index(query: Annotated[IndexQuery, Query()]) -> Index:
        """The index of Beta(alpha, beta). Give `gamma`, `horizon` or both."""
        return (await bernoulli(vars(query))).first()

    @routes.post("/v1/index", response_model=Indices)
    async def indices(body: IndexBody) -> Response:
        """The same for lists of one length. A list of one entry serves every state."""
        return _listed(await bernoulli(body))

    @routes.get("/v1/normal/index")
    async def normal_index(query: Annotated[NormalQuery, Query()]) -> Index:
        """The index of Gaussian rewards of deviation `sigma`, with the posterior N(mean, sigma²/n)."""
        return (await normal(vars(query))).first()

    @routes.post("/v1/normal/index", response_model=Indices)
    async def normal_indices(body: NormalBody) -> Response:
        """The same for lists."""
        return _listed(await normal({"sigma": 1.0, **body}))

    @routes.get("/v1/normal_gamma/index")
    async def normal_gamma_index(query: Annotated[NormalGammaQuery, Query()]) -> Index:
        """The index of Gaussian rewards of unknown variance, with a normal-gamma posterior."""
        return (await normal_gamma(vars(query))).first()

    @routes.post("/v1/normal_gamma/index", response_model=Indices)
    async def normal_gamma_indices(body: NormalGammaBody) -> Response:
        """The same for lists."""
        return _listed(await normal_gamma(body))

    @routes.post("/v1/markov/index")
    async def markov_indices(body: ChainBody) -> ChainIndices:
        """The exact index of every state of a finite Markov chain."""
        found = await pool.run(partial(markov.indices, body["transitions"], body["rewards"], body["gamma"]))
        return ChainIndices(found.tolist())

    return routes
