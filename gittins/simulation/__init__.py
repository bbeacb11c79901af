"""Compare policies by simulation. docs/simulation.md has examples."""

from gittins.simulation.optimum import optimal_values
from gittins.simulation.outcomes import Outcome, Summary, summarise
from gittins.simulation.policies import Policy
from gittins.simulation.runner import simulate
from gittins.simulation.scenario import Scenario
from gittins.simulation.view import View

__all__ = ["Outcome", "Policy", "Scenario", "Summary", "View", "optimal_values", "simulate", "summarise"]
