import re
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
        ("index 1 1 --horizon 1e12", "horizon: the look-ahead .* must be at most 1,000,000,000$"),
        ("choose many.csv", "there are more than 10,000 ads"),
        ("choose vast.csv", "vast.csv is larger than 500,000,000 bytes"),
        ("choose few.csv --count 1e13", "count: must be at most 1,000,000,000,000, not"),
        ("markov wide.csv --gamma 0.9", "the chain has more than 10,000 states"),
        ("simulate few.csv --impressions 1e12", "impressions: must be at most 1,000,000,000, not"),
        ("simulate few.csv --runs 100000000", "runs: at most 1,000,000 runs in all"),
        ("simulate few.csv --impressions 1000 --policies optimal", "horizon: .* more than 30,000,000 joint beliefs"),
        ("tables build --gamma 0.9 --size 1e9 -o t.h5", "size: .* the limit is 50,000,000$"),
        ("tables build --pulls 1e6 -o t.h5", "pulls: must be at most 1,000, not"),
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
    assert done.returncode == 2, done.stderr
    assert b"usage:" not in done.stderr
    assert re.match(f"gittins: {message}", done.stderr.decode().splitlines()[-1]), done.stderr
