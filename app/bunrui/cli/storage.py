from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bunrui.cli.options import DataDir, settings_from, storage_at
from bunrui.errors import InputError, StorageError, count, quote_all

if TYPE_CHECKING:
    from bunrui.registry.copying import Copied

commands = typer.Typer()


@commands.command(rich_help_panel="Operate")
def backup(directory: Path, data_dir: DataDir = None) -> None:
    """Copy everything into a new directory. The server may keep running."""
    from bunrui.registry.copying import back_up

    _report("Backed up", back_up(storage_at(data_dir), directory.resolve()))


@commands.command(rich_help_panel="Operate")
def restore(
    directory: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Lose what is there now.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Bring a backup back. The server may keep running."""
    from bunrui.registry import copying

    _report("Restored", copying.restore(directory, storage_at(data_dir, may_be_new=True), replace))


@commands.command(rich_help_panel="Operate")
def migrate(data_dir: DataDir = None) -> None:
    """Copy the data directory to BUNRUI_DATABASE_URL and BUNRUI_STORAGE_URL."""
    from bunrui.registry import copying

    settings = settings_from(data_dir=data_dir)
    if not (settings.database_url or settings.storage_url):
        raise InputError("Set BUNRUI_DATABASE_URL, BUNRUI_STORAGE_URL or both to say where to.")
    _report("Copied", copying.restore(settings.directory, storage_at(data_dir), False, "migrate"))


@commands.command(rich_help_panel="Operate")
def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Delete what has expired, and files over an hour old that nothing refers to, as servers do."""
    from bunrui.registry.answers import AnswerStore
    from bunrui.registry.orphans import sweep
    from bunrui.registry.retention import Retention
    from bunrui.services.serving.judging import VersionJudge

    storage = storage_at(data_dir)
    for path in sweep(storage, dry_run=dry_run):
        typer.echo(path)
    if not dry_run:
        settings = settings_from()
        AnswerStore(storage.database, VersionJudge).expire(settings.keep_answers_days)
        Retention(storage.database, settings.keep_jobs_days, settings.keep_audit_days).prune()


def _report(verb: str, copied: "Copied") -> None:
    models, versions = count(copied.models, "model"), count(copied.versions, "version")
    typer.echo(f"{verb} {models} with {versions}, and {count(copied.datasets, 'data set')}.")
    if copied.damaged:
        raise StorageError(f"These files were missing or damaged: {quote_all(copied.damaged)}.")
