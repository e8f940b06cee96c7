"""The files that an answer can be written to."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal, NamedTuple, TypeAlias

AnswerFormat: TypeAlias = Literal["csv", "parquet", "arrow", "arrows"]
Output: TypeAlias = str | os.PathLike[str]

MEDIA_TYPES: dict[AnswerFormat, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.file",
    "arrows": "application/vnd.apache.arrow.stream",
}
_SUFFIXES: dict[str, AnswerFormat] = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".arrows": "arrows",
}


class ScoredFile(NamedTuple):
    """What there is to say of an answer, beside its rows."""

    model: str
    version: int
    rows: int
    warnings: list[str]


def format_of(output: Output) -> AnswerFormat:
    return _SUFFIXES.get(Path(output).suffix.lower(), "csv")


@contextmanager
def replacing(output: Output) -> Iterator[IO[bytes]]:
    """A draft that becomes `output` only if all goes well."""
    path = Path(output).expanduser()
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as target, tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            shutil.copyfileobj(file, target)
        return
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("x+b") as named:
            if path.exists():
                shutil.copymode(path, draft)
            yield named
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
