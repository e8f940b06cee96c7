"""Reads a skops file into inert values. No class that it names is imported or built."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bunrui.interchange.archives import Archive
from bunrui.numerics.arrays import Array, require_dense_size

SCHEMA = "schema.json"


@dataclass(frozen=True)
class Saved:
    """An object as it was saved. Its state is read only when asked for."""

    module: str
    kind: str
    _node: dict[str, Any]
    _archive: Archive

    def is_a(self, *kinds: str) -> bool:
        return self.kind in kinds and self.module.startswith("sklearn.")

    def __getitem__(self, field: str | int) -> Any:
        return _value(self._node["content"]["content"][field], self._archive)

    def get(self, field: str, default: Any = None) -> Any:
        return self[field] if field in self._node["content"]["content"] else default


def read_skops(archive: Archive) -> Any:
    return _value(json.loads(archive.read(SCHEMA)), archive)


def _value(node: dict[str, Any], archive: Archive) -> Any:
    content: Any = node.get("content")
    match node["__loader__"], node.get("type"):
        case "JsonNode", _:
            return json.loads(content)
        case "ListNode" | "TupleNode", _:
            return [_value(part, archive) for part in content]
        case "DictNode", _:
            return {key: _value(part, archive) for key, part in content.items()}
        case "SliceNode", _:
            return slice(content["start"], content["stop"], content["step"])
        case "NdArrayNode", "json":
            return [_value(part, archive) for part in content]
        case "NdArrayNode", _:
            array = archive.array(node["file"])
            return array.item() if array.ndim == 0 else array
        case "SparseMatrixNode", _:
            return _dense(Archive(archive.read(node["file"])))
    return Saved(node["__module__"], node["__class__"], node, archive)


def _dense(parts: Archive) -> Array:
    data, indices, indptr, shape, layout = (
        parts.array(f"{name}.npy") for name in ("data", "indices", "indptr", "shape", "format")
    )
    require_dense_size(*shape.tolist())
    by_column = layout.item() in (b"csc", "csc")
    matrix = (sparse.csc_array if by_column else sparse.csr_array)(
        (data, indices, indptr), tuple(shape)
    )
    matrix.check_format(full_check=True)
    return np.asarray(matrix.toarray(), float)
