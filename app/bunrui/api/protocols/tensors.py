"""The Open Inference Protocol's tensors, as JSON and with its binary extension."""

import math
import struct
from itertools import chain
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from bunrui.calls import require_few
from bunrui.errors import InputError, count, quote
from bunrui.schemas.protocols import Datatype, Tensor

_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{
        f"{name}{bits}": np.dtype(f"<{kind}{bits // 8}")
        for name, kind, least in [("UINT", "u", 8), ("INT", "i", 8), ("FP", "f", 16)]
        for bits in (8, 16, 32, 64)
        if bits >= least
    },
}
_LENGTH = struct.Struct("<I")
_NUMBERS: set[type] = {int, float, type(None)}
_JSON_TYPES: dict[str, set[type]] = {"BYTES": {str, bool, *_NUMBERS}, "BOOL": {bool}}


def read_tensors(tensors: list[Tensor], binary: memoryview) -> list[NDArray[Any]]:
    """`binary` is what follows the JSON: each binary tensor's bytes, in order."""
    arrays = []
    for tensor in tensors:
        size = tensor.parameters and tensor.parameters.binary_data_size
        if (size is None) == (tensor.data is None):
            raise _bad(tensor, "needs either data or binary_data_size")
        if isinstance(size, int):
            if size > len(binary):
                raise _bad(tensor, f"needs {count(size, 'byte')}, and {len(binary):,} are left")
            flat, binary = _from_bytes(tensor, binary[:size]), binary[size:]
        else:
            flat = _from_json(tensor)
        if not len(flat):
            raise _bad(tensor, "is empty")
        if len(flat) != math.prod(tensor.shape):
            raise _bad(tensor, f"has {count(len(flat), 'element')}, but the shape {tensor.shape}")
        arrays.append(flat.reshape(tensor.shape or [1]))
    if len(binary):
        raise InputError(f"The body ends with {count(len(binary), 'byte')} that no input claims.")
    return arrays


def _bad(tensor: Tensor, complaint: str) -> InputError:
    return InputError(f"Input {quote(tensor.name)} {complaint}.", code="bad_tensor")


def _from_json(tensor: Tensor) -> NDArray[Any]:
    data = tensor.data or []
    for length in tensor.shape[1:]:
        if not (data and isinstance(data[0], list)):
            break
        if not all(isinstance(part, list) and len(part) == length for part in data):
            raise _bad(tensor, f"is not nested as its shape {tensor.shape} says")
        data = list(chain.from_iterable(data))
    types = set(map(type, data))
    allowed = _JSON_TYPES.get(tensor.datatype, _NUMBERS)
    if not types <= allowed:
        stray = next(cell for cell in data if type(cell) not in allowed)
        raise _bad(tensor, f"is {tensor.datatype}, but holds {quote(stray)}")
    if tensor.datatype in ("BYTES", "BOOL"):
        return np.array(data, object if tensor.datatype == "BYTES" else bool)
    try:
        return np.array(data, np.int64 if types == {int} and "INT" in tensor.datatype else float)
    except OverflowError:
        raise _bad(tensor, "holds a number that is too large") from None


def _from_bytes(tensor: Tensor, content: memoryview) -> NDArray[Any]:
    if tensor.datatype != "BYTES":
        if len(content) % (dtype := _DTYPES[tensor.datatype]).itemsize:
            raise _bad(tensor, f"has {len(content):,} bytes, which is not whole {tensor.datatype}s")
        return np.frombuffer(content, dtype)
    require_few(len(content))
    texts, at = [], 0
    try:
        while at < len(content):
            start = at + _LENGTH.size
            if (at := start + _LENGTH.unpack_from(content, at)[0]) > len(content):
                raise struct.error
            texts.append(str(content[start:at], "utf-8"))
    except struct.error:
        raise _bad(tensor, "ends in the middle of an element") from None
    except UnicodeDecodeError:
        raise _bad(tensor, f"is not UTF-8 at element {len(texts) + 1}") from None
    return np.array(texts, object)


def datatype_of(labels: list[Any]) -> Datatype:
    kinds = set(map(type, labels))
    if str in kinds:
        return "BYTES"
    return "BOOL" if bool in kinds else "FP64" if float in kinds else "INT64"


def write_tensor(
    name: str, datatype: Datatype, values: NDArray[Any], as_bytes: bool
) -> tuple[dict[str, Any], bytes]:
    """Its JSON, and its part of the binary tail."""
    tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": values.shape}
    if datatype == "BYTES":
        texts = values.ravel().tolist()
        if not as_bytes:
            return tensor | {"data": texts}, b""
        content = b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, texts))
    else:
        flat = np.ascontiguousarray(values.ravel(), _DTYPES[datatype])
        if not as_bytes:
            data = orjson.Fragment(orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY))
            return tensor | {"data": data}, b""
        content = flat.tobytes()
    return tensor | {"parameters": {"binary_data_size": len(content)}}, content
