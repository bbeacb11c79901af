"""Multi-step problems, where an action changes what comes next and no index is optimal."""

from gittins.mdp.bayesian.agent import BayesianDP
from gittins.mdp.continuous.car import mountain_car
from gittins.mdp.continuous.car_study import CarStudy, compare_on_car
from gittins.mdp.continuous.dynamics import ContinuousProblem
from gittins.mdp.continuous.planners import gp_value_iteration, grid_value_iteration, linear_value_iteration
from gittins.mdp.continuous.plans import ContinuousPlan, Rollout
from gittins.mdp.planning import Solution, policy_iteration, value_iteration
from gittins.mdp.problems import PROBLEMS, Problem, chain, loop, maze
from gittins.mdp.strens.comparison import Comparison, compare

__all__ = [
    "PROBLEMS",
    "BayesianDP",
    "CarStudy",
    "Comparison",
    "ContinuousPlan",
    "ContinuousProblem",
    "Problem",
    "Rollout",
    "Solution",
    "chain",
    "compare",
    "compare_on_car",
    "gp_value_iteration",
    "grid_value_iteration",
    "linear_value_iteration",
    "loop",
    "maze",
    "mountain_car",
    "policy_iteration",
    "value_iteration",
]
