import resource
import subprocess

import pytest

from processes import GITTINS, clean_environment


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("index 1 1 --horizon 1e12", "look-ahead"),
        ("choose many.csv", "10,000"),
        ("choose vast.csv", "500,000,000"),
        ("choose few.csv --count 1e13", "count"),
        ("markov wide.csv --gamma 0.9", "10,000"),
        ("simulate few.csv --impressions 1e12", "impressions"),
        ("simulate few.csv --runs 100000000", "runs"),
        ("simulate few.csv --impressions 1000 --policies optimal", "joint beliefs"),
        ("tables build --gamma 0.9 --size 1e9 -o t.h5", "50,000,000"),
        ("tables build --pulls 1e6 -o t.h5", "pulls"),
    ],
)
def test_a_limit_refuses_within_a_cap_on_memory_and_time(command, message, tmp_path):
    for name, ads in (("few", 3), ("many", 10_001)):
        (tmp_path / f"{name}.csv").write_text("ad,impressions,clicks\n" + "".join(f"x{i},90,3\n" for i in range(ads)))
    (tmp_path / "wide.csv").write_text("0," * 20_000 + "1\n")
    with (tmp_path / "vast.csv").open("wb") as sparse:
        sparse.truncate(2**32)
    environment = clean_environment(OPENBLAS_NUM_THREADS="1")
    done = subprocess.run(
        [*GITTINS, *command.split()], cwd=tmp_path, env=environment, preexec_fn=capped, capture_output=True
    )
    assert (done.returncode, message in done.stderr.decode()) == (2, True), done.stderr
