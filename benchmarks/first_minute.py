"""From an installed package to a first `auto` model on iris, with no loop compiled yet."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from sklearn.datasets import load_iris

from benchmarks.measure import Table
from tests.server import BUNRUI, Server, environment

TARGET_SECONDS = 15
SCRIPT = (
    "from sklearn.datasets import load_iris; from bunrui.learners import Auto;"
    "rows, labels = load_iris(return_X_y=True); model = Auto().fit(rows, labels);"
    "model.predict(rows); print(*model.report_.warnings)"
)


@contextmanager
def _served(folder, cache):
    with Server(folder / "models", shared=cache) as server:
        version = server.train("iris", "auto", file=folder / "iris.csv", target="species")
        server.predict("iris", rows=[[5.1, 3.5, 1.4, 0.2]])
        yield " ".join(version["warnings"])


@contextmanager
def _printed(command, folder, cache):
    """Ends the background compiler too, which would slow the next door."""
    variables = environment(data_dir=folder / "models") | cache | {"COLUMNS": "1000"}
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = subprocess.Popen(command, env=variables, cwd=folder, start_new_session=True, **piped)
    try:
        output, _ = process.communicate()
        assert process.returncode == 0, output
        yield output
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


DOORS = {
    "`bunrui serve`, `/train` and `/predict`": _served,
    "`bunrui train`": lambda *given: _printed(
        [*BUNRUI, "train", "iris.csv", "--target", "species"], *given
    ),
    "`Auto`, fit and predict": lambda *given: _printed([sys.executable, "-c", SCRIPT], *given),
}


def run():
    table = Table("The first model, nothing cached", "Through", "Seconds", "Left out", "Load")
    iris = load_iris()
    pairs = zip(iris.data, iris.target_names[iris.target], strict=True)
    lines = ["a,b,c,d,species", *(",".join([*map(str, row), name]) for row, name in pairs)]
    for name, door in DOORS.items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Path(folder, "iris.csv").write_text("\n".join(lines))
            began = time.perf_counter()
            with door(Path(folder), {"NUMBA_CACHE_DIR": f"{folder}/cache"}) as said:
                seconds = time.perf_counter() - began
        left_out = said.partition("left out ")[2].partition(", whose")[0]
        table.row(name, seconds, left_out or "nothing", psutil.getloadavg()[0])
        table.expect(seconds <= TARGET_SECONDS, f"{TARGET_SECONDS} seconds through {name}")
    yield table
