"""A copy of the package gains a method by one file and one line."""

import shutil
from pathlib import Path

from sklearn.datasets import make_blobs

import bunrui
from tests.server import Server, embedded_only

METHOD = '''
from dataclasses import dataclass

import numpy as np

from bunrui.learners.base import Classifier
from bunrui.learners.task import Fitted, linear_machine
from bunrui.learners.tuning import Proposal


@dataclass(kw_only=True, eq=False, repr=False)
class LeastSquares(Classifier):
    """Ridge regression on labels of ±1."""

    ridge: float = 1.0

    def learn(self, task):
        rows = np.insert(task.rows, 0, 1, axis=1)
        curvature = rows.T @ rows + self.ridge * np.eye(rows.shape[1])
        return Fitted(*linear_machine(np.linalg.solve(curvature, rows.T @ task.signs()).T))

    @classmethod
    def proposals(cls, outlook, asked):
        return [Proposal(cls, -1, params={"ridge": 0.5})]
'''
LINE = "from bunrui.learners.least_squares import LeastSquares as LeastSquares\n"


@embedded_only
def test_a_new_method_appears_everywhere(tmp_path, monkeypatch):
    learners = shutil.copytree(Path(bunrui.__file__).parent, tmp_path / "bunrui") / "learners"
    (learners / "least_squares.py").write_text(METHOD, "utf-8")
    catalogue = (learners / "__init__.py").read_text("utf-8")
    (learners / "__init__.py").write_text(catalogue.replace("# isort: on", LINE), "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    rows, labels = (part.tolist() for part in make_blobs(90, centers=2, random_state=1))
    data = {"rows": rows, "labels": labels}

    with Server(tmp_path / "models") as server:
        listed = {entry["name"]: entry for entry in server.get("/algorithms")["algorithms"]}
        assert listed["least_squares"]["params"]["properties"].keys() == {"ridge"}
        board = server.train("auto", "auto", **data)["fit"]["leaderboard"]
        assert ("least_squares", {"ridge": 0.5}) in [(e["algorithm"], e["params"]) for e in board]
        searched = server.train("new", "least_squares", **data, search={"ridge": [1.0, 1e9]})
        assert (searched["chosen_by"], searched["metrics"]["accuracy"]) == ("search", 1)
        ask = {"rows": rows[:3], "include": ["explanations"]}
        answer = server.predict("new", **ask)
        assert (answer["labels"], answer["explanations"][0]["exact"]) == (labels[:3], True)
        bundle = server.http.get("/models/new/versions/1/export").content
        assert (
            server.post("/models/import", bundle, name="copy").json()["algorithm"]
            == "least_squares"
        )
        assert server.predict("copy", **ask) == answer | {"model": "copy"}
