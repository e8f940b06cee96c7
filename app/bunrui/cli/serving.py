from contextlib import nullcontext, suppress
from functools import partial
from typing import Annotated, Any

import typer

from bunrui import defaults
from bunrui.cli.options import DataDir, setting, settings_from

commands = typer.Typer()


@commands.command(rich_help_panel="Operate")
def serve(
    host: Annotated[
        str | None, setting(defaults.HOST, "Beyond loopback, needs an API key.")
    ] = None,
    port: Annotated[int | None, setting(defaults.PORT, "The port to listen on.")] = None,
    workers: Annotated[int | None, setting(defaults.WORKERS, "How many API processes.")] = None,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="First train a model `iris`.")] = False,
) -> None:
    """Start the service. Each option is also an environment variable, BUNRUI_<NAME>."""
    settings = settings_from(
        host=host, port=port, workers=workers, data_dir=data_dir, demo=demo or None
    )

    import uvicorn

    from bunrui.api.connections import ImpatientProtocol
    from bunrui.bootstrap import prepare
    from bunrui.services.logs import log_as_json
    from bunrui.services.monitoring.hub import adding_up_workers

    log_as_json()
    _allow_many_connections()
    prepare(settings)
    protocol: Any = partial(ImpatientProtocol, stall_seconds=settings.stall_seconds)
    with adding_up_workers() if settings.workers > 1 else nullcontext():
        uvicorn.run(
            "bunrui.bootstrap:build_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http=protocol,
            access_log=False,
            log_config=None,
            server_header=False,
            proxy_headers=False,
            # Past a proxy's 60, or it could reuse a connection as we close it.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=max(settings.drain_seconds + 2, 20),
            timeout_worker_healthcheck=60,
        )


def _allow_many_connections() -> None:
    """The usual soft limit of 1,024 open files is there for select(), which we do not call."""
    import resource

    with suppress(ValueError):  # macOS names a hard limit that it does not allow
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@commands.command("compile", rich_help_panel="Operate")
def compile_loops() -> None:
    """Compile every loop now, so that no training waits for one or goes without it."""
    from bunrui.fitting.warm_up import load_compiled_code

    load_compiled_code()
