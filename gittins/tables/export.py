"""A table file's lattices as CSV."""

from pathlib import Path
from typing import TextIO

import numpy as np

from gittins.errors import InputError
from gittins.tables import format

_CHUNK = 65_536


def export(path: Path, output: TextIO, gamma: float | None, horizon: float | None) -> None:
    """Write every entry, or those at one `gamma` or `horizon`. The horizon's cell is empty for G."""
    spans = [
        (table, start, stop)
        for table in format.read(path).lattices
        for each, start, stop in zip(table.horizon, table.starts, table.starts[1:], strict=False)
        if gamma in (None, table.gamma) and horizon in (None, each or np.inf)
    ]
    if not spans:
        raise InputError(f"{path} holds no such lattice; `gittins tables info` lists what it holds")
    output.write("alpha,beta,gamma,horizon,index,mean,bonus,error\n")
    for table, start, stop in spans:
        for first in range(start, stop, _CHUNK):
            alpha, beta, horizons, bonus, error = table.entries(np.arange(first, min(first + _CHUNK, stop)))
            mean = alpha / (alpha + beta)
            line = f"%.15g,%.15g,{table.gamma:.15g},{int(horizons[0]) or ''},%.15g,%.15g,%.15g,%.2g\n"
            cells = np.column_stack([alpha, beta, mean + bonus, mean, bonus, 1.05 * error])  # rounds up
            output.write(line * len(cells) % tuple(cells.ravel().tolist()))
