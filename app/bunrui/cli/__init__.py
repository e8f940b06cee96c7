"""The `bunrui` command. Heavy imports wait until a command needs them."""

import atexit
import gc
import sys

_LONG_RUNNING = (["serve"], ["dask"])
_PARTIAL_COLLECTIONS_TO_A_FULL_ONE = 1000


def main() -> None:
    """Exits with 2 if the command has to change, and with 1 if something failed."""
    if sys.argv[1:2] not in _LONG_RUNNING:
        _skip_needless_work()

    import typer

    from bunrui.cli.commands import app
    from bunrui.cli.output import plain
    from bunrui.errors import BunruiError, ConflictError, InputError, NotFoundError

    try:
        app(prog_name="bunrui")
    except BunruiError as error:
        typer.echo(f"Error: {plain(error.detail)}", err=True)
        sys.exit(2 if isinstance(error, InputError | NotFoundError | ConflictError) else 1)


def _skip_needless_work() -> None:
    """A short command is mostly imports, which make many objects and little garbage."""
    gc.set_threshold(*gc.get_threshold()[:2], _PARTIAL_COLLECTIONS_TO_A_FULL_ONE)
    atexit.register(gc.freeze)
    # httpx's own command loads Click, Rich and Pygments, and httpx does without it.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
