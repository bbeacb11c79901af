import subprocess
import sys

import numpy as np
import pytest

import gittins
from gittins.indices import lookup
from gittins.solvers import posteriors
from gittins.tables import loading


def answers(alpha, beta, gamma=None, horizon=None, tol=None):
    return lookup.look_up(
        loading.default_tables(), posteriors.BETA, {"alpha": alpha, "beta": beta}, gamma, horizon, tol
    )


def ad_like(rng, size):
    rate, n = 10 ** rng.uniform(np.log10(3e-4), -1, size), 10 ** rng.uniform(2, 9, size)
    return (rate * n)[rate * n >= 0.1], (n - rate * n)[rate * n >= 0.1]


@pytest.mark.parametrize(
    ("arguments", "source"),
    [
        ((1, 1, 0.9), "table"),
        ((200, 200, 0.999), "table"),
        ((100, 101, None, 1), "table"),
        ((1, 1, None, 200), "table"),
        ((47, 12198, 0.999999), "interpolated"),
        ((47.5, 12198, None, 1e6), "interpolated"),
        ((1, 1, 0.9, None, 1e-9), "solved"),
        ((47, 12198, 0.999, 1000), "solved"),
        ((0.01, 100, 0.9999), "solved"),
        ((1e8, 1e10, 0.9999), "solved"),
    ],
)
def test_the_source_and_the_error_say_what_answered(arguments, source):
    found, truth = answers(*arguments).solved().indices().first(), gittins.solve(*arguments)
    assert found.source == source
    assert found.certified == {"table": True, "interpolated": False, "solved": truth.certified}[source]
    assert abs(found.bonus - truth.bonus) <= found.error + truth.error
    assert found.index == gittins.index(*arguments) == found.mean + found.bonus


@pytest.mark.parametrize("finite", [False, True])
def test_tables_answer_ad_like_queries_within_the_promise(finite):
    rng, asked, missed = np.random.default_rng(finite), 0, 0
    for look_ahead in np.geomspace(1e3, 1e8, 102)[1:-1].round():
        alpha, beta = ad_like(rng, 300)
        discount = (None, look_ahead) if finite else (1 - 1 / look_ahead, None)
        found = answers(alpha, beta, *discount)
        asked, missed = asked + len(alpha), missed + found.missing
        first = answers(alpha[0], beta[0], *discount).solved().indices().first()
        truth = gittins.solve(alpha[0], beta[0], *discount, tol=max(2e-4 * first.bonus, 1e-12))
        assert abs(first.bonus - truth.bonus) <= first.error + truth.error
        assert first.error <= 1e-3 * first.bonus
    assert missed <= 0.01 * asked


def test_the_promise_holds_where_the_index_has_kinks():
    rng = np.random.default_rng(5)
    for number in range(600):
        n, mean, look_ahead = 10 ** rng.uniform(0, 4), rng.uniform(0.1, 0.9), round(10 ** rng.uniform(0.3, 3.3))
        query = n * mean, n * (1 - mean), *((None, look_ahead) if number % 2 else (1 - 1 / look_ahead, None))
        found = answers(*query).solved().indices().first()
        truth = gittins.solve(*query, tol=1e-5 * found.bonus)
        assert abs(found.bonus - truth.bonus) <= found.error + truth.error
        assert found.error <= 1e-3 * found.bonus


@pytest.mark.parametrize("discount", [(0.99, None), (0.999, None), (None, 150), (1 - 1e-6, None)])
def test_monotone_across_the_seams(discount):
    """Half steps leave the lattice, and the line then leaves its edge."""
    beta = np.concatenate([np.arange(30, 60, 0.5), np.arange(385, 405, 0.5), np.geomspace(500, 3e9, 60)])
    found = answers(4.0, beta, *discount).solved().indices()
    index, error = np.array(found.index), np.array(found.error)
    assert len(set(found.source)) > 1
    assert (np.diff(index) <= error[1:] + error[:-1]).all()

    tried = np.unique(np.concatenate([np.arange(1, 50), np.geomspace(0.03, 3e8, 80)]))
    found = answers(tried, 9 * tried, *discount).solved().indices()
    assert (np.diff(found.bonus) <= np.add(found.error[1:], found.error[:-1])).all()


def test_arrays_broadcast_like_a_ufunc():
    alpha, gamma = np.array([[1], [2.5], [40]]), [0.5, 0.9, 0.97, 0.99999]
    expected = [[gittins.index(float(a), 7, g) for g in gamma] for a in alpha[:, 0]]
    assert gittins.index(alpha, 7, gamma).tolist() == expected
    assert gittins.index(1, 1, horizon=np.arange(1, 4)).tolist() == [gittins.index(1, 1, horizon=n) for n in (1, 2, 3)]
    assert gittins.index([], [], 0.9).shape == (0,)
    assert type(gittins.index(np.float32(1), np.int64(1), np.array(0.9))) is float


def test_large_arrays_agree_with_single_calls():
    alpha, beta = np.random.default_rng(0).integers(1, 200, (2, 150_000)).astype(float)
    alpha[::10_000] += 0.5
    alpha.flags.writeable = False
    found = gittins.index(alpha, beta, 0.9)
    assert found[::2_500].tolist() == [
        gittins.index(a, b, 0.9) for a, b in zip(alpha[::2_500], beta[::2_500], strict=True)
    ]


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        (([1, np.nan], 1, 0.9), "alpha"),
        (([1, True], 1, 0.9), "alpha"),
        ((np.array([True]), 1, 0.9), "alpha"),
        (([[1, 2], [3]], 1, 0.9), "alpha"),
        (([1, 2], [1, 2, 3], 0.9), "beta"),
        ((1, [1, -1], 0.9), "beta"),
        ((1, 1, [0.5, 1]), "gamma"),
        ((1, 1, None, [1, 2.5, 3]), "horizon"),
        ((1, 1, [0.5, 1], [1e12, 1e10]), "horizon"),
    ],
)
def test_bad_arrays(arguments, field):
    with pytest.raises(gittins.InputError) as caught:
        gittins.index(*arguments)
    assert caught.value.field == field


def test_the_package_and_its_clients_import_no_numerics():
    code = "import gittins, sys; gittins.Client, gittins.Arm('a'); print({'numba', 'h5py', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_public_name_loads():
    assert all(getattr(gittins, name) for name in gittins.__all__)
    assert {"index", "solve", "choose", "allocate", "Arm", "Client", "AsyncClient"} <= set(dir(gittins))
