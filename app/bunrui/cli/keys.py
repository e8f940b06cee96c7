from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from bunrui.cli.options import AsJson, DataDir, storage_at
from bunrui.cli.output import print_json, print_table
from bunrui.schemas.access import Scope
from bunrui.schemas.fields import NewName, canonical_name
from bunrui.schemas.findings import invalid

commands = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@commands.command()
def create(
    name: str,
    scope: Annotated[Scope, typer.Option(help="Each includes those before it.")] = "predict",
    data_dir: DataDir = None,
) -> None:
    """Print a new key, once. From then on, the server answers only to keys."""
    from bunrui.registry.keys import Keys

    try:
        name = TypeAdapter(NewName).validate_python(name)
    except ValidationError as error:
        raise invalid(error.errors(), within="name") from None
    typer.echo(Keys(storage_at(data_dir, may_be_new=True)).create(name, scope))


@commands.command("list")
def list_keys(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """The keys, without their secrets."""
    from bunrui.registry.keys import Keys

    keys = Keys(storage_at(data_dir)).list()
    if as_json:
        print_json(keys)
    else:
        columns = ["name", "scope", "starts with", "created", "revoked"]
        print_table(columns, (vars(key).values() for key in keys))


@commands.command()
def revoke(name: str, data_dir: DataDir = None) -> None:
    """This host refuses the key at once, and other hosts within a second."""
    from bunrui.registry.keys import Keys

    Keys(storage_at(data_dir)).revoke(canonical_name(name))
