"""One table, given as the same two files to a server and to each peer."""

import json
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.peer_environment import peer_python

REQUIREMENTS = (
    "catboost==1.2.10",
    "lightgbm==4.7.0",
    "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3",
)


class Outcome(NamedTuple):
    error: float
    seconds: float


class Match:
    def __init__(self, table, directory):
        self.table, self.directory = table, directory
        for name in ("train", "test"):
            getattr(table, name).to_csv(directory / f"{name}.csv", index=False)

    def ours(self, server):
        """Told that the test rows are drawn at random. Also gives the version, or the refusal."""
        table, started = self.table, time.perf_counter()
        types = dict.fromkeys(table.codes, "category")
        fields = {"name": table.name, "target": table.target, "types": types, "wait": 600}
        fields["split"] = "random"
        answer = server.post("/train", self.directory / "train.csv", **fields).json()
        seconds = time.perf_counter() - started
        if "model" not in answer:
            return None, answer["detail"]
        found = server.predict(
            table.name, file=self.directory / "test.csv", include=["probabilities"]
        )
        order = np.argsort([str(label) for label in found["classes"]])
        return Outcome(table.error(np.array(found["probabilities"])[:, order]), seconds), answer[
            "model"
        ]

    def peer(self, name):
        python, table = peer_python("tables", *REQUIREMENTS), self.table
        arguments = name, self.directory, table.target, json.dumps(table.codes)
        run = [python, "-W", "ignore", "-m", "benchmarks.peers.tabular", *arguments]
        subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
        answer = np.load(self.directory / "answer.npz")
        return Outcome(table.error(answer["probabilities"]), float(answer["seconds"]))


@contextmanager
def match_on(table):
    with tempfile.TemporaryDirectory() as directory:
        yield Match(table, Path(directory))


def members_of(version):
    members = version["params"].get("members") or [version]
    return " + ".join(member["algorithm"] for member in members)
