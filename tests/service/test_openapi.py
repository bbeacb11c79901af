import os
import subprocess
import sys
from pathlib import Path

from processes import Server

CHECKS = (
    "not_a_server_error,negative_data_rejection,"
    "status_code_conformance,content_type_conformance,response_schema_conformance"
)
# Requests meet a campaign that exists, and DELETE meets another.
CONFIG = """
[parameters]
"path.name" = "fuzzed"
[[operations]]
include-method = "DELETE"
parameters = {"path.name" = "spare"}
"""


def test_the_document_is_true_and_nothing_fails(tmp_path):
    """FUZZ_EXAMPLES=1000 runs it at length."""
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with Server("--state", tmp_path / "c.db") as server:
        for name in ("fuzzed", "spare"):
            server.http.put(f"/v1/campaigns/{name}", json={"arms": [{"id": "0"}, {"id": "a"}]}).raise_for_status()
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        options = f"--checks {CHECKS} --phases coverage,fuzzing --seed 1 --request-timeout 40 --no-color"
        examples = ["--max-examples", os.environ.get("FUZZ_EXAMPLES", "15"), "--suppress-health-check", "all"]
        done = subprocess.run([*command, *options.split(), *examples], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6_000:]
        assert '"level":"error"' not in server.log
