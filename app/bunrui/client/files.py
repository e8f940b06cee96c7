"""Scoring from file to file."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bunrui.client.exchange import Steps
from bunrui.client.payloads import Data, body, form_texts
from bunrui.client.requests import Requests
from bunrui.frames.files import MEDIA_TYPES, Output, ScoredFile, format_of, replacing
from bunrui.frames.plain import plain
from bunrui.schemas.prediction import Extra


class FileOperations(Requests):
    def predict_file(
        self,
        /,
        model: str,
        data: Data,
        output: Output,
        *,
        version: int | str | None = None,
        include: Sequence[Extra] = (),
        **fields: Any,
    ) -> Steps[ScoredFile]:
        """Writes the answer to `output`, as CSV unless its suffix means Parquet or Arrow."""
        fields |= {"model": model, "version": version, "include": include}
        with ExitStack() as stack:
            if isinstance(data, str | os.PathLike) and (path := Path(data).expanduser()).is_file():
                texts = form_texts({name: plain(value) for name, value in fields.items()})
                file = stack.enter_context(path.open("rb"))
                request: dict[str, Any] = {"data": texts, "files": {"file": ("data", file)}}
            else:
                request = body(data, **fields)
            accept = {"Accept": MEDIA_TYPES[format_of(output)]}
            request["headers"] = request.get("headers", {}) | accept
            into = stack.enter_context(replacing(output))
            about = (yield from self._send("POST", "/predict", True, into=into, **request)).headers
            rows, warnings = int(about["Bunrui-Rows"]), json.loads(about["Bunrui-Warnings"])
            return ScoredFile(model, int(about["Bunrui-Version"]), rows, warnings)
