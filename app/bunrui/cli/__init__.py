"""The `bunrui` command. Heavy imports wait until a command needs them."""

import sys

import typer

from bunrui.cli import dask_nodes, keys, learning, models, outcomes, serving, storage
from bunrui.cli.output import plain
from bunrui.errors import BunruiError, ConflictError, InputError, NotFoundError

app = typer.Typer(
    help="POST a table, get a validated, versioned classifier, and serve it from the same port.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(learning.commands)
app.add_typer(outcomes.commands)
app.add_typer(models.commands)
app.add_typer(serving.commands)
app.add_typer(storage.commands)
app.add_typer(keys.commands, name="keys", rich_help_panel="Operate")
app.add_typer(dask_nodes.commands, name="dask", rich_help_panel="Operate")


def main() -> None:
    """Exits with 2 if the command has to change, and with 1 if something failed."""
    try:
        app(prog_name="bunrui")
    except BunruiError as error:
        typer.echo(f"Error: {plain(error.detail)}", err=True)
        sys.exit(2 if isinstance(error, InputError | NotFoundError | ConflictError) else 1)
