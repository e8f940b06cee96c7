"""Predictions whose rows come as a file or as Arrow, or are wanted as a table."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from bunrui.api.answers import answer_headers, json_response, wanted_format
from bunrui.api.body_stream import Sent, pieces_of
from bunrui.api.security import has_scope
from bunrui.data.table import Upload
from bunrui.errors import writing_in
from bunrui.frames.files import MEDIA_TYPES, AnswerFormat
from bunrui.model.answer_files import AnswerFile
from bunrui.schemas.prediction import PredictRequest
from bunrui.services.serving.prediction import Predictions

LARGEST_COPIED_ANSWER = 4 << 20


class FileAnswer(Response):
    """Its body is all of `file`, which it closes."""

    def __init__(self, file: IO[bytes], headers: Any, status_code: int = 200) -> None:
        super().__init__(None, status_code, headers)
        self.file = file
        self.headers["content-length"] = str(file.seek(0, os.SEEK_END))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.file:
            response = StreamingResponse(self._pieces(), self.status_code, self.headers)
            await response(scope, receive, send)

    async def _pieces(self) -> AsyncIterator[bytes]:
        for piece in pieces_of(self.file):
            yield piece
            await asyncio.sleep(0)


def answer_response(answer: dict[str, Any], sent: Sent) -> Response:
    """In the format that was asked for."""
    if (kind := wanted_format(sent)) is None:
        return json_response(answer)
    with AnswerFile(file := BytesIO(), kind) as into:
        into.write(answer)
    return Response(file.getvalue(), headers=_headers(answer, into.rows, kind))


async def file_response(
    predictions: Predictions, request: PredictRequest, upload: Upload, sent: Sent
) -> Response:
    """The answer is complete before any of it is sent, so that an error keeps its status."""
    shows_rows = has_scope(sent, "train")
    if (kind := wanted_format(sent)) is None:
        return json_response(await predictions.predict(request, upload, shows_rows))
    file = tempfile.SpooledTemporaryFile(LARGEST_COPIED_ANSWER)  # noqa: SIM115
    try:
        with writing_in("temporary directory"):
            with AnswerFile(file, kind) as into:
                scored = await predictions.tabulate(request, upload, shows_rows, into)
            file.flush()
    except BaseException:
        with suppress(OSError):  # it would try again the write that has just failed
            file.close()
        raise
    headers = _headers(scored._asdict(), scored.rows, kind)
    if file.tell() > LARGEST_COPIED_ANSWER:
        return FileAnswer(file, headers)
    with file:
        file.seek(0)
        return Response(file.read(), headers=headers)


def _headers(answer: dict[str, Any], rows: int, kind: AnswerFormat) -> dict[str, str]:
    media_type = MEDIA_TYPES[kind] + "; charset=utf-8" * (kind == "csv")
    return answer_headers(answer) | {"Bunrui-Rows": str(rows), "Content-Type": media_type}
