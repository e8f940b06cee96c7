"""Every command, under one application."""

import typer

from bunrui.cli import dask_nodes, keys, learning, models, outcomes, serving, storage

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
