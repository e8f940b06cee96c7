"""models, promote, rollback, export and import."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import typer

from bunrui.cli.connection import Url, call
from bunrui.cli.learning import Version, print_promotion
from bunrui.cli.options import AsJson, DataDir
from bunrui.cli.output import plain, print_json, print_table, warn, write_file
from bunrui.errors import ConflictError
from bunrui.schemas.interchange import SUFFIXES, ExportFormat, OnnxDtype
from bunrui.schemas.releases import AliasInfo

commands = typer.Typer()
Force: TypeAlias = Annotated[bool, typer.Option("--force", help="Even if the columns differ.")]


@commands.command(rich_help_panel="Use")
def models(
    name: Annotated[str | None, typer.Argument(help="List this model's versions.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's versions."""
    if name is None:
        found = call(url, data_dir, lambda client: client.models())
        if as_json:
            return print_json(found)
        return print_table(
            ["name", "serving", "versions", "aliases", "created"],
            (
                [
                    m.name,
                    m.serving_version,
                    m.version_count,
                    ", ".join(f"{a}={v}" for a, v in m.aliases.items()),
                    m.created_at,
                ]
                for m in found
            ),
        )
    versions = call(url, data_dir, lambda client: client.versions(name))
    if as_json:
        return print_json(versions)
    return print_table(
        ["version", "algorithm", "rows", "accuracy", "aliases", "created"],
        (
            [
                v.version,
                v.algorithm,
                v.rows,
                v.metrics and f"{v.metrics.accuracy:.1%}",
                ", ".join(v.aliases),
                v.created_at,
            ]
            for v in versions
        ),
    )


@commands.command(rich_help_panel="Use")
def promote(
    model: str,
    version: int,
    alias: str = "production",
    force: Force = False,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Point an alias at a version."""
    _print_alias(
        call(url, data_dir, lambda c: c.promote(model, version, alias=alias, force=force)), as_json
    )


@commands.command(rich_help_panel="Use")
def rollback(
    model: str,
    alias: str = "production",
    force: Force = False,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Move an alias back to the version before."""
    _print_alias(
        call(url, data_dir, lambda c: c.rollback(model, alias=alias, force=force)), as_json
    )


def _print_alias(info: AliasInfo, as_json: bool) -> None:
    if as_json:
        print_json(info)
    else:
        typer.echo(plain(f"{info.name}: {info.alias} is now version {info.version}"))
        warn(info.warnings)


@commands.command(rich_help_panel="Use")
def export(
    model: str,
    version: Version = None,
    kind: Annotated[ExportFormat, typer.Option("--format", "-f")] = "bundle",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default named after the model.")
    ] = None,
    training_rows: Annotated[
        bool, typer.Option(help="Keep a bundle's sample of them, for novelty and plots.")
    ] = False,
    dtype: Annotated[
        OnnxDtype | None, typer.Option(help="Of an ONNX graph's numbers; float64 by default.")
    ] = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Save a version as a bundle, as ONNX or for LIBSVM."""
    path = output or Path(Path(f"{model}.{SUFFIXES[kind]}").name)
    if output is None and path.exists():
        raise ConflictError(f"{path} is already there; name the file with --output to replace it.")
    write_file(
        path,
        call(
            url,
            data_dir,
            lambda client: client.export(
                model, version, format=kind, training_rows=training_rows, dtype=dtype
            ),
        ),
    )
    if as_json:
        print_json({"file": path})
    else:
        typer.echo(plain(path))


@commands.command("import", rich_help_panel="Use")
def import_model(
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            dir_okay=False,
            help="A bundle, a skops file, or a LIBSVM model and any range file.",
        ),
    ],
    name: Annotated[str | None, typer.Option("--name", "-n", help="By default the file's.")] = None,
    features: Annotated[
        int | None, typer.Option(help="A LIBSVM model's, if its file shows too few.")
    ] = None,
    promote: Annotated[
        Literal["never", "always"] | None,
        typer.Option(help="Whether it takes the production alias."),
    ] = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add a version that was trained elsewhere."""
    model = name or files[0].name.partition(".")[0]
    info = call(
        url,
        data_dir,
        lambda client: client.import_model(model, *files, features=features, promote=promote),
        "add",
    )
    if as_json:
        return print_json(info)
    typer.echo(f"{plain(info.name)} version {info.version}: {plain(info.algorithm)}")
    print_promotion(info.promotion, info.version)
    return warn(info.warnings)
