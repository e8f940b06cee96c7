"""Tables for people, JSON for scripts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import typer
from pydantic_core import to_json

from bunrui.errors import StorageError


def print_json(value: object) -> None:
    typer.echo(to_json(value))


def plain(value: object) -> str:
    """Users' text must not drive the terminal."""
    if isinstance(value, datetime):
        return value.astimezone().strftime("%Y-%m-%d %H:%M")
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return "".join(c if c.isprintable() or c == "\u3000" else repr(c)[1:-1] for c in text)


def print_table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name in columns:
        table.add_column(Text(plain(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=10_000)).print(table)


def warn(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        typer.echo(f"Warning: {plain(sentence)}", err=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}.") from error


def write_file(path: Path, content: bytes) -> None:
    with writing(path):
        path.write_bytes(content)
