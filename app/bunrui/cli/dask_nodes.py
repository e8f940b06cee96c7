"""Dask's own commands, with Bunrui's TLS settings and with the dashboards off."""

import os
import sys
from importlib import import_module
from urllib.parse import urlsplit

import typer

from bunrui.cli.options import settings_from
from bunrui.errors import InputError, needs_extra
from bunrui.settings import is_loopback

commands = typer.Typer(help="Run the parts of a Dask cluster.", no_args_is_help=True)
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


@commands.command(context_settings=_PASS_ON)
def scheduler(context: typer.Context) -> None:
    """Listen at BUNRUI_DASK_ADDRESS. Other options go to `dask scheduler`."""
    address, options = _address_and_options()
    _become("scheduler", *options, "--port", str(urlsplit(address).port), *context.args)


@commands.command(context_settings=_PASS_ON)
def worker(context: typer.Context) -> None:
    """Join BUNRUI_DASK_ADDRESS. Other options go to `dask worker`."""
    address, options = _address_and_options()
    # One fit at a time, which spreads over the machine's cores by itself.
    own = ["--nthreads", "1", "--memory-limit", "0.9", "--preload", "bunrui.fitting.dask_executor"]
    _become("worker", address, *options, *own, *context.args)


def _address_and_options() -> tuple[str, list[str]]:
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


def _become(*arguments: str) -> None:
    with needs_extra("dask", "This command"):
        import_module("distributed")
    os.execv(sys.executable, [sys.executable, "-m", "dask", *arguments])
