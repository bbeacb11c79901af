"""What another policy would have earned, estimated from a decision log."""

from gittins.evaluation.evaluations import compare, evaluate
from gittins.evaluation.policies import BySegment
from gittins.evaluation.results import Estimate, Evaluation
from gittins.evaluation.sources import LogFile

__all__ = ["BySegment", "Estimate", "Evaluation", "LogFile", "compare", "evaluate"]
