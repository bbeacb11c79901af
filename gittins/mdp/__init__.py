"""Multi-step problems, where an action changes what comes next and no index is optimal."""

from gittins.mdp.bayesian.agent import BayesianDP
from gittins.mdp.planning import Solution, policy_iteration, value_iteration
from gittins.mdp.problems import PROBLEMS, Problem, chain, loop, maze
from gittins.mdp.strens.comparison import Comparison, compare

__all__ = [
    "PROBLEMS",
    "BayesianDP",
    "Comparison",
    "Problem",
    "Solution",
    "chain",
    "compare",
    "loop",
    "maze",
    "policy_iteration",
    "value_iteration",
]
