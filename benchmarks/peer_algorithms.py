"""Hands a problem to a peer library in its own environment."""

import json
import subprocess
import tempfile

import numpy as np

from benchmarks.measure import Sample
from benchmarks.peer_environment import peer_python

REQUIREMENTS = ("scikit-learn==1.9.1", "scikit-learn-intelex", "faiss-cpu")


def ask(task, contestant, **problem):
    python = peer_python("algorithms", *REQUIREMENTS)
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file, **problem)
        file.flush()
        command = [python, "-m", "benchmarks.peers.algorithms", task, contestant, file.name]
        answer = json.loads(subprocess.check_output(command))
    return {name: np.array(of) if name == "labels" else Sample(of) for name, of in answer.items()}
