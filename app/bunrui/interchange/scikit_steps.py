"""Follows each input column through a scikit-learn pipeline's preprocessing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bunrui.data.column_form import ColumnForm
from bunrui.data.spelling import MISSING_CATEGORIES, value_text
from bunrui.errors import InputError, quote
from bunrui.interchange.imported import Columns, unsupported
from bunrui.interchange.skops_file import Saved
from bunrui.numerics.arrays import Array


@dataclass(frozen=True)
class Feature:
    """An input column's (cell − centre) / spread, or with `levels`, whether it has one."""

    column: int
    centre: float = 0.0
    spread: float = 1.0
    fill: Any = None
    levels: tuple[Any, ...] = ()
    level: int = 0


ELIMINATIONS = ("RFE", "RFECV")
_WRAPPERS = {"FrozenEstimator": "estimator", "SelfTrainingClassifier": "estimator_"}


def unwrapped(step: Any) -> Any:
    """The estimator inside those that only hand their calls on to it."""
    if isinstance(step, Saved) and step.kind.endswith("SearchCV"):
        return unwrapped(fitted_part(step, "best_estimator_"))
    if isinstance(step, Saved) and step.is_a(*_WRAPPERS):
        return unwrapped(fitted_part(step, _WRAPPERS[step.kind]))
    return step


def fitted_part(wrapper: Saved, field: str) -> Any:
    if (part := wrapper.get(field)) is None:
        why = "has refit=False" if wrapper.get("refit") is False else "has not been fitted"
        detail = f"The {quote(wrapper.kind)} {why}, so it holds no model."
        raise InputError(detail, code="invalid_model")
    return part


def through(step: Any, features: list[Feature]) -> list[Feature]:
    if (step := unwrapped(step)) is None or step == "passthrough":
        return features
    if step == "drop":
        return []
    if step.is_a("Pipeline"):
        for _, inner in step["steps"]:
            features = through(inner, features)
        return features
    if step.is_a("ColumnTransformer"):
        if step.get("transformer_weights"):
            raise unsupported("A ColumnTransformer with weights")
        places = step["_transformer_to_input_indices"]
        chosen = (
            (inner, [features[at] for at in places[name]])
            for name, inner, _ in step["transformers_"]
        )
        return [made for inner, own in chosen if own for made in through(inner, own)]
    if step.is_a("FunctionTransformer") and step["func"] is None:
        return features
    if step.is_a(*ELIMINATIONS):
        return [old for old, kept in zip(features, step["support_"], strict=True) if kept]
    if not step.is_a(*_STEPS):
        raise unsupported(f"The step {quote(step.kind)} is not one of {', '.join(_STEPS)}, and")
    if any(feature.levels for feature in features):
        raise unsupported(f"A {step.kind} after a OneHotEncoder")
    return _STEPS[step.kind](step, features)


def _scaled(step: Saved, features: list[Feature]) -> list[Feature]:
    if step.get("clip"):
        raise unsupported("A scaler that clips")
    scales = step["scale_"]
    centres = step.get("center_") if not step.get("with_mean") else step["mean_"]
    if step.kind == "MinMaxScaler":
        centres, scales = -step["min_"] / scales, 1 / scales
    centres, scales = (
        np.broadcast_to(default if of is None else of, len(features)).tolist()
        for of, default in [(centres, 0.0), (scales, 1.0)]
    )
    return [
        replace(old, centre=old.centre + old.spread * centre, spread=old.spread * scale)
        for old, centre, scale in zip(features, centres, scales, strict=True)
    ]


def _imputed(step: Saved, features: list[Feature]) -> list[Feature]:
    marker = step["missing_values"]
    if step["add_indicator"] or not (isinstance(marker, Saved) or _is_missing(marker)):
        raise unsupported(
            "A SimpleImputer with an indicator, or with missing_values other than NaN,"
        )
    imputed = []
    for old, fill in zip(features, np.array(step["statistics_"], object).tolist(), strict=True):
        if not _is_missing(fill):  # scikit-learn drops a column that it has no value for
            raw = fill if isinstance(fill, str | bool) else old.centre + old.spread * fill
            imputed.append(replace(old, fill=raw if old.fill is None else old.fill))
    return imputed


