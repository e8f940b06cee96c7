"""Calls a native parser in another process, where running out of memory or crashing ends only it.

A workbook of 2 KB can ask for 500 GB, and Rust answers a refused allocation by aborting.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from bunrui.data.limits import MAX_PARSING_SECONDS, parsing_memory
from bunrui.data.readers import parser_process
from bunrui.errors import InputError

Result = TypeVar("Result")

_MOST_IDLE_BYTES = 200 << 20


class _Parser:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", parser_process.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"},
        )

    def memory(self) -> int:
        try:
            return psutil.Process(self.process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def call(self, function: str, arguments: tuple[Any, ...], memory: int) -> tuple[str, Any]:
        deadline = time.monotonic() + MAX_PARSING_SECONDS
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(self._exchange, (function, arguments, memory))
            while not wait([answer], 0.05).done:
                if (late := time.monotonic() > deadline) or self.memory() > memory:
                    self.process.kill()
                    return "out_of_time" if late else "out_of_memory", None
        return answer.result()

    def _exchange(self, call: object) -> tuple[str, Any]:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(call, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            aborted = self.process.wait() == -signal.SIGABRT
            return "out_of_memory" if aborted else "crashed", None

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


_idle: list[_Parser] = []
"""One is kept for the next file, since starting takes longer than reading a small one."""


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _parser() -> _Parser:
    with suppress(IndexError):
        while (parser := _idle.pop()).process.poll() is not None:
            parser.close()
        return parser
    return _Parser()


class Isolated:
    """A file that only the other process parses."""

    def __init__(self, content: bytes, kind: str, expanded_size: int, if_large: str) -> None:
        self.content, self.kind, self.if_large = content, kind, if_large
        self.memory = parsing_memory(expanded_size)

    def read(self, function: Callable[..., Result], *arguments: Any) -> Result:
        parser = _parser()
        outcome, result = parser.call(function.__name__, (self.content, *arguments), self.memory)
        if outcome in ("read", "failed") and not _idle and parser.memory() < _MOST_IDLE_BYTES:
            _idle.append(parser)
        else:
            parser.close()
        if outcome == "read":
            return result
        if outcome in ("failed", "crashed"):
            detail = f"The file cannot be read as {self.kind}: it is damaged, or has a password."
            raise InputError(detail, code="malformed_file")
        if outcome == "too_large":
            excess = f"spans {result[0]:,} rows and {result[1]:,} columns, which is too many cells"
        elif outcome == "out_of_time":
            excess = f"is damaged, or takes more than {MAX_PARSING_SECONDS} seconds to read"
        else:
            excess = f"is damaged, or needs more than {self.memory >> 20:,} MB to read"
        raise InputError(f"The {self.kind} file {excess}; {self.if_large}.", code="too_large")
