"""Servers and scripts that lack some compiled loops, as after an install or an upgrade."""

import json
import os
import shutil
import subprocess
import sys
from itertools import product

from filelock import FileLock
from sklearn.datasets import load_iris

from bunrui.numerics.compiled.cache_directory import _SUBFOLDER
from bunrui.numerics.compiled.disk_cache import DIRECTORY
from bunrui.numerics.compiling import stamp_name
from tests.server import Server, embedded_only, eventually, problem

IRIS = {"rows": load_iris().data.tolist(), "labels": load_iris().target.tolist()}
FOLD = (
    "import numpy as np; from bunrui.numerics.compiled.hidden_markov import posteriors;"
    "one = np.ones((1, 1));"
    "print(posteriors(np.zeros(2, int), np.array([2]), one[0], one, one)[1].item())"
)


def cache_without(root, *lacking):
    """The variable that leads to a copy of this process's cache, and the folder of its files."""
    ignore = shutil.ignore_patterns("*.pyc", "*.nbs", "*.lock", *lacking)
    folder = shutil.copytree(DIRECTORY, root / "cache" / _SUBFOLDER, ignore=ignore)
    return {"NUMBA_CACHE_DIR": str(root / "cache")}, folder


def python(program, variables):
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def compiled_in(log):
    messages = (json.loads(line)["message"] for line in log.splitlines())
    return [
        text.split()[3].strip(",") for text in messages if text.startswith("Compiling the loop ")
    ]


@embedded_only
def test_only_a_named_method_waits_while_the_cache_is_being_filled(tmp_path):
    cache, folder = cache_without(tmp_path, "adam.*", "rna_folding.*")
    with FileLock(folder / "filling.lock"), Server(tmp_path / "models", cache) as server:
        version = server.train("iris", "auto", **IRIS)
        assert any("left out mlp, whose loops" in warning for warning in version["warnings"])
        tried = {row["algorithm"] for row in version["fit"]["leaderboard"]}
        assert "logistic" in tried
        assert "mlp" not in tried
        points = {"points": [[0, 0], [1, 1], [3, 3], [4, 4]], "labels": [0, 0, 1, 1]}
        refused = problem(server.post("/playground", algorithm="mlp", **points), 429)
        assert "still being compiled" in refused["detail"]
        assert not compiled_in(server.log())

        version = server.train("iris", "auto", params={"algorithms": ["mlp"]}, budget=1, **IRIS)
        assert not any("left out" in warning for warning in version["warnings"])
        assert compiled_in(server.log())[0].startswith("adam.")

        rna = {"rows": ["GGGAAACCC", "ACGU"], "labels": [0, 1], "params": {"kernel": "rna"}}
        job = server.post("/train", name="rna", algorithm="svm", wait=0, **rna).json()
        eventually(lambda: server.job(job["id"])["stage"] == "compiling", 20)
        server.job_in(job["id"], "succeeded")


@embedded_only
def test_after_an_upgrade_no_request_compiles(tmp_path):
    algorithms = ("svm", "knn", "extra_trees")
    with Server(tmp_path / "models") as earlier:
        for algorithm in algorithms:
            earlier.train(algorithm, algorithm, **IRIS)
    cache, folder = cache_without(tmp_path, "*.nb?")
    with FileLock(folder / "filling.lock"), Server(tmp_path / "models", cache) as upgraded:
        assert (at_the_start := compiled_in(upgraded.log()))
        extras = ([], ["probabilities", "novelty"], ["reasons"])
        for model, size, include in product(algorithms, (1, 150, 3000), extras):
            upgraded.predict(model, rows=(IRIS["rows"] * 20)[:size], include=include)
        assert compiled_in(upgraded.log()) == at_the_start


def test_the_cache_is_filled_after_a_short_script_has_ended(tmp_path):
    cache, folder = cache_without(tmp_path, "adam.*")
    python("from bunrui.fitting import background_compiler as it; it.start()", cache)
    eventually((folder / stamp_name()).exists, 180)
    with FileLock(folder / "filling.lock"):
        assert list(folder.glob("adam.*.nbc"))


def test_a_write_that_fails_costs_no_answer_and_leaves_no_outdated_code(tmp_path):
    cache, folder = cache_without(tmp_path, "hidden_markov.*.nbi")
    assert list(folder.glob("hidden_markov.*.nbc"))
    room_for_an_index = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000));"
    starts = (
        "; from bunrui.fitting import background_compiler as it; it.start(); print(it.is_running())"
    )
    done = python(room_for_an_index + FOLD + starts, cache)
    assert done.stdout.split() == ["1.0", "False"]
    assert "cannot be kept" in done.stderr
    assert not list(folder.glob("hidden_markov.*.nbc"))


def test_loops_are_read_from_the_cache_when_no_file_can_be_made_anywhere(tmp_path):
    refusing = (
        "import errno, os, tempfile, numba\n"
        "def refuse(*_, **__): raise OSError(errno.ENOSPC, 'No space left on device')\n"
        "os.mkdir = tempfile.TemporaryFile = refuse\n"
    )
    done = python(refusing + FOLD, cache_without(tmp_path)[0])
    assert (done.stdout, done.stderr) == ("1.0\n", "")
