"""The `bunrui` command. Heavy imports wait until a command needs them."""

import os
import socket
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from pydantic import ValidationError

from bunrui.errors import BunruiError
from bunrui.schemas.findings import invalid
from bunrui.settings import ENV_PREFIX, Settings

app = typer.Typer(
    help="POST a table, get a validated, versioned classifier, and serve it from the same port.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")


def _option(name: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(help=text, show_default=str(Settings.model_fields[name].default))


@app.command()
def serve(
    host: Annotated[str | None, _option("host", "Beyond loopback, needs BUNRUI_API_KEY.")] = None,
    port: Annotated[int | None, _option("port", "The port to listen on.")] = None,
    workers: Annotated[int | None, _option("workers", "How many API processes.")] = None,
    data_dir: Annotated[Path | None, _option("data_dir", "Where models are kept.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="First train a model `iris`.")] = False,
) -> None:
    """Start the service. Each option is also an environment variable, BUNRUI_<NAME>."""
    options = {"host": host, "port": port, "workers": workers, "data_dir": data_dir}
    # API workers are new processes, and the environment is how they get their settings.
    for name, value in (options | {"demo": demo or None}).items():
        if value is not None:
            os.environ[ENV_PREFIX + name.upper()] = str(value)
    # Serving and training spread over processes and threads of their own.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    try:
        settings = Settings()
    except ValidationError as error:
        _fail(invalid(error.errors(), within="settings").detail)

    counters = (
        settings.data_dir.expanduser().resolve()
        / "metrics"
        / f"{socket.gethostname()}-{settings.port}"
    )
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(counters)  # read when its library is imported

    import uvicorn

    from bunrui.bootstrap import prepare
    from bunrui.services.logs import log_as_json

    log_as_json()
    try:
        prepare(settings, counters)
    except BunruiError as error:
        _fail(error.detail)
    uvicorn.run(
        "bunrui.bootstrap:build_app",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        access_log=False,
        log_config=None,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=20,
        timeout_worker_healthcheck=60,
    )


@app.command("compile")
def compile_loops() -> None:
    """Compile the training loops now, so that the first start need not."""
    from bunrui.services.warm_up import load_compiled_code

    load_compiled_code()


def _fail(detail: str) -> NoReturn:
    typer.echo(f"Error: {detail}", err=True)
    raise typer.Exit(2)
