"""Tells an uploaded model's format, converts it, and tries it before it is stored."""

import re

import numpy as np
from pydantic import ValidationError
from scipy import sparse

from bunrui.data.categories import MISSING
from bunrui.data.schema import Cells
from bunrui.data.wording import BUCKETS
from bunrui.errors import BunruiError, InputError, shorten
from bunrui.interchange import bundle, libsvm_import, scikit_learn, skops_file
from bunrui.interchange.archives import Archive
from bunrui.kernels.items import Items
from bunrui.model.answers import answer_for
from bunrui.model.model import Model
from bunrui.predictors.shapes import require
from bunrui.schemas.findings import invalid
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.prediction import PredictRequest
from bunrui.schemas.rows import STRUCTURES

# Pickles of each protocol, and the compressions that joblib puts around them.
_PICKLE = re.compile(
    rb"\x80[\x02-\x05]|c[\w.]+\n|[(\]}][dlq]|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\]\0\0|\x04\"M"
)
_USE_SKOPS = "save a scikit-learn model with skops.io.dump(model, 'model.skops') instead."


def read_model(upload: bytes, features: int | None) -> tuple[Model, TrainingReport, str]:
    """Also gives the format's name."""
    source = "archive"
    try:
        archive = Archive(upload) if upload.startswith(b"PK") else None
        names = archive.names if archive else []
        if archive and bundle.MANIFEST in names:
            source = "bundle"
            model, report = bundle.read_bundle(archive)
        elif archive and skops_file.SCHEMA in names:
            source = "skops file"
            model, report = scikit_learn.convert(skops_file.read_skops(archive))
        elif files := libsvm_import.files_in(archive or upload):
            source = "LIBSVM model"
            model, report = libsvm_import.read_libsvm(files, features)
        else:
            raise _unknown(upload, names)
        _try_out(model)
        report.model_dump_json()
    except BunruiError as error:  # even a newer format is here the caller's to mend
        raise InputError(error.detail, code=error.code, findings=error.findings) from error
    except ValidationError as error:
        raise _damaged(source, invalid(error.errors()).detail) from error
    except KeyError as error:
        raise _damaged(source, f"it lacks {error}") from error
    except (
        Exception
    ) as error:  # a part of any type can be anywhere, and NumPy has many ways to say so
        raise _damaged(source, str(error)) from error
    return model, report, source


def _unknown(upload: bytes, names: list[str]) -> InputError:
    if _PICKLE.match(upload) or any(
        name.endswith((".pkl", ".pickle", ".joblib")) for name in names
    ):
        return InputError(
            f"The file looks like a pickle, which could run code; {_USE_SKOPS}",
            code="pickle_refused",
        )
    return InputError(
        "The file is not a Bunrui bundle, a LIBSVM model or a skops file.", code="unknown_format"
    )


def _damaged(source: str, why: str) -> InputError:
    why = " ".join(map(shorten, why[:200].split())).rstrip(".")
    return InputError(f"The {source} is damaged: {why}.", code="invalid_model")


def _try_out(model: Model) -> None:
    schema, named = model.schema, max(m.predictor.rows_named for m in model.members)
    require(model.positions is None or named <= len(model.positions), "positions is too short")
    if model.sample is not None:
        cells = model.sample.cells.take(slice(2))
    elif schema.kind in STRUCTURES:
        state = model.members[0].predictor.state()
        items = state["vectors" if "vectors" in state else "rows"][:2]
        cells = Cells(Items(items), np.empty((len(items), 0), np.intp))
    else:
        texts = tuple(sparse.csr_array((1, BUCKETS)) for _ in schema.of_type("text"))
        numbers = np.zeros((1, len(schema.numeric_slots)))
        cells = Cells(numbers, np.full((1, len(schema.levels)), MISSING), texts)
    if model.projection or not model.classes:
        model.vectors(cells)
    if model.classes:
        request = PredictRequest(model="trial", include=("probabilities", "explanations"))
        answer = answer_for(model, request, cells.take(slice(1)), [])
        if not np.isfinite(answer["probabilities"]).all():
            raise ValueError("its probabilities are not finite")
    if model.histograms is not None:
        model.histograms.count(cells)
    if model.paired is not None:
        _try_out(model.paired)
