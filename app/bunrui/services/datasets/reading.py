"""A stored data set's parts as one table."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bunrui.data.joined_table import Outline, joined
from bunrui.data.json_table import json_table
from bunrui.data.limits import already_accepted
from bunrui.data.sources import digest
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.registry.checksums import in_memory, verified
from bunrui.registry.files import FileStore, MissingFileError
from bunrui.schemas.datasets import DatasetPart, Manifest
from bunrui.schemas.rows import ReadOptions
from bunrui.schemas.training import GivenRows

if TYPE_CHECKING:
    from bunrui.data.readers import Expected

_log = logging.getLogger("bunrui")


def stored_table(files: FileStore, manifest: Manifest) -> Table:
    with already_accepted():
        parts = stored_parts(files, manifest)
    return joined(parts)


def stored_parts(files: FileStore, manifest: Manifest) -> list[Table]:
    from bunrui.data.readers import Expected

    (part, *others), target = manifest.parts, manifest.options.get("target")
    expected = Expected([target] if isinstance(target, str) else [])
    first = _table(_content(files, manifest.id, 0, part), part, expected)
    outline = Outline.of(first)
    later = (later_part(files, manifest.id, at, of, outline) for at, of in enumerate(others, 1))
    return [first, *later]


def later_part(
    files: FileStore, dataset_id: str | None, position: int, part: DatasetPart, first: Outline
) -> Table:
    from bunrui.data.readers import Expected

    index = first.first_index if first.has_labels else None
    expected = Expected(
        first.names, True, first.header is not None, index, len(first.names), first.reading
    )
    return _table(_content(files, dataset_id, position, part), part, expected)


def _content(
    files: FileStore, dataset_id: str | None, position: int, part: DatasetPart
) -> bytes | Path:
    what = f"Part {position + 1} of " + (f"data set {dataset_id}" if dataset_id else "the data set")
    remedy = "restore it from a backup, or upload the data set again"
    try:
        return verified(
            files, part.key, part.sha256, what=what, remedy=remedy, code="dataset_damaged"
        )
    except MissingFileError:
        detail = (
            f"{what} is gone: the data set was deleted before it was read, or its file "
            f"{part.key} is lost; {remedy}."
        )
        _log.warning(detail)
        raise InputError(detail, code="dataset_not_found") from None


def _table(content: bytes | Path, part: DatasetPart, expected: "Expected") -> Table:
    from bunrui.data.readers import read_file

    if part.is_file:
        table = read_file(content, ReadOptions(**part.options), expected)
    else:
        given = GivenRows.model_validate_json(in_memory(content))
        table = json_table(given.rows or [], given.columns)
    return table.with_decimal(part.options.get("decimal"))


def manifest_digest(manifest: Manifest) -> str:
    return joint_digest([part.sha256 for part in manifest.parts])


def joint_digest(digests: Sequence[str]) -> str:
    return digests[0] if len(digests) == 1 else digest("".join(digests).encode())
