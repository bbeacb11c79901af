"""The two moves of Bayesian DP, as kernels: `BayesianDP` and the comparison both run these."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.jit import kernel
from gittins.mdp.bayesian.observations import Observations, catch_up, new_observations, record
from gittins.mdp.bayesian.posterior import Prior, draw, mean_and_sigma
from gittins.mdp.bayesian.sweeping import Model, new_model, settle


class Learner(NamedTuple):
    observations: Observations
    hypothesis: Model
    prior: Prior
    gamma: float
    tol: float  # 0 where it follows σ₀
    backups: int  # the most that one hypothesis may take
    start: int  # NONE where no state starts a trial
    trial_steps: int
    steps_left: NDArray[np.int64]  # one number: 0 when a new hypothesis is due


def new_learner(
    prior: Prior,
    actions: int,
    *,
    gamma: float,
    tol: float | None,
    sweeps: int,
    start: int,
    trial_steps: int | None,
    edges: int,
) -> Learner:
    """A learner that has seen nothing, with room for `edges` different transitions."""
    # Until it is tried, the likeliest model takes an action to pay the prior's mean for ever, or 0 if none is given.
    q = np.full((len(prior.spans), actions), 0.0 if math.isnan(prior.mean) else prior.mean / (1 - gamma))
    q[prior.spans["size"] == 0] = 0
    return Learner(
        observations=new_observations(q, edges),
        hypothesis=new_model(q, edges + q.size),
        prior=prior,
        gamma=gamma,
        tol=tol or 0.0,
        backups=sweeps * len(q),
        start=start,
        trial_steps=trial_steps or round(1 / (1 - gamma)),
        steps_left=np.zeros(1, np.int64),
    )


def with_room(learner: Learner, edges: int) -> Learner:
    """The same learner, with room for `edges` different transitions."""
    observations, hypothesis = learner.observations, learner.hypothesis
    model = observations.model._replace(edges=_padded(observations.model.edges, edges))
    return learner._replace(
        observations=observations._replace(tallies=_padded(observations.tallies, edges), model=model),
        hypothesis=hypothesis._replace(edges=_padded(hypothesis.edges, edges + hypothesis.q.size)),
    )


def _padded(array: NDArray[Any], size: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros(size - len(array), array.dtype)])


@kernel
def tolerance(learner: Learner) -> float:
    """The residual at which sweeping stops."""
    return learner.tol or mean_and_sigma(learner.prior, learner.observations)[1] / 1000


@kernel
def act(learner: Learner, state: int, rng: np.random.Generator) -> int:
    """The best action under this trial's hypothesis, which is drawn and solved if the trial is new."""
    hypothesis = learner.hypothesis
    if learner.steps_left[0] == 0:
        learner.steps_left[0] = learner.trial_steps
        draw(hypothesis, learner.observations, learner.prior, learner.gamma, rng)
        settle(hypothesis, learner.gamma, tolerance(learner), learner.backups)
    return int(hypothesis.q[state].argmax())


@kernel
def observe(learner: Learner, state: int, action: int, reward: float, target: int) -> None:
    """Learn from one step, and end the trial if its time has come."""
    record(learner.observations, state, action, reward, target, learner.gamma)
    catch_up(learner.observations, state, learner.gamma, tolerance(learner))
    if target == learner.start or learner.prior.spans[target]["size"] == 0:
        learner.steps_left[0] = 0
    elif learner.steps_left[0] > 0:
        learner.steps_left[0] -= 1
