"""What a model from another library becomes: our own columns, encoder and report."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.data.column_form import ColumnForm
from bunrui.data.encoder import Encoder
from bunrui.data.schema import Schema
from bunrui.errors import InputError
from bunrui.interchange.checks import check_state
from bunrui.model.model import Member, Model
from bunrui.model.stored import state_of
from bunrui.numerics.arrays import Array, Matrix
from bunrui.predictors import Predictor
from bunrui.predictors.foreign import DuelVotes
from bunrui.schemas.fields import Label
from bunrui.schemas.models import DroppedColumn, FitInfo, TrainingReport
from bunrui.schemas.rows import ColumnType


def unsupported(what: str) -> InputError:
    return InputError(f"{what} cannot be imported.", code="unsupported")


@dataclass
class Columns:
    """The columns used, in the source's order. The number columns' facts are in that order too."""

    all_names: list[str]
    named: bool
    types: dict[int, ColumnType]
    fills: Array
    centres: Array
    spreads: Array
    levels: list[list[str]] = field(default_factory=list)
    modes: list[int] = field(default_factory=list)
    outputs: list[Array] = field(default_factory=list)
    forms: list[ColumnForm] = field(default_factory=list)
    first_index: int | None = None
    sparse: bool = False

    def schema(self) -> Schema:
        return Schema(
            kind="vector",
            names=[self.all_names[at] for at in self.types],
            types=list(self.types.values()),
            levels=self.levels,
            date_orders=[],
            target=None,
            named=self.named,
            source_width=len(self.all_names),
            source_positions=list(self.types),
            target_position=None,
            first_index=self.first_index,
            reading={},
            label_options={},
            forms=self.forms,
        )

    def encoder(self) -> Encoder:
        return Encoder(
            medians=self.fills,
            centres=self.centres,
            spreads=self.spreads,
            outputs=self.outputs,
            blanks=np.array(
                [of[at] for of, at in zip(self.outputs, self.modes, strict=True)], np.intp
            ),
            sparse=self.sparse,
        )


@dataclass
class Converted:
    algorithm: str
    params: dict[str, Any]
    predictor: Predictor
    classes: list[Label]

    def with_columns(self, columns: Columns, source: str) -> tuple[Model, TrainingReport]:
        schema, encoder = columns.schema(), columns.encoder()
        positive = 1 if len(self.classes) == 2 else None
        model = Model(
            schema, (Member(encoder, self.predictor),), self.classes, Decision(positive=positive)
        )
        check_state(state_of(model))
        scaled = encoder.centres.any() or (encoder.spreads != 1).any()
        unused = (name for at, name in enumerate(columns.all_names) if at not in columns.types)
        return model, TrainingReport(
            algorithm=self.algorithm,
            chosen_by=None,
            imported_from=source,
            params=self.params,
            input="vector",
            scale="standard" if scaled else "none",
            seed=0,
            settings={},
            classes=self.classes,
            rows=0,
            data_sha256="",
            dataset=None,
            reading={},
            target=None,
            columns=schema.columns(),
            dropped=[DroppedColumn(name=name, reason="not used by the model") for name in unused],
            features=encoder.feature_names(schema),
            metric=None,
            metrics=None,
            calibrated=False,
            positive=None if positive is None else self.classes[positive],
            threshold=None,
            decision_weights=None,
            importance=None,
            fit=FitInfo(seconds=0, converged=True),
            warnings=[
                "It was trained elsewhere, so it has no metrics or calibration; evaluate it."
            ],
        )


def svm_kernel(kind: str, gamma: float, coef0: float, degree: int) -> dict[str, Any]:
    own = {
        "linear": {},
        "rbf": {"gamma": gamma},
        "sigmoid": {"gamma": gamma, "coef0": coef0},
        "polynomial": {"gamma": gamma, "coef0": coef0, "degree": degree},
    }
    if kind not in own:
        raise unsupported("An SVM with a precomputed or custom kernel")
    return {"type": kind, **own[kind]}


@dataclass(frozen=True, kw_only=True)
class LibsvmArrays:
    """LIBSVM's layout, which scikit-learn shares. Everything is in the order of `labels`."""

    labels: list[Any]
    counts: Array
    vectors: Matrix
    coefficients: Array
    """[s, j]: vector s's signed α against the j-th of the other classes."""
    rho: Array
    support: Array

    def converted(self, kernel: dict[str, Any], by_confidence: bool = False) -> Converted:
        classes = len(self.labels)
        pairs = classes * (classes - 1) // 2
        if (len(self.counts), self.counts.sum(), len(self.rho)) != (
            classes,
            len(self.support),
            pairs,
        ):
            raise ValueError("its counts of classes and support vectors disagree")
        owners = np.repeat(np.arange(classes), self.counts)
        alphas, biases = np.zeros((len(owners), classes)), np.zeros((classes, classes))
        rival = np.arange(classes - 1) + (np.arange(classes - 1) >= owners[:, None])
        signed = np.where(rival > owners[:, None], self.coefficients, -self.coefficients)
        np.put_along_axis(alphas, rival, signed, axis=1)
        for (first, second), rho in zip(combinations(range(classes), 2), self.rho, strict=True):
            biases[first, second], biases[second, first] = -rho, rho
        ranks = np.array(sorted(range(classes), key=self.labels.__getitem__))
        order = np.argsort(np.argsort(ranks)[owners], kind="stable")
        predictor = DuelVotes(
            kernel=kernel,
            origin=None,
            vectors=self.vectors[order],
            starts=np.append(0, np.cumsum(self.counts[ranks])),
            alphas=alphas[np.ix_(order, ranks)],
            biases=biases[np.ix_(ranks, ranks)],
            support=self.support[order],
            ranks=ranks,
            ties="confidence" if by_confidence and classes > 2 else "first",
        )
        return Converted("svm", {"kernel": kernel}, predictor, sorted(self.labels))
