"""Generated requests against our own OpenAPI file. CASES is the least number to send."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.server import Server
from tests.training import XOR

CASES = int(os.environ.get("CASES", 10_000))
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance,ignored_auth"
)
# Some requests name what exists, or nearly all would end at a 404.
CONFIGURATION = """
[dictionaries.models]
values = ["xor", "plane"]
[dictionaries.versions]
values = ["1", "2", "production"]
[dictionaries.aliases]
values = ["production", "next"]
[parameters]
"path.name" = {dictionary = "models", probability = 0.8}
"path.version" = {dictionary = "versions", probability = 0.8}
"path.alias" = {dictionary = "aliases", probability = 0.8}
"body.model" = {dictionary = "models", probability = 0.8}
"""


def test_no_request_gets_a_500_or_an_answer_outside_the_schema(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with Server(tmp_path / "models", api_key="open-sesame", train_timeout=10) as server:
        operations = sum(map(len, server.get("/openapi.json")["paths"].values()))
        sent, seed = 0, 0
        while sent < CASES:
            for name, algorithm in [("xor", "svm"), ("xor", "knn"), ("plane", "pca")]:
                server.train(name, algorithm, **XOR, promote="always")
            command = [
                Path(sys.executable).with_name("schemathesis"),
                *(
                    "run",
                    f"{server.url}/openapi.json",
                    "--header",
                    "Authorization: Bearer open-sesame",
                ),
                *("--checks", CHECKS, "--seed", str(seed), "--generation-database", "none"),
                *("--phases", "fuzzing" if seed else "examples,fuzzing"),
                *("--max-examples", str(min(CASES // operations + 1, 150))),
                *("--request-timeout", "60", "--suppress-health-check", "all", "--no-color"),
            ]
            run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert run.returncode == 0, run.stdout[-20_000:] + run.stderr + server.log()[-5000:]
            sent, seed = sent + int(re.search(r"(\d+) generated", run.stdout)[1]), seed + 1
        print(f"{sent:,} cases on {operations} operations")
        assert not [line for line in server.log().splitlines() if "traceback" in json.loads(line)]