def _one_hot(step: Saved, features: list[Feature]) -> list[Feature]:
    if step.get("_infrequent_enabled") or any((f.centre, f.spread) != (0, 1) for f in features):
        raise unsupported("A OneHotEncoder that pools rare categories, or follows a scaler,")
    drops = step["drop_idx_"]
    return [
        replace(old, levels=levels, level=at)
        for column, (old, categories) in enumerate(zip(features, step["categories_"], strict=True))
        for levels in [tuple(np.array(categories, object).tolist())]
        for at in range(len(levels))
        if drops is None or drops[column] != at
    ]


_STEPS = {
    **dict.fromkeys(["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"], _scaled),
    "SimpleImputer": _imputed,
    "OneHotEncoder": _one_hot,
}


def _is_missing(value: Any) -> bool:
    return value is None or value != value


def columns_of(features: list[Feature], names: list[str], named: bool) -> tuple[Columns, Array]:
    """Also gives, for each column of our matrix, its place among `features`."""
    order = sorted(
        range(len(features)), key=lambda at: (bool(features[at].levels), features[at].column)
    )
    ordered = [features[at] for at in order]
    numbers = [feature for feature in ordered if not feature.levels]
    categories = {feature.column: feature for feature in ordered if feature.levels}
    uses = {(f.column, f.level if f.levels else None) for f in features}
    if len(uses) < len(features) or categories.keys() & {feature.column for feature in numbers}:
        raise unsupported("A pipeline that uses one column twice")
    columns = Columns(
        all_names=names,
        named=named,
        types={
            at: "category" if at in categories else "number"
            for at in sorted({f.column for f in features})
        },
        fills=np.array([f.centre if f.fill is None else f.fill for f in numbers], float),
        centres=np.array([feature.centre for feature in numbers]),
        spreads=np.array([feature.spread for feature in numbers]),
    )
    outputs = {}
    for column, feature in categories.items():
        levels, mode = _levels(feature, names[column])
        columns.levels.append(levels)
        columns.modes.append(mode)
        outputs[column] = np.full(len(levels), -1)
    for place, feature in enumerate(ordered[len(numbers) :]):
        outputs[feature.column][feature.level] = place
    columns.outputs = list(outputs.values())
    columns.forms = [_form(categories.get(at)) for at in columns.types]
    return columns, np.array(order, np.intp)


def _form(category: Feature | None) -> ColumnForm:
    """To scikit-learn True is 1, and its file does not say which of the two a column held."""
    if category is None:
        return ColumnForm(aliases=(("false", 0), ("true", 1)))
    spellings = (
        (value_text(int(level) if isinstance(level, bool) else bool(level)), at)
        for at, level in enumerate(category.levels)
        if level in (0, 1)
    )
    return ColumnForm(aliases=tuple(spellings))


def _levels(feature: Feature, name: str) -> tuple[list[str], int]:
    """The levels, and the one that stands for a missing cell, which may be an extra, empty one."""
    levels = ["" if _is_missing(level) else value_text(level) for level in feature.levels]
    for_missing = {at for at, level in enumerate(levels) if level in MISSING_CATEGORIES}
    # A None among the categories shows that the imputer, which looks for NaN, lets gaps pass.
    if (
        feature.fill is not None
        and None not in feature.levels
        and value_text(feature.fill) in levels
    ):
        for_missing.add(levels.index(value_text(feature.fill)))
    if len(set(levels)) < len(levels) or len(for_missing) > 1:
        raise unsupported(f"Column {quote(name)} has categories that Bunrui would read alike, and")
    return (levels, for_missing.pop()) if for_missing else ([*levels, ""], len(levels))
