"""Servers that start in a moment, because they are forks of a process that has done the imports.

Each still runs all of `bunrui serve`, with its training process, in a process group of its own.
The group also has a process that runs `bunrui` commands, so that a kill cuts those short too.
"""

import ctypes
import gc
import importlib
import multiprocessing
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from multiprocessing import forkserver, resource_tracker, util
from multiprocessing.connection import Connection
from unittest.mock import patch

import psutil
from typer.testing import CliRunner

from tests.slow.patient_server import PatientServer

_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
_FORKS = multiprocessing.get_context("forkserver")


class ForkedServer(PatientServer):
    def __init__(self, data_dir, **settings):
        super().__init__(data_dir, shared={}, **settings)
        self._line, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        # A fork has none of its parent's threads, so the libraries must have started none.
        environment = self.environment() | {"OMP_NUM_THREADS": "1"}
        with far_end:
            command = [sys.executable, "-c", f"import {__name__} as it; it.fork_on_request()"]
            self._parent = subprocess.Popen(command, stdin=far_end, env=environment)
        self.http, self._is_up = self.client(), False

    def launch(self):
        self.output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._commands, far_end = multiprocessing.Pipe()
        with far_end:
            socket.send_fds(self._line, [b"start"], [self.output.fileno(), far_end.fileno()])
        self.pid, self._is_up = int(self._line.recv(20)), True
        return self

    def is_running(self):
        return psutil.pid_exists(self.pid)

    def command(self, *arguments):
        """What it printed. A kill makes this an EOFError or a ConnectionError."""
        self._commands.send(arguments)
        status, printed = self._commands.recv()
        assert status == 0, printed
        return printed

    def kill(self):
        """Returns when every process of the group has ended."""
        if self._is_up:
            self._is_up = False
            os.killpg(self.pid, signal.SIGKILL)
            assert self._line.recv(20) == b"ended"

    def close(self):
        """Returns the CPU seconds of all its servers."""
        self.kill()
        used = psutil.Process(self._parent.pid).cpu_times()
        self._line.close()
        self._parent.wait()
        return used.children_user + used.children_system


def _fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _run_commands(pipe):
    from bunrui.cli.commands import app

    while True:
        result = CliRunner().invoke(app, pipe.recv())
        pipe.send((result.exit_code, result.output + str(result.exception or "")))


def _serve(line, log, commands):
    from bunrui.cli.commands import app

    os.setsid()
    line.send(b"%d" % os.getpid())
    os.dup2(log, 1)
    os.dup2(log, 2)
    _fork(lambda: _run_commands(Connection(commands)))
    # Its children come from multiprocessing's fork server, itself forked now, before any thread.
    with patch.object(util, "spawnv_passfds", lambda _, words, __: _fork(lambda: exec(words[-1]))):
        resource_tracker.ensure_running()
        forkserver.set_forkserver_preload([])
        forkserver.ensure_running()
    with patch.object(multiprocessing, "get_context", return_value=_FORKS):
        app(["serve"])


def _import_everything():
    import bunrui

    os.environ["PROMETHEUS_MULTIPROC_DIR"] = "set at each start"  # its library looks on import
    for module in pkgutil.walk_packages(bunrui.__path__, "bunrui."):
        if not (module.name.endswith("__main__") or "migrations" in module.name):
            with suppress(ModuleNotFoundError):  # an extra
                importlib.import_module(module.name)
    for name in (
        "uvicorn.protocols.http.auto",
        "uvloop",
        "alembic.command",
        "anyio._backends._asyncio",
    ):
        importlib.import_module(name)
    from bunrui.fitting import warm_up
    from bunrui.numerics.threads import use_threads

    use_threads(1)
    warm_up.load_for_vectors()
    warm_up.load_the_rest_for_vectors = lambda: None  # it only loads code, which is now loaded
    gc.freeze()


def fork_on_request():
    _import_everything()
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)  # to wait for the whole group
    line = socket.socket(fileno=0)
    while files := socket.recv_fds(line, 20, 2)[1]:
        _fork(lambda: _serve(line, *files))
        for file in files:
            os.close(file)
        with suppress(ChildProcessError):
            while True:
                os.wait()
        line.send(b"ended")
