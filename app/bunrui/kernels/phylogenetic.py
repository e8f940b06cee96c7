"""The kernel on genes' presence in the species of a phylogenetic tree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from bunrui.errors import InputError, quote, quote_all
from bunrui.kernels.base import Kernel
from bunrui.kernels.gram import Gram, PairwiseGram
from bunrui.kernels.structured import Normalize
from bunrui.numerics.arrays import CACHE_CELLS, Array, Matrix, batches, dense
from bunrui.schemas.fields import Number

_MAX_LEAVES = 500
_TOKEN = re.compile(r"\[[^\]]*\]|:[^,()\[;]*|'(?:[^']|'')*'|[(),;]|[^(),;:\[]+")


def parse_newick(text: str) -> tuple[list[str], list[int]]:
    """The leaves' names from the left, and each node's number of children, children first."""
    names: list[str] = []
    arities: list[int] = []
    unclosed, last = [1], "("
    for token in filter(None, map(str.strip, _TOKEN.findall(text + ";"))):
        if token[0] in "[:" or token == last == ";":
            continue
        if (
            last == ";"
            or (token == "(" and last not in "(,")
            or (token in ",)" and not unclosed[1:])
        ):
            raise InputError(f"The tree is not valid Newick at {quote(token)}.")
        if last in "(," and token != "(":
            names.append("" if token in ",);" else token.strip("'"))
            arities.append(0)
        if token == "(":
            unclosed.append(1)
        elif token == ",":
            unclosed[-1] += 1
        elif token == ")":
            arities.append(unclosed.pop())
        last = token
    if unclosed[1:]:
        raise InputError("The tree is not valid Newick: a bracket never closes.")
    if len(names) > _MAX_LEAVES:
        raise InputError(
            f"The tree has {len(names):,} leaves, and the limit is {_MAX_LEAVES}.", code="too_large"
        )
    return names, arities


@dataclass(frozen=True, kw_only=True)
class PhylogeneticProfile(Kernel):
    """Shared patterns of gain and loss along a tree of species (Vert 2002)."""

    _takes = "presence"

    type: Literal["phylogenetic_profile"] = "phylogenetic_profile"
    tree: Annotated[str, Field(max_length=100_000, description="Newick; lengths are ignored.")]
    leaves: Annotated[
        list[str] | None,
        Field(description="Each column's leaf. By default by name, or else from the left."),
    ] = None
    retention: Annotated[
        Number, Field(ge=0.5, le=0.999, description="The chance that a child is as its parent.")
    ] = 0.9
    root: Annotated[
        Number, Field(gt=0, lt=1, description="The chance that the root has the gene.")
    ] = 0.9
    normalize: Normalize = True

    @cached_property
    def _shape(self) -> tuple[list[str], list[int]]:
        return parse_newick(self.tree)

    def for_columns(self, names: Sequence[str]) -> Self:
        named = self.leaves is None and not set(names).isdisjoint(self._shape[0])
        return replace(self, leaves=list(names)) if named else self

    def _by_leaf(self, rows: Matrix) -> Array:
        rows, names = dense(rows), self._shape[0]
        if self.leaves is not None and sorted(self.leaves) != sorted(names):
            unmatched = quote_all(sorted(set(self.leaves) ^ set(names)) or names)
            raise InputError(f"The columns and the tree's leaves must pair up: {unmatched}.")
        if rows.shape[1] != len(names):
            raise InputError(
                f"The rows have {rows.shape[1]:,} cells, but the tree has {len(names):,} leaves.",
                code="wrong_width",
            )
        if len(bad := rows[(rows < 0) | (rows > 1)]):
            raise InputError(f"A presence vector holds {bad[0]:g}; use 0 and 1.", code="bad_cell")
        return rows if self.leaves is None else rows[:, [self.leaves.index(n) for n in names]]

    def _log_sums(self, x: Array, y: Array) -> Array:
        """`x` and `y` are leaves × …, and broadcast. Each node keeps its values near 1."""
        keep = self.retention

        def inherited(states: Array) -> Array:
            return keep * states + (1 - keep) * states[::-1]

        stack: list[tuple[Array, Array, Array]] = []
        logs, leaves = np.zeros(np.broadcast_shapes(x.shape, y.shape)[1:]), zip(x, y, strict=True)
        for arity in self._shape[1]:
            if arity == 0:
                a, b = (np.stack([1 - present, present]) for present in next(leaves))
                stack.append((a, b, a * b))
                continue
            a, b, deeper = (np.ones(1),) * 3
            for _ in range(arity):
                child = stack.pop()
                a, b, deeper = (
                    v * inherited(c) for v, c in zip((a, b, deeper), child, strict=True)
                )
                size_a, size_b = a.max(axis=0), b.max(axis=0)
                a, b, deeper = a / size_a, b / size_b, deeper / (size_a * size_b)
                logs += np.log(size_a) + np.log(size_b)
            stack.append((a, b, a * b + deeper))
        absent, present = stack[0][2]
        return logs + np.log((1 - self.root) * absent + self.root * present)

    def _log_own(self, rows: Array) -> Array:
        with np.errstate(over="ignore"):
            logs = self._log_sums(rows.T, rows.T)
        if not np.isfinite(logs).all():
            raise InputError("The kernel overflows on this tree; lower retention.", code="overflow")
        return logs

    def _formula(self, x: Matrix, y: Matrix) -> Array:
        x, y = self._by_leaf(x), self._by_leaf(y)
        own_x, own_y = self._log_own(x), self._log_own(y)
        logs = np.empty((len(x), len(y)))
        for part in batches(len(x), len(y), CACHE_CELLS // 4):
            logs[part] = self._log_sums(x[part].T[:, :, None], y.T[:, None, :])
        return np.exp(logs - (own_x[:, None] + own_y) / 2 if self.normalize else logs)

    def gram(self, rows: Matrix) -> Gram:
        self._by_leaf(rows)
        return PairwiseGram(rows, self._formula)

    def diagonal(self, rows: Matrix) -> Array:
        logs = self._log_own(self._by_leaf(rows))
        return np.ones(len(logs)) if self.normalize else np.exp(logs)
