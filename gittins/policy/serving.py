"""The kernel that makes a campaign's decisions."""

import numpy as np

from gittins._base.arrays import Floats, Integers
from gittins._base.jit import kernel
from gittins.policy import evidence
from gittins.policy import scores as policy


@kernel(release_gil=False)
def decide(
    tables: Floats,
    arms: Floats,
    timing: Floats,
    tallies: Floats,
    values: Floats,
    rule: policy.Rule,
    eligible: Integers,
    left: float,
    holdout: float,
    pages: int,
    slots: int,
) -> Integers:
    """Twice the place of each arm picked, plus 1 in the holdout. Each pick is counted before the next is made."""
    evidence.expose(arms, timing)
    shared, out = (policy.outlook(tables, arms, rule, left, len(eligible)), np.empty((policy.ROWS, len(values))))
    scores, picks = np.empty(len(eligible)), np.empty(pages * slots, np.int64)
    for i, arm in enumerate(eligible):
        policy.score(tables, arms, values, rule, shared, arm, out)
        scores[i] = out[policy.SCORE, arm]
    taken, drawn = np.empty(slots, np.int64), np.arange(len(eligible) if holdout else 0)
    for page in range(pages):
        held_out = holdout > 0.0 and np.random.random() < holdout
        for slot in range(slots):
            if held_out:
                other = np.random.randint(slot, len(drawn))
                drawn[slot], drawn[other] = drawn[other], drawn[slot]
            taken[slot] = drawn[slot] if held_out else policy.best(scores)
            scores[taken[slot]] = -np.inf
        for slot in range(slots):
            i = taken[slot]
            arm = eligible[i]
            picks[page * slots + slot] = 2 * arm + held_out
            tallies[int(held_out), evidence.SERVED, arm] += 1.0
            evidence.serve(arms, timing, arm, 1.0, 0.0, np.inf)
            policy.score(tables, arms, values, rule, shared, arm, out)
            scores[i] = out[policy.SCORE, arm]
    return picks
