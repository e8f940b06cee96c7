"""train, predict and evaluate."""

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from bunrui.cli.connection import (
    Fields,
    InputFile,
    Url,
    assignments,
    call,
    content_of,
    nested_values,
)
from bunrui.cli.options import AsJson, DataDir
from bunrui.cli.output import plain, print_json, print_table, warn, writing
from bunrui.cli.scoring import score_file
from bunrui.errors import InputError, count
from bunrui.frames.files import format_of, replacing
from bunrui.schemas.jobs import JobInfo
from bunrui.schemas.models import Metrics
from bunrui.schemas.releases import Promotion
from bunrui.schemas.training import Promote

if TYPE_CHECKING:
    from bunrui.client import AsyncClient

commands = typer.Typer()
Version: TypeAlias = Annotated[
    str | None, typer.Option(help="A number or an alias; by default the serving one.")
]
IdColumn: TypeAlias = Annotated[
    str | None, typer.Option(help="The column of ids, under which answers are kept.")
]
Target: TypeAlias = Annotated[
    str | None, typer.Option("--target", "-t", help="The column of labels.")
]


@commands.command(rich_help_panel="Use")
def train(
    file: InputFile,
    name: Annotated[str | None, typer.Option("--name", "-n", help="By default the file's.")] = None,
    target: Target = None,
    algorithm: Annotated[str | None, typer.Option("--algorithm", "-a", show_default="auto")] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(
            "--param", "-p", metavar="NAME=VALUE", help="Such as C=10 or kernel.gamma=0.1."
        ),
    ] = None,
    budget: Annotated[
        float | None, typer.Option(help="Seconds for auto.", show_default="30")
    ] = None,
    promote: Annotated[
        Promote | None, typer.Option(help="Whether it takes the production alias.")
    ] = None,
    fields: Fields = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Train and validate a new version. Ctrl-C cancels it."""
    if name is None and file == Path("-"):
        raise InputError("Give the model a --name.")
    request: dict[str, Any] = {
        "name": name or file.name.partition(".")[0],
        "data": content_of(file),
        "target": target,
        "algorithm": algorithm,
        "params": nested_values(param) or None,
        "budget": budget,
        "promote": promote,
    } | assignments(fields)

    async def run(client: "AsyncClient") -> JobInfo:
        job = await client.submit(**request)
        try:
            return await client.wait(job)
        except asyncio.CancelledError:
            await client.cancel(job.id)
            raise

    job = call(url, data_dir, run, "train")
    if as_json or (model := job.model) is None:
        return print_json(job)
    rows = count(model.rows, "row")
    typer.echo(f"{plain(model.name)} version {model.version}: {model.algorithm} on {rows}")
    if model.metrics is not None:
        _print_metrics(model.metrics)
    if job.promotion is not None:
        print_promotion(job.promotion, model.version)
    return warn(
        [
            *(f"Left out {column.name}: {column.reason}." for column in model.dropped),
            *model.warnings,
        ]
    )


@commands.command(rich_help_panel="Use")
def predict(
    model: str,
    file: InputFile,
    version: Version = None,
    include: Annotated[
        list[str] | None,
        typer.Option("--include", "-i", help="Such as probabilities; may be repeated."),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="An input column to carry through.")
    ] = None,
    id_column: IdColumn = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write CSV here, or .parquet or .arrow.")
    ] = None,
    fields: Fields = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Label a file's rows: as a table on a terminal, and otherwise as CSV."""
    request: dict[str, Any] = {
        "version": version,
        "include": include or (),
        "keep": keep,
        "id_column": id_column,
    } | assignments(fields)
    if not as_json and (output is not None or not sys.stdout.isatty()):
        return warn(score_file(url, data_dir, file, output, request | {"model": model}).warnings)
    content = content_of(file)
    result = call(url, data_dir, lambda client: client.predict(model, content, **request))
    answer = result.model_dump(exclude_unset=True)
    if as_json and output is None:
        return print_json(answer)

    from bunrui.model.answer_files import AnswerFile, columns_of

    if output is not None:
        with (
            writing(output),
            replacing(output) as draft,
            AnswerFile(draft, format_of(output)) as into,
        ):
            into.write(answer)
        return print_json(answer)
    names, columns = zip(*columns_of(answer), strict=True)
    print_table(names, zip(*columns, strict=True))
    return warn(result.warnings)


@commands.command(rich_help_panel="Use")
def evaluate(
    model: str,
    file: InputFile,
    version: Version = None,
    target: Target = None,
    fields: Fields = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Score a version on labelled rows."""
    request: dict[str, Any] = {"version": version, "target": target} | assignments(fields)
    content = content_of(file)
    result = call(url, data_dir, lambda client: client.evaluate(model, content, **request))
    if as_json:
        return print_json(result)
    typer.echo(f"{plain(result.model)} version {result.version} on {count(result.rows, 'row')}")
    for metrics in filter(None, (result.metrics, result.seen_metrics)):
        _print_metrics(metrics)
    return warn(result.warnings)


def print_promotion(promotion: Promotion, version: int) -> None:
    """A version that serves without being promoted needs no remark."""
    if promotion.promoted or promotion.serving_version != version:
        verdict = "Promoted" if promotion.promoted else "Not promoted"
        typer.echo(f"{verdict}. {plain(promotion.reason)}")
    warn(promotion.warnings)


def _print_metrics(metrics: Metrics) -> None:
    low, high = metrics.accuracy_interval
    typer.echo(
        f"\nAccuracy {metrics.accuracy:.1%} ({low:.1%} to {high:.1%}; {metrics.method}), "
        f"against {metrics.baseline_accuracy:.1%} for the largest class\n"
    )
    rows = (
        [str(c.label), c.rows, *(f"{x:.3f}" for x in (c.precision, c.recall, c.f1))]
        for c in metrics.per_class
    )
    print_table(["class", "rows", "precision", "recall", "F1"], rows)
