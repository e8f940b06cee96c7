"""A JSON or multipart body becomes a validated request."""

import tempfile
import zipfile
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cache
from io import BytesIO
from typing import Any, Generic, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, Headers, QueryParams, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from bunrui.api.body_stream import ARROW_TYPES, Limit, Sent, body_pieces, media_type
from bunrui.api.json_matrix import split_matrix
from bunrui.api.problems import HttpError
from bunrui.calls import require_few
from bunrui.data.shelf import Nameless
from bunrui.data.table import Table, Upload
from bunrui.errors import InputError, quote, shorten, writing_in
from bunrui.registry.files import Draft, FileStore
from bunrui.schemas.findings import invalid

Model = TypeVar("Model", bound=BaseModel)
_FORM = b"multipart/form-data"
_SMALL = Limit(1 << 18, "for this route")


class Parsed(NamedTuple, Generic[Model]):
    request: Model
    upload: bytes | None


def json(sent: Sent, model: type[Model]) -> Model:
    _require_json(media_type(sent))
    return validated(model, sent.whole())


async def small_json(request: Request, model: type[Model]) -> Model:
    """For a body that is never large, and so needs no lane."""
    _require_json(media_type(request))
    return validated(model, b"".join([piece async for piece in body_pieces(request, _SMALL)]))


def _require_json(kind: bytes) -> None:
    if kind not in (b"application/json", b""):
        raise HttpError(
            415,
            "unsupported_media_type",
            f"Content-Type {quote(kind.decode('latin-1'))} is not supported; send "
            "application/json, or multipart/form-data where a file is taken.",
        )


async def json_or_form(sent: Sent, model: type[Model]) -> Parsed[Model]:
    if media_type(sent) != _FORM:
        return Parsed(json(sent, model), None)
    return await _form_in_memory(sent, model, any_files=False)


async def to_score(sent: Sent, model: type[Model]) -> tuple[Model, Upload | Table | None]:
    """As `json_or_form`, but a large file stays on disk, and the body may be Arrow.

    Many rows of numbers come as a table, and not in the request.
    """
    if (kind := media_type(sent)) in ARROW_TYPES:
        query = QueryParams(sent.scope["query_string"]).multi_items()
        request = from_texts(query, model).model_copy(update={"format": "arrow"})
        return request, Nameless(sent.file) if sent.file else sent.content
    if kind != _FORM:
        _require_json(kind)
        if found := split_matrix(body := sent.whole()):
            with suppress(InputError):  # which must give its place in the whole body
                return validated(model, found[0]), found[1]
        return validated(model, body), None
    if sent.file is None:
        return await _form_in_memory(sent, model, any_files=False)
    with writing_in("temporary directory"), tempfile.TemporaryFile() as file:
        parsed, _, has_file = await _form(sent, model, file, False)
        return parsed, Nameless(file) if has_file else None


@asynccontextmanager
async def storing(
    sent: Sent, model: type[Model], store: FileStore
) -> AsyncIterator[tuple[Model, bytes, Draft | None]]:
    """Gives the request, the same as JSON, and any file as a draft in the store, to be kept."""
    if media_type(sent) != _FORM:
        _require_json(media_type(sent))
        yield validated(model, source := sent.whole()), source, None
        return
    with store.draft() as draft:
        parsed, source, has_file = await _form(sent, model, draft.file, False)
        yield parsed, source, draft if has_file else None


async def files(sent: Sent, model: type[Model]) -> tuple[Model, bytes]:
    """A form with one file, or with several, which become one archive."""
    if media_type(sent) != _FORM:
        raise HttpError(415, "unsupported_media_type", "Send multipart/form-data with a file.")
    request, upload = await _form_in_memory(sent, model, any_files=True)
    if upload is None:
        raise InputError("The form has no 'file'.", code="invalid_body")
    return request, upload


async def _form_in_memory(sent: Sent, model: type[Model], any_files: bool) -> Parsed[Model]:
    parsed, _, has_file = await _form(sent, model, upload := BytesIO(), any_files)
    return Parsed(parsed, upload.getvalue() if has_file else None)


