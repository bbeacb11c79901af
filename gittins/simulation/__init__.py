"""Compare policies by simulation. docs/simulation.md has examples."""

from gittins.simulation.optimum import optimal_values
from gittins.simulation.outcomes import Outcome, Summary, summarise
from gittins.simulation.runner import simulate
from gittins.simulation.scenario import Scenario
from gittins.simulation.traffic import WORLDS, Bots, Decay, Jump, Swing, Traffic, Wander, typical_rates
from gittins.simulation.view import Policy, View

__all__ = [
    "WORLDS",
    "Bots",
    "Decay",
    "Jump",
    "Outcome",
    "Policy",
    "Scenario",
    "Summary",
    "Swing",
    "Traffic",
    "View",
    "Wander",
    "optimal_values",
    "simulate",
    "summarise",
    "typical_rates",
]
