"""outcomes and performance."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bunrui.cli.connection import Fields, InputFile, Url, assignments, call, content_of
from bunrui.cli.learning import IdColumn, Target
from bunrui.cli.options import AsJson, DataDir
from bunrui.cli.output import plain, print_json, print_table, warn, write_file
from bunrui.errors import count, quote_all
from bunrui.schemas.models import Metrics
from bunrui.schemas.outcomes import PeriodLength, VersionPerformance

commands = typer.Typer()


@commands.command(rich_help_panel="Use")
def outcomes(
    model: str,
    file: InputFile,
    id_column: IdColumn = None,
    target: Target = None,
    fields: Fields = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Report what really happened, from a file of ids and labels."""
    request: dict[str, Any] = {"id_column": id_column, "target": target} | assignments(fields)
    content = content_of(file)
    receipt = call(url, data_dir, lambda client: client.outcomes(model, content, **request))
    if as_json:
        return print_json(receipt)
    typer.echo(f"Matched {count(receipt.matched, 'outcome')}; corrected {receipt.corrected:,}.")
    if receipt.unmatched:
        ids = quote_all(receipt.unmatched_ids)
        typer.echo(plain(f"No kept answer for {count(receipt.unmatched, 'id')}: {ids}."))
    return warn(receipt.warnings)


@commands.command(rich_help_panel="Use")
def performance(
    model: str,
    version: Annotated[
        str | None, typer.Option(help="A number or an alias. By default all with kept answers.")
    ] = None,
    days: Annotated[int | None, typer.Option(help="Only the last so many.")] = None,
    period: Annotated[PeriodLength | None, typer.Option(help="Also list each period.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw it in this SVG or PNG file.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Show each version's live metrics, beside what validation promised."""
    query: dict[str, Any] = {"version": version, "days": days, "period": period or "day"}
    found = call(url, data_dir, lambda client: client.performance(model, **query))
    if plot is not None:
        query["format"] = "png" if plot.suffix.lower() == ".png" else "svg"
        write_file(plot, call(url, data_dir, lambda c: c.performance_plot(model, **query)))
    if as_json:
        return print_json(found)
    if not found.versions:
        typer.echo("No answer has been kept; send ids with a prediction.")
    for own in found.versions:
        _print_version(own, by_period=period is not None)
    return None


def _print_version(own: VersionPerformance, by_period: bool) -> None:
    aliases = f" ({', '.join(own.aliases)})" if own.aliases else ""
    typer.echo(plain(f"Version {own.version}{aliases}, {count(own.answers, 'kept answer')}"))
    typer.echo(plain(own.verdict))
    lines = [("promised", own.promised), ("live", own.metrics)]
    for trial in own.trials:
        lines.append((f"in trial with {trial.against}", trial.metrics))
        lines.append((f"version {trial.against}, same rows", trial.against_metrics))
    lines += [(str(period.start), period.metrics) for period in own.periods if by_period]
    print_table(
        ["", "rows", "accuracy", "95% interval", "F1", "ROC AUC", "log loss", "cost"],
        ([title, *_figures(metrics)] for title, metrics in lines if metrics),
    )
    warn(own.warnings)
    typer.echo()


def _figures(of: Metrics) -> list[object]:
    interval = "{:.1%} to {:.1%}".format(*of.accuracy_interval)
    return [f"{of.rows:,}", f"{of.accuracy:.1%}", interval, of.f1, of.roc_auc, of.log_loss, of.cost]
