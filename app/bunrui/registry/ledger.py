"""Running sums over the kept answers, by version and day. They change with the rows they count."""

from binascii import a2b_base64, b2a_base64
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from bunrui.registry.tables import answer_sums as sums

DAY_US = 86_400_000_000
Array: TypeAlias = NDArray[Any]
Answer: TypeAlias = Sequence[Any]
"""A row of `answers`."""
ID, VERSION_ID, AT_US = 1, 2, 3

_KEY = ("version_id", "day", "rival")
_ONE = [sums.c[name] == bindparam(f"its_{name}") for name in _KEY]
_READ, _WRITE = select(sums.c.answers, sums.c.counts).where(*_ONE), update(sums).where(*_ONE)


class Judge(Protocol):
    """Turns one version's answers and their outcomes into counts that can be added up."""

    @property
    def classes(self) -> Sequence[object]: ...

    def counts(self, outcomes: Sequence[str], labels: Sequence[int], shares: Array) -> Array: ...


def packed_rows(probabilities: Array) -> list[str]:
    content, width = probabilities.astype("<f4").tobytes(), 4 * probabilities.shape[1]
    return [
        b2a_base64(content[at : at + width], newline=False).decode()
        for at in range(0, len(content), width)
    ]


def add_stored(total: Array, stored: bytes) -> Array:
    """Most counts are zero, so the others are stored, after their places."""
    filled = len(stored) // 12
    total[np.frombuffer(stored, "<i4", filled)] += np.frombuffer(stored[4 * filled :], "<i8")
    return total


def _stored(counts: Array) -> bytes:
    places = np.flatnonzero(counts > 0)
    return places.astype("<i4").tobytes() + counts[places].astype("<i8").tobytes()


class Ledger:
    """Gathers one transaction's changes to one model's sums."""

    def __init__(self, model_id: int, judge_of: Callable[[int], Judge]) -> None:
        self.model_id, self.judge_of = model_id, judge_of
        self._answers: dict[tuple[int, ...], int] = defaultdict(int)
        self._judged: dict[tuple[int, ...], dict[int, list[tuple[str, int, str]]]] = defaultdict(
            lambda: {1: [], -1: []}
        )

    def enter(self, sign: int, answers: Iterable[Answer], outcomes: Mapping[str, str]) -> None:
        """Counts the answers, or with a sign of -1 takes them back."""
        for _, row_id, version_id, at_us, rival, label, shares in answers:
            self._answers[key := (version_id, at_us // DAY_US, rival)] += sign
            if row_id in outcomes:
                self._judged[key][sign].append((outcomes[row_id], label, shares))

    def settle(self, connection: Connection) -> None:
        for key, change in self._answers.items():
            if not (change or key in self._judged):
                continue
            which = {f"its_{name}": value for name, value in zip(_KEY, key, strict=True)}
            before = connection.execute(_READ, which).first()
            answers, stored = before or (0, b"")
            values: dict[str, Any] = {"answers": answers + change}
            if key in self._judged:
                values["counts"] = _stored(add_stored(self._change_in_counts(key), stored))
            if before is None:
                place = dict(zip(_KEY, key, strict=True), model_id=self.model_id, counts=b"")
                connection.execute(insert(sums), place | values)
            elif values["answers"]:
                connection.execute(_WRITE, which | values)
            else:
                connection.execute(delete(sums).where(*_ONE), which)

    def _change_in_counts(self, key: tuple[int, ...]) -> Array:
        judge, changes = self.judge_of(key[0]), []
        for sign, judged in self._judged[key].items():
            if judged:
                outcomes, labels, packed = zip(*judged, strict=True)
                shares = np.frombuffer(b"".join(map(a2b_base64, packed)), "<f4")
                changes.append(
                    sign * judge.counts(outcomes, labels, shares.reshape(len(labels), -1))
                )
        return np.sum(changes, axis=0)
