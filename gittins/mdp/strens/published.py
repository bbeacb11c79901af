"""Table 1 of Strens (2000): mean reward and standard error in phases 1, 2 and 8.

He quotes the Boltzmann, IEQL+ and VPI rows from Dearden, Friedman and Russell (1998), without phase 8.
"""

PHASES = (1, 2, 8)

TABLE: dict[str, dict[str, tuple[tuple[float, float], ...]]] = {
    "chain": {
        "Q-learning, semi-uniform": ((1594, 2), (1597, 2), (1602, 2)),
        "Q-learning, Boltzmann": ((1606, 26), (1623, 22)),
        "IEQL+": ((2344, 78), (2557, 90)),
        "Bayes VPI+Mix": ((1697, 112), (2417, 217)),
        "Heuristic DP": ((2855, 29), (3450, 21), (3635, 18)),
        "Bayesian DP": ((3158, 31), (3611, 27), (3643, 24)),
    },
    "loop": {
        "Q-learning, semi-uniform": ((337, 2), (392, 1), (399.4, 0.1)),
        "Q-learning, Boltzmann": ((186, 1), (200, 1)),
        "IEQL+": ((264, 1), (293, 1)),
        "Bayes VPI+Mix": ((326, 31), (340, 31)),
        "Heuristic DP": ((314, 3), (376, 2), (394, 1)),
        "Bayesian DP": ((377, 1), (397.5, 0.1), (399.5, 0.1)),
    },
    "maze": {
        "Q-learning, semi-uniform": ((655, 24), (1135, 14), (1147, 12)),
        "Q-learning, Boltzmann": ((195, 20), (1024, 29)),
        "IEQL+": ((269, 1), (253, 3)),
        "Bayes VPI+Mix": ((818, 29), (1100, 38)),
        "Heuristic DP": ((1508, 17), (1800, 4), (1856, 3)),
        "Bayesian DP": ((750, 6), (1763, 7), (1864, 3)),
    },
}
