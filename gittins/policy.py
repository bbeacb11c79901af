from gittins.jit import kernel

@kernel
def open_look_ahead(seen: float) -> float:
    return min(100.0 + seen / 3.0, 1e8)

@kernel
def weak_prior(clicks: float, misses: float) -> tuple[float, float]:
    rarer = min(clicks, misses) + 1.0
    return (clicks + 1.0) / rarer, (misses + 1.0) / rarer
