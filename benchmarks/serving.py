"""One-row predictions: digits, standard scaling and an RBF SVM."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import joblib
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.load import pinned, requests_a_second
from benchmarks.measure import Table
from tests.server import Server, eventually, free_port


@contextmanager
def by_hand(model_file):
    port = free_port()
    uvicorn = [sys.executable, "-m", "uvicorn", "--port", port, "--log-level", "warning"]
    command = pinned(0, *uvicorn, "benchmarks.peers.by_hand:app")
    with subprocess.Popen(command, env=os.environ | {"MODEL_FILE": str(model_file)}) as process:
        try:
            yield f"http://127.0.0.1:{port}/predict"
        finally:
            process.terminate()


def answer(url, body):
    with suppress(httpx.TransportError):
        return httpx.post(url, json=body, trust_env=False).json()["labels"]


def run():
    rows, labels = load_digits(return_X_y=True)
    one, everything = {"rows": rows[:1].tolist()}, {"rows": rows.tolist()}
    table = Table("One-row predictions (requests a second)", "Bunrui", "FastAPI by hand", "Ratio")
    with tempfile.TemporaryDirectory() as directory:
        model_file = Path(directory, "digits.joblib")
        joblib.dump(make_pipeline(StandardScaler(), SVC()).fit(rows, labels), model_file)
        with by_hand(model_file) as url:
            expected = eventually(lambda: answer(url, everything))
            theirs = requests_a_second(url, one, {}, 16)

        command = pinned(0, sys.executable, "-m", "bunrui", "serve")
        with Server(Path(directory, "models"), command, api_key="benchmark") as server:
            server.train("digits", "svm", **everything, labels=labels.tolist())
            table.expect(
                server.predict("digits", **everything)["labels"] == expected, "same labels"
            )
            body = {"model": "digits", **one}
            ours = requests_a_second(f"{server.url}/predict", body, server.headers, 16)
    table.row(ours, theirs, ours.median / theirs.median)
    table.expect(ours.median >= 3 * theirs.median, "3 × FastAPI by hand")
    yield table
