"""Multi-step problems, where an action changes what comes next and no index is optimal."""

from gittins.mdp.agent import BayesianDP
from gittins.mdp.comparison import Comparison, compare
from gittins.mdp.planning import Solution, policy_iteration, value_iteration
from gittins.mdp.problems import PROBLEMS, Problem, chain, loop, maze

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
