"""LIBSVM's model file, with svm-scale's range file if there is one."""

import json
import re

import numpy as np
from scipy import sparse

from bunrui.data.labels import MAX_CLASSES
from bunrui.data.limits import MAX_COLUMNS
from bunrui.errors import InputError
from bunrui.interchange.archives import Archive
from bunrui.interchange.imported import Columns, LibsvmArrays, svm_kernel, unsupported
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array, require_dense_size
from bunrui.schemas.models import TrainingReport

_SIGNS = {
    "model": re.compile(rb"(\xef\xbb\xbf)?\s*svm_type\s"),
    "range": re.compile(rb"(\xef\xbb\xbf)?\s*[xy]\s*\n"),
    "classes": re.compile(rb"\["),
}
_MOST_DENSE_FEATURES = 1000
_IGNORED = 1e300
"""A spread that makes a feature vanish, as svm-scale does with those it has no range for."""


def files_in(upload: Archive | bytes) -> dict[str, str]:
    """Told by their content. Empty if there is no model."""
    if isinstance(upload, bytes):
        return {"model": upload.decode("utf-8-sig")} if _SIGNS["model"].match(upload) else {}
    files: dict[str, str] = {}
    for name in upload.names[:100]:
        for role, sign in _SIGNS.items():
            if sign.match(upload.read(name, 100)):
                if role in files:
                    raise InputError(f"The upload has more than one LIBSVM {role} file.")
                files[role] = upload.read(name).decode("utf-8-sig")
    if "model" in files and len(upload.names) == 2 and len(files) == 1:
        raise InputError("The file beside the LIBSVM model is not a range file from svm-scale -s.")
    return files if "model" in files else {}


def read_libsvm(files: dict[str, str], features: int | None) -> tuple[Model, TrainingReport]:
    lines = [line.split() for line in files["model"].splitlines() if line.strip()]
    if ["SV"] not in lines:
        raise ValueError("it has no support vectors")
    head = {line[0]: line[1:] for line in lines[: lines.index(["SV"])]}
    lines = lines[lines.index(["SV"]) + 1 :]
    if head["svm_type"] not in (["c_svc"], ["nu_svc"]):
        raise unsupported("A regression or one-class SVM")
    gamma, coef0, degree = (float(head.get(name, "0")[0]) for name in ("gamma", "coef0", "degree"))
    kernel = svm_kernel(head["kernel_type"][0], gamma, coef0, int(degree))
    labels = [int(label) for label in head["label"]]
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise ValueError(f"it needs 2 to {MAX_CLASSES:,} classes")
    if len(lines) != int(head["total_sv"][0]) or not files["model"].rstrip(" ").endswith(
        ("\n", "\r")
    ):
        raise ValueError("it is cut short, or total_sv is wrong")
    if "classes" in files:
        names = json.loads(files["classes"])
        labels = labels if sorted(labels) == names else [names[label] for label in labels]

    others = len(labels) - 1
    pairs = [pair.split(":") for line in lines for pair in line[others:]]
    index = np.array([at for at, _ in pairs], np.int64)
    row = np.repeat(np.arange(len(lines)), [len(line) - others for line in lines])
    ranges = _ranges(files["range"]) if "range" in files else None
    used = np.append(index, list(ranges or ())).astype(np.int64)
    first = int(used.min(initial=1))
    width = max(int(used.max(initial=1)) + 1 - first, features or 0)
    if first < 0 or width > MAX_COLUMNS:
        raise ValueError(f"its indices must be from 0 to {MAX_COLUMNS:,}")
    values = np.array([value for _, value in pairs], float)
    vectors = sparse.csr_array((values, (row, index - first)), shape=(len(lines), width))
    columns = _columns(width, first, ranges)
    if not columns.sparse:
        require_dense_size(*vectors.shape)
    arrays = LibsvmArrays(
        labels=labels,
        counts=np.array(head["nr_sv"], np.int64),
        vectors=vectors if columns.sparse else vectors.toarray(),
        coefficients=np.array([line[:others] for line in lines], float),
        rho=np.array(head["rho"], float),
        support=np.arange(len(lines)),
    )
    return arrays.converted(kernel).with_columns(columns, "libsvm")


def _ranges(text: str) -> dict[int, tuple[float, float]]:
    """Index → centre and spread."""
    lines = [line.split() for line in text.splitlines() if line.strip()]
    (lower, upper), *features = lines[lines.index(["x"]) + 1 :]
    ranges = {}
    for index, least, most in features:
        if spread := (float(most) - float(least)) / (float(upper) - float(lower)):
            ranges[int(index)] = float(least) - float(lower) * spread, spread
    return ranges


def _columns(width: int, first: int, ranges: dict[int, tuple[float, float]] | None) -> Columns:
    centres: Array = np.zeros(width)
    spreads = np.full(width, 1.0 if ranges is None else _IGNORED)
    for index, (centre, spread) in (ranges or {}).items():
        centres[index - first], spreads[index - first] = centre, spread
    return Columns(
        all_names=[f"x{first + at}" for at in range(width)],
        named=False,
        types=dict.fromkeys(range(width), "number"),
        fills=np.zeros(width),
        centres=centres,
        spreads=spreads,
        first_index=first,
        sparse=width > _MOST_DENSE_FEATURES and not centres.any(),
    )
