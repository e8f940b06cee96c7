"""Dask's own commands, with Bunrui's TLS settings and with the dashboards off."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from urllib.parse import urlsplit

import typer

from bunrui.cli.options import settings_from
from bunrui.errors import InputError, needs_extra

commands = typer.Typer(help="Run the parts of a Dask cluster.", no_args_is_help=True)
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

_BAD_OPTIONS = 2
_LONGEST_REST = 15


@commands.command(context_settings=_PASS_ON)
def scheduler(context: typer.Context) -> None:
    """Listen at BUNRUI_DASK_ADDRESS. Other options go to `dask scheduler`."""
    address, options = _address_and_options()
    port = str(urlsplit(address).port)
    os.execv(sys.executable, _dask("scheduler", *options, "--port", port, *context.args))


@commands.command(context_settings=_PASS_ON)
def worker(context: typer.Context) -> None:
    """Join BUNRUI_DASK_ADDRESS, and rejoin until stopped. Other options go to `dask worker`."""
    address, options = _address_and_options()
    # One fit at a time, which spreads over the machine's cores by itself.
    own = ["--nthreads", "1", "--memory-limit", "0.9", "--preload", "bunrui.fitting.dask_executor"]
    command = _dask("worker", address, *options, *own, "--preload-nanny", __name__, *context.args)
    if "--version" in context.args:
        os.execv(sys.executable, command)
    _keep_running(command)


def _address_and_options() -> tuple[str, list[str]]:
    from bunrui.settings import is_loopback

    settings = settings_from()
    if settings.dask_address is None:
        raise InputError("Set BUNRUI_DASK_ADDRESS to the scheduler's address.")
    address = urlsplit(settings.dask_address)
    # Even with no dashboard, Dask serves a few pages without authentication.
    options = ["--protocol", address.scheme, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    if is_loopback(address.hostname or ""):
        options += ["--host", "127.0.0.1"]
    if address.scheme == "tls":
        options += [f"--tls-ca-file={settings.dask_tls_ca}", f"--tls-cert={settings.dask_tls_cert}"]
        options += [f"--tls-key={settings.dask_tls_key}"]
    return settings.dask_address, options


def _dask(*arguments: str) -> list[str]:
    with needs_extra("dask", "This command"):
        import_module("distributed")
    return [sys.executable, "-m", "dask", *arguments]


def _keep_running(command: list[str]) -> None:
    """Dask's worker never reconnects: it exits, and with 0, when it loses its scheduler."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rest = 1
    with suppress(KeyboardInterrupt):
        while True:
            started = time.monotonic()
            if (status := _run(command)) == _BAD_OPTIONS:
                raise typer.Exit(status)
            rest = 1 if time.monotonic() > started + _LONGEST_REST else min(2 * rest, _LONGEST_REST)
            typer.echo(f"The worker ended with status {status}; rejoining in {rest} s.", err=True)
            time.sleep(rest)


def _run(command: list[str]) -> int:
    # In a session of its own, so that Ctrl-C reaches it once, through us.
    child = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    try:
        return child.wait()
    finally:
        child.terminate()
        child.communicate()


def dask_setup(_: object) -> None:
    """Dask calls this in the process that `_run` starts, whose input ends if we are killed."""

    def follow() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=follow, daemon=True).start()
