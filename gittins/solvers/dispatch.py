"""Hands a query to its family's solver."""

from gittins.solvers import bernoulli, gaussian
from gittins.solvers.posteriors import BERNOULLI
from gittins.solvers.query import Query
from gittins.solvers.solution import Solution


def solve(query: Query) -> Solution:
    solver = bernoulli.solve if query.family == BERNOULLI else gaussian.solve
    return solver(*query[1:])
