"""A file to a file of answers, with neither held in memory."""

import asyncio
import codecs
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import typer

from bunrui.cli.connection import call, local_settings
from bunrui.cli.output import writing
from bunrui.errors import BunruiError, InputError, writing_in
from bunrui.frames.files import ScoredFile, format_of, replacing

if TYPE_CHECKING:
    from bunrui.settings import Settings


def score_file(
    url: str | None, data_dir: Path | None, file: Path, output: Path | None, fields: dict[str, Any]
) -> ScoredFile:
    """With no `output`, the answer goes to standard output as CSV once it is complete."""
    settings = local_settings(url, data_dir, "use")
    with _on_disk(file) as source, _or_printed(output) as target, writing(target):
        if settings is not None:
            return _score_here(settings, source, target, fields)
        return call(
            url, data_dir, lambda client: client.predict_file(**fields, data=source, output=target)
        )


def _score_here(
    settings: "Settings", file: Path, output: Path, fields: dict[str, Any]
) -> ScoredFile:
    from bunrui.api.bodies import from_texts
    from bunrui.bootstrap import build_services
    from bunrui.client.payloads import form_texts
    from bunrui.model.answer_files import AnswerFile
    from bunrui.schemas.prediction import PredictRequest

    request = from_texts(form_texts(fields).items(), PredictRequest)
    services = build_services(settings)
    with (
        services.running(trains=False),
        replacing(output) as draft,
        AnswerFile(draft, format_of(output)) as into,
    ):
        try:
            return asyncio.run(services.predictions.tabulate(request, file, True, into))
        except BunruiError as error:
            if error.code == "no_serving_version":
                raise InputError(error.detail, code=error.code) from error
            raise


@contextmanager
def _on_disk(file: Path) -> Iterator[Path]:
    """A table is read more than once, which a pipe does not allow."""
    if file != Path("-") and file.is_file():
        yield file
        return
    with tempfile.NamedTemporaryFile() as copy:
        source: IO[bytes] = (
            typer.get_binary_stream("stdin") if file == Path("-") else file.open("rb")
        )
        with source, writing_in("temporary directory"):
            shutil.copyfileobj(source, copy)
            copy.flush()
        yield Path(copy.name)


@contextmanager
def _or_printed(output: Path | None) -> Iterator[Path]:
    if output is not None:
        yield output
        return
    with tempfile.TemporaryDirectory() as directory:
        yield (path := Path(directory, "answer.csv"))
        with path.open("rb") as answer:
            if answer.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                answer.seek(0)
            shutil.copyfileobj(answer, printed := typer.get_binary_stream("stdout"))
            printed.flush()
