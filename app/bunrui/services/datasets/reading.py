"""A stored data set's parts as one table."""

from typing import Any

from bunrui.data.joined_table import joined
from bunrui.data.json_table import json_table
from bunrui.data.sources import digest
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.registry.files import FileStore, MissingFileError
from bunrui.schemas.datasets import DatasetPart, Manifest
from bunrui.schemas.rows import ReadOptions
from bunrui.schemas.training import GivenRows


def stored_table(files: FileStore, manifest: Manifest) -> Table:
    tables = [_part_table(files, manifest.parts[0], manifest.options, None)]
    tables += [_part_table(files, part, {}, tables[0]) for part in manifest.parts[1:]]
    return joined(tables)


def _part_table(
    files: FileStore, part: DatasetPart, options: dict[str, Any], first: Table | None
) -> Table:
    from bunrui.data.readers import Expected, read_file

    try:
        content = files.content(part.key) if part.is_file else files.read(part.key)
    except MissingFileError:
        raise InputError(
            "The data set was deleted before it was read.", code="dataset_not_found"
        ) from None
    decimal = part.options.get("decimal")
    if not part.is_file:
        given = GivenRows.model_validate_json(content)  # type: ignore[arg-type]
        return json_table(given.rows or [], given.columns).with_decimal(decimal)
    expected = Expected([target] if isinstance(target := options.get("target"), str) else [])
    if first is not None:
        index = None if first.own_labels() is None else first.first_index
        expected = Expected(
            first.names, True, first.header is not None, index, first.width, first.reading
        )
    return read_file(content, ReadOptions(**part.options), expected).with_decimal(decimal)


def manifest_digest(manifest: Manifest) -> str:
    digests = [part.sha256 for part in manifest.parts]
    return digests[0] if len(digests) == 1 else digest("".join(digests).encode())
