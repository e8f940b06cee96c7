"""A JSON or multipart body becomes a validated request."""

import asyncio
import io
import zipfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from bunrui.api.body_stream import Limit, body_pieces, whole_body
from bunrui.api.problems import HttpError
from bunrui.api.security import header
from bunrui.errors import InputError, quote, shorten, writing_in
from bunrui.registry.files import Draft, FileStore
from bunrui.schemas.findings import invalid

Model = TypeVar("Model", bound=BaseModel)
Output = TypeVar("Output")
_INLINE_BYTES = 1 << 20


class Parsed(NamedTuple, Generic[Model]):
    request: Model
    source: bytes
    """The request as JSON."""
    upload: bytes | None


@dataclass(frozen=True)
class BodyReader:
    json_limit: Limit
    upload_limit: Limit

    async def json(self, request: Request, model: type[Model]) -> Parsed[Model]:
        kind = media_type(request)
        if kind not in (b"application/json", b""):
            raise HttpError(
                415,
                "unsupported_media_type",
                f"Content-Type {quote(kind.decode('latin-1'))} is not supported; send "
                "application/json, or multipart/form-data where a file is taken.",
            )
        source = await whole_body(request, self.json_limit)
        return Parsed(await sized(len(source), validated, model, source), source, None)

    async def json_or_form(self, request: Request, model: type[Model]) -> Parsed[Model]:
        if media_type(request) != b"multipart/form-data":
            return await self.json(request, model)
        return await self._form_in_memory(request, model, any_files=False)

    @asynccontextmanager
    async def storing(
        self, request: Request, model: type[Model], store: FileStore
    ) -> AsyncIterator[tuple[Model, bytes, Draft | None]]:
        """As `json_or_form`, but a file goes straight to a draft in the store, to be kept."""
        if media_type(request) != b"multipart/form-data":
            yield *(await self.json(request, model))[:2], None
            return
        with store.draft() as draft:
            parsed, source, has_file = await self._form(request, model, draft.file, False)
            yield parsed, source, draft if has_file else None

    async def files(self, request: Request, model: type[Model]) -> tuple[Model, bytes]:
        """A form with one file, or with several, which become one archive."""
        if media_type(request) != b"multipart/form-data":
            raise HttpError(415, "unsupported_media_type", "Send multipart/form-data with a file.")
        parsed = await self._form_in_memory(request, model, any_files=True)
        if parsed.upload is None:
            raise InputError("The form has no 'file'.", code="invalid_body")
        return parsed.request, parsed.upload

    async def _form_in_memory(
        self, request: Request, model: type[Model], any_files: bool
    ) -> Parsed[Model]:
        """A large file waits on disk until its end shows that it is within the limit."""
        with writing_in("temporary directory"), SpooledTemporaryFile(_INLINE_BYTES) as spool:
            parsed, source, has_file = await self._form(request, model, spool, any_files)
            size, _ = spool.seek(0, io.SEEK_END), spool.seek(0)
            return Parsed(parsed, source, await sized(size, spool.read) if has_file else None)

    async def _form(
        self, request: Request, model: type[Model], into: Any, any_files: bool
    ) -> tuple[Model, bytes, bool]:
        """Also says whether a file was written `into` the one given."""
        pieces = body_pieces(request, self.upload_limit)
        parser = _FormParser(
            request.headers,
            pieces,
            max_files=12,
            max_fields=100,
            max_part_size=self.json_limit.size,
        )
        parser.first_file, parser.text_limit = into, self.json_limit
        try:
            form = await parser.parse()
        except MultiPartException as error:
            raise InputError(
                f"The form cannot be read: {error.message}", code="invalid_body"
            ) from error
        files = [file for _, file in form.multi_items() if not isinstance(file, str)]
        try:
            source = await sized(parser.text_size, lambda: orjson.dumps(_fields(form, model)))
            parsed = await sized(len(source), validated, model, source)
            if len(files) > 1:
                await asyncio.to_thread(_zip_into_the_first, files, any_files)
            return parsed, source, bool(files)
        finally:
            for file in files[1:]:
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


async def sized(size: int, work: Callable[..., Output], *arguments: Any) -> Output:
    """Work on a body of `size` bytes: at once if that is small, and otherwise on a thread."""
    return work(*arguments) if size < _INLINE_BYTES else await asyncio.to_thread(work, *arguments)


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


def media_type(request: Request) -> bytes:
    return (header(request.scope, b"content-type") or b"").partition(b";")[0].strip().lower()


def validated(model: type[Model], source: bytes) -> Model:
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


def _fields(form: FormData, model: type[BaseModel]) -> dict[str, Any]:
    fields = {}
    for name in form:
        values = form.getlist(name)
        types = _json_types(model).get(name, {"string"})
        texts = [value for value in values if isinstance(value, str) and value]
        is_file = any(not isinstance(value, str) for value in values)
        if len(values) > 1 and "array" not in types and name != "file":
            raise InputError(f"The form has {quote(name)} more than once.", code="invalid_body")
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
