"""Logs of an adaptive logger whose true rates are known, and the files that hold them."""

import csv
import json

import numpy as np
import pyarrow as pa

ADS = np.array(["dark", "milk", "white", "mint"])
DEVICES = np.array(["phone", "desktop"])
NINE = ["time", "decision", "arm", "position", "context", "propensity", "holdout", "value", "reward"]


class MadeLog:
    """Each page is random with the chance `holdout`, and else shows the ad with the best recent earnings.

    `rates`, `values` and `playing` broadcast to (rows, ads), and `holdout` to (rows,). Rows alternate between devices.
    """

    def __init__(self, seed, rows=20_000, rates=(0.08, 0.05, 0.03, 0.06), holdout=0.3, values=1.0, playing=True):
        rng, shape = np.random.default_rng(seed), (rows, len(ADS))
        rates, values, self.playing = (np.broadcast_to(each, shape) for each in (rates, values, playing))
        holdout, eligible = np.broadcast_to(holdout, rows), self.playing.sum(axis=1)
        self.worth, self.explored, every = rates * values, holdout > 0, np.arange(rows)
        held_out, clicked = rng.random(rows) < holdout, rng.random(shape) < rates
        arm, best = (rng.random(shape) * self.playing).argmax(axis=1), np.zeros(rows, int)
        earned, shown = np.ones(len(ADS)), np.ones(len(ADS))
        for part in np.array_split(every, 20):
            best[part] = (earned / shown * self.playing[part]).argmax(axis=1)
            arm[part] = np.where(held_out[part], arm[part], best[part])
            earned = 0.7 * earned + np.bincount(arm[part], (clicked * values)[part, arm[part]], len(ADS))
            shown = 0.7 * shown + np.bincount(arm[part], minlength=len(ADS))
        self.logged = self.worth[every, arm]
        self.columns = {
            "time": 1_800_000_000.0 + 7.25 * every,
            "decision": every,
            "arm": ADS[arm],
            "position": np.ones(rows, int),
            "context": np.array([json.dumps({"device": device}) for device in DEVICES])[every % 2],
            "propensity": holdout / eligible + (1 - holdout) * (arm == best),
            "holdout": held_out,
            "value": values[every, arm],
            "reward": clicked[every, arm].astype(float),
            "clicked": clicked[every, arm],
            "voided": np.zeros(rows, bool),
            "eligible": eligible,
            "holdout_share": np.array(holdout),
        }

    def table(self, names=None):
        return pa.table({name: self.columns[name] for name in names or self.columns})

    def dicts(self):
        return [{**row, "context": json.loads(row["context"])} for row in self.table().to_pylist()]

    def cells(self):
        rows = [list(row.values()) for row in self.table().to_pylist()]
        return [list(self.columns), *([str(x).lower() if isinstance(x, bool) else str(x) for x in row] for row in rows)]

    def even_split(self):
        return ((self.worth * self.playing).sum(axis=1) / self.playing.sum(axis=1))[self.explored].mean()

    def always(self, ad):
        arm = list(ADS).index(ad)
        return self.worth[self.explored & self.playing[:, arm], arm].mean()


def write_csv(path, cells, encoding="utf-8-sig", **dialect):
    with open(path, "w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(cells)
    return path


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high
