"""A column of labels becomes classes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bunrui.data.categories import Lookup, truth_aliases, usual_spellings
from bunrui.data.spelling import MISSING_LABELS, value_text
from bunrui.data.table import Levels, loose
from bunrui.errors import InputError, count, quote, quote_all
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label, canonical_name
from bunrui.schemas.training import LabelOptions

MAX_CLASSES = 1000
MAX_LABEL_LENGTH = 1000
_FEW_ROWS = 20
_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:\.0*)?")
_SCIENTIFIC = re.compile(r"[+-]?[0-9]\.[0-9]+e[+-][0-9]{2}")  # as NumPy's savetxt writes


@dataclass(frozen=True)
class Labels:
    classes: list[Label]
    targets: Array
    """Each row's position in `classes`, or −1 where it has no label."""
    source: str
    """What to call the labels in messages."""
    repeats: Array | None = None
    """How many rows each of `targets` stands for, if not one."""

    def counts(self) -> list[int]:
        """The rows with no label, and then those of each class."""
        return (
            np.bincount(self.targets + 1, self.repeats, len(self.classes) + 1).astype(int).tolist()
        )

    def of_rows(self, kept: Array) -> "Labels":
        """The others have no label, and a class that only they had is gone."""
        used, targets = np.unique(
            np.append(-1, np.where(kept, self.targets, -1)), return_inverse=True
        )
        return Labels([self.classes[at] for at in used[1:]], targets[1:] - 1, self.source)


def read_labels(
    levels: Levels,
    from_text: bool,
    options: LabelOptions,
    source: str,
    known: Sequence[Label] = (),
    repeats: Array | None = None,
) -> Labels:
    """The `known` classes of a model keep their spellings, however alike they are."""
    missing = options.missing_labels
    blank = {"", *(MISSING_LABELS if missing is None and from_text else missing or ())}
    renamed = {canonical_name(written.strip()): to for written, to in options.label_map.items()}
    texts = [
        canonical_name(v.strip() if isinstance(v, str) else value_text(v)) for v in levels.values
    ]
    rows = Counter[str]()
    for text, size in zip(
        texts, np.bincount(levels.codes + 1, repeats, len(texts) + 1)[1:], strict=True
    ):
        rows[text] += size
    spelt = {text: size for text, size in rows.items() if text not in blank}
    usual = usual_spellings(spelt, padding_matters=True)
    usual = {text: commonest for text, commonest in usual.items() if text not in known}
    others = {usual[text]: to for text, to in renamed.items() if text in usual}

    def meant(text: str, value: Label) -> Label | None:
        if text in renamed:
            return renamed[text]
        if not (from_text or isinstance(value, str)):
            return None if text in blank else value
        text = usual.get(text, text)
        return renamed.get(text, others.get(text, None if text in blank else text))

    values = [*map(meant, texts, levels.values)]
    present = [value for value in values if value is not None and value != ""]
    if from_text and not all(value in renamed.values() for value in present):
        written = [value if isinstance(value, str) else value_text(value) for value in present]
        distinct = list(dict.fromkeys(written))
        meanings = dict(zip(distinct, _typed_texts(distinct), strict=True))
        present = [meanings[text] for text in written]
    classes = sorted(set(_one_type(present, source)))
    position_of = {label: position for position, label in enumerate(classes)}
    typed = iter(present)
    lookup = [-1 if value is None or value == "" else position_of[next(typed)] for value in values]
    return Labels(classes, np.array([*lookup, -1])[levels.codes], source, repeats)


def place_among(classes: Sequence[Label]) -> Callable[[Label], int | None]:
    """Finds a label among a model's classes, in any of its spellings."""
    known = {value_text(label): position for position, label in enumerate(classes)}
    known |= {str(label): position for position, label in enumerate(classes)}
    names = [*map(value_text, classes)]
    alike = Lookup(names, truth_aliases(names).items())

    def position(label: Label) -> int | None:
        spellings = (str(label), value_text(label), f"+{label}", str(_whole(str(label)) or label))
        loosely = alike.code(label) if not str(label).startswith("0") or label in (0, "0") else -1
        return next((known[t] for t in spellings if t in known), loosely if loosely >= 0 else None)

    return position


def class_positions(labels: Labels, classes: Sequence[Label]) -> Array:
    """Each row's position among a model's classes, or −1 where it has no label."""
    position = place_among(classes)
    if unknown := [label for label in labels.classes if position(label) is None]:
        raise InputError(
            f"The model never saw the labels {quote_all(unknown)}, only {quote_all(classes)}; "
            "rename them with label_map, or leave them out with missing_labels.",
            code="unknown_label",
        )
    if not labels.classes:
        raise InputError(f"No row has a value in {labels.source}.", code="no_rows")
    return np.array([*map(position, labels.classes), -1])[labels.targets]


def _typed_texts(texts: list[str]) -> Sequence[Label]:
    """Integers if all are whole numbers, unless that would merge two or drop a leading zero."""
    wholes = [_whole(text) for text in texts]
    numbers = [whole for whole in wholes if whole is not None]
    return numbers if len(numbers) == len(texts) == len(set(numbers)) else texts


def _whole(text: str) -> int | None:
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    if _SCIENTIFIC.fullmatch(text) and float(text).is_integer() and abs(float(text)) < 2**53:
        return int(float(text))
    return None


def _one_type(values: list[Label], source: str) -> Sequence[Label]:
    kinds = {bool: "boolean", str: "string", int: "number", float: "number"}
    examples = {kinds[type(value)]: value for value in reversed(values)}
    if len(examples) > 1:
        mixed = " and ".join(f"the {kind} {quote(value)}" for kind, value in examples.items())
        raise InputError(f"There are mixed types in {source}: {mixed}.", code="mixed_labels")
    if any(isinstance(value, int) and abs(value) >= 2**63 for value in values):
        raise InputError(f"An integer in {source} does not fit 64 bits; send it as a string.")
    return values


def check_classes(labels: Labels) -> list[str]:
    """Refuses labels that cannot be learnt, and returns warnings about the others."""
    unlabelled, *sizes = labels.counts()
    rows, classes, source = sum(sizes), labels.classes, labels.source
    if rows == 0:
        raise InputError(f"No row has a value in {source}.", code="no_rows")
    if len(classes) == 1:
        raise InputError(
            f"There is only one class in {source}, {quote(classes[0])}; two or more are needed.",
            code="one_class",
        )
    if rows > _FEW_ROWS and 2 * len(classes) > rows:
        raise InputError(
            f"There are {len(classes):,} different values among the {rows:,} rows of {source}, "
            "which looks like a measurement or an identifier and not like classes.",
            code="too_many_classes",
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes in {source}, and the limit is {MAX_CLASSES:,}.",
            code="too_many_classes",
        )
    if len(longest := max(map(str, classes), key=len)) > MAX_LABEL_LENGTH:
        raise InputError(
            f"The label {quote(longest)} is longer than {MAX_LABEL_LENGTH:,} characters.",
            code="too_large",
        )
    warnings = []
    if unlabelled:
        warnings.append(f"Left out {count(unlabelled, 'row')} with a missing label.")
    spellings = Counter(_plain(label) for label in classes)
    if alike := [label for label in classes if spellings[_plain(label)] > 1]:
        warnings.append(
            f"Labels that differ only in case, spacing or a last dot "
            f"are apart; label_map can merge them: {quote_all(alike)}."
        )
    return warnings


def _plain(label: Label) -> str:
    return loose(str(label)).rstrip(".")