async def _form(
    sent: Sent, model: type[Model], into: Any, any_files: bool
) -> tuple[Model, bytes, bool]:
    """Also says whether a file was written `into` the one given."""

    async def pieces() -> AsyncGenerator[bytes, None]:
        for piece in sent.pieces():
            yield piece

    parser = _FormParser(
        Headers(raw=sent.scope["headers"]),
        pieces(),
        max_files=12,
        max_fields=100,
        max_part_size=sent.json_limit.size,
    )
    parser.first_file, parser.text_limit = into, sent.json_limit
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InputError(
            f"The form cannot be read: {error.message}", code="invalid_body"
        ) from error
    uploads = [file for _, file in form.multi_items() if not isinstance(file, str)]
    try:
        parsed = validated(model, source := orjson.dumps(_fields(form, model)))
        if len(uploads) > 1:
            _zip_into_the_first(uploads, any_files)
        return parsed, source, bool(uploads)
    finally:
        for file in uploads[1:]:
            await file.close()


class _FormParser(MultiPartParser):
    first_file: Any
    text_limit: Limit
    text_size = 0

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        """A large file's labels or ids come as a field, so the fields may fill a JSON body."""
        if self._current_part.file is None:
            self.text_size += end - start
            self.text_limit.check(self.text_size)
        super().on_part_data(data, start, end)

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if (upload := self._current_part.file) is not None and self._current_files == 1:
            upload.file.close()
            upload.file = self.first_file


def _zip_into_the_first(files: list[UploadFile], any_files: bool) -> None:
    """The several files of the TU format become one archive."""
    if not any_files and not any(
        (file.filename or "").lower().endswith("_a.txt") for file in files
    ):
        raise InputError("The form has 'file' more than once.", code="invalid_body")
    contents, first = [file.file.read() for file in files], files[0].file
    first.truncate(first.seek(0))
    with zipfile.ZipFile(first, "w") as archive:
        for at, file in enumerate(files):
            archive.writestr(f"{at}/{(file.filename or '')[-200:]}", contents[at])


def from_texts(fields: Iterable[tuple[str, str]], model: type[Model]) -> Model:
    """A query's fields, which are spelt as a form's are."""
    return validated(model, orjson.dumps(_fields(FormData([*fields]), model, "query")))


def validated(model: type[Model], source: bytes) -> Model:
    require_few(len(source))
    try:
        return model.model_validate_json(source)
    except ValidationError as error:
        raise invalid(error.errors(include_input=False, include_url=False)) from None


@cache
def _json_types(model: type[BaseModel]) -> dict[str, set[str]]:
    """The JSON types that each field takes."""
    return {
        name: {option.get("type", "object") for option in schema.get("anyOf", [schema])} - {"null"}
        for name, schema in model.model_json_schema()["properties"].items()
    }


def _fields(form: FormData, model: type[BaseModel], place: str = "form") -> dict[str, Any]:
    fields = {}
    for name in form:
        values = form.getlist(name)
        types = _json_types(model).get(name, {"string"})
        texts = [value for value in values if isinstance(value, str) and value]
        is_file = any(not isinstance(value, str) for value in values)
        if len(values) > 1 and "array" not in types and name != "file":
            raise InputError(f"The {place} has {quote(name)} more than once.", code="invalid_body")
        if (is_file and name != "file") or (texts and name == "file"):
            raise InputError(
                "Attach the data as a file under the name 'file', as curl's -F file=@path does, "
                "and send every other field as text.",
                code="invalid_body",
            )
        if len(texts) > 1:
            fields[name] = texts
        elif texts:  # a form on a page sends the fields left blank too
            fields[name] = _value(name, texts[0], types)
    return fields


def _value(name: str, text: str, types: set[str]) -> Any:
    """A form sends only text. Objects and lists are JSON, and a lone item stands for its list."""
    if "array" in types and not text.lstrip().startswith("["):
        return [text]
    if name == "validation" and text.isdecimal():
        types = {"integer"}
    if name == "threshold" and text not in ("f1", "auto"):
        types = {"number", "object"}
    if "string" in types:
        return text
    with suppress(orjson.JSONDecodeError):
        value = orjson.loads(text.lower() if types == {"boolean"} else text)
        with suppress(orjson.JSONEncodeError):  # nested too deep
            return orjson.Fragment(orjson.dumps(value))
    expected = " or ".join(sorted(types))
    raise InputError(
        f"Invalid {shorten(name)}: {quote(text)} is not a JSON {expected}.", code="invalid_request"
    )
