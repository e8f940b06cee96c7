"""A sum of decision trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from scipy import sparse

from bunrui.numerics.arrays import CACHE_CELLS, Array, Matrix, batches, dense, is_sparse, like
from bunrui.numerics.onnx_builder import FLOAT, Value
from bunrui.numerics.threads import spread
from bunrui.numerics.tree_sweeps import (
    NO_SWEEPS,
    ROWS,
    Sweeps,
    is_worth_sweeping,
    sweeps_of,
    tree_of_each,
)
from bunrui.predictors.base import Additive, OnnxScores
from bunrui.predictors.shapes import Floats, Integers, Shaped, Sizes, require

LARGEST = np.float32(1e37)
"""Inputs are cut to this. A missing one lies beyond it, and a leaf's cut beyond that."""
LEAF_CUT = 4 * LARGEST
OPERATIONS = {np.subtract: "Sub", np.divide: "Div", np.add: "Add", np.multiply: "Mul"}
"""Numbered from 1; an input of operation 0 is its first feature alone."""
_SLIVER = 1e-3


def combined(rows: Matrix, recipes: Array, origins: Array) -> Array:
    """In float32, with NaN where missing. A recipe is two features and an operation."""
    first, second, operation = recipes.T
    values = (rows[:, first].toarray() if is_sparse(rows) else rows.take(first, axis=1)) - origins
    if operation.any():
        with np.errstate(all="ignore"):
            for number, operate in enumerate(OPERATIONS, 1):
                own = np.flatnonzero(operation == number)
                values[:, own] = operate(values[:, own], dense(rows[:, second[own]]))
    return values.clip(-LARGEST, LARGEST, out=values).astype(np.float32, order="C")


@dataclass(kw_only=True, eq=False)
class Trees(Additive):
    """Laid out as `numerics.compiled.tree_walks` describes. Two classes share one sum, as ∓."""

    kind = "trees"

    recipes: Annotated[Array, Integers("inputs", 3)]
    origins: Annotated[Array, Floats("inputs")]
    fills: Annotated[Array, Shaped("inputs", kinds="f")]
    """What stands for a missing input, so that it goes the way that its nodes learnt."""
    inputs: Annotated[Array, Integers("nodes", below="inputs")]
    cuts: Annotated[Array, Floats("nodes")]
    lefts: Annotated[Array, Integers("nodes", below="nodes")]
    worths: Annotated[Array, Floats("nodes", "values")]
    """A leaf's own, and for any other node their mean over its training rows."""
    biases: Annotated[Array, Floats("outputs")]
    firsts: Annotated[Array, Integers("trees", below="outputs")]

    def __post_init__(self) -> None:
        # Side by side, so that a step down a large tree misses the cache once.
        nodes = np.empty(len(self.lefts), [("input", "i4"), ("cut", "f4"), ("left", "i4")])
        nodes["input"], nodes["cut"], nodes["left"] = self.inputs, self.cuts, self.lefts
        self.inputs, self.cuts, self.lefts = nodes["input"], nodes["cut"], nodes["left"]
        self._walk = nodes, self.worths, self.firsts
        self._sums = 1 if len(self.biases) == 2 else len(self.biases)

    @property
    def cost(self) -> int:
        return trees_cost(len(self.firsts), len(self.lefts), self.worths.shape[1]) + 20 * len(
            self.fills
        )

    def _given(self, rows: Matrix) -> Array:
        given = combined(rows, self.recipes, self.origins)
        np.copyto(given, self.fills, where=np.isnan(given))
        return given

    def _by_class(self, sums: Any) -> Any:
        return sums * np.array([-0.5, 0.5]) if self._sums == 1 else sums

    @cached_property
    def _sweeps(self) -> Sweeps:
        return sweeps_of(self._walk[0], self.worths[:, 0], len(self.firsts))

    def _sums_of(self, rows: Matrix) -> Array:
        from bunrui.numerics.compiled.tree_walks import leaf_sums

        given, (nodes, values) = self._given(rows), self.worths.shape
        is_swept = values == 1 and is_worth_sweeping(len(self.firsts), nodes, len(given))
        sweeps = self._sweeps if is_swept else NO_SWEEPS
        return leaf_sums(given, *self._walk, *sweeps, self._sums).T

    def _raw_scores(self, rows: Matrix) -> tuple[Array, float]:
        parts = batches(rows.shape[0], len(self.fills) + self._sums + 32, CACHE_CELLS, least=ROWS)
        sums = np.empty((rows.shape[0], self._sums))
        spread(lambda part: np.copyto(sums[part], self._sums_of(rows[part])), parts)
        return self._by_class(sums) + self.biases, 1e-12

    def terms(self, rows: Matrix, directions: Array) -> Matrix:
        """What each step down a tree changes its expected value by goes to that step's features."""
        from bunrui.numerics.compiled.tree_walks import add_steps

        along = directions if self._sums > 1 else self._by_class(directions).sum(1, keepdims=True)
        steps = np.zeros((len(along), inputs := len(self.fills)))
        spread(
            lambda part: add_steps(self._given(rows[part]), *self._walk, along[part], steps[part]),
            batches(len(steps), inputs + 32, CACHE_CELLS, least=64),
        )
        places = np.arange(inputs).repeat(2), self.recipes[:, :2].ravel()
        halves = sparse.csr_array((np.full(2 * inputs, 0.5), places), (inputs, rows.shape[1]))
        return like(steps, rows) @ halves

    def baseline(self, usual: Array) -> tuple[Array, Matrix]:
        """The roots hold the mean over the training rows."""
        outputs = self.firsts[:, None] + np.arange(self.worths.shape[1])
        sums = np.bincount(outputs.ravel(), self.worths[: len(outputs)].ravel(), self._sums)
        return self._by_class(sums) + self.biases, np.zeros((len(usual), len(self.biases)))

    def onnx(self, rows: Value) -> OnnxScores:
        graph, (first, second, operation) = rows.graph, self.recipes.T
        given = ours = rows.then("Gather", first, axis=1).less(self.origins)
        for number, name in enumerate(OPERATIONS.values(), 1):
            if (operation == number).any():
                both = ours.then(name, rows.then("Gather", second, axis=1))
                given = graph.where(graph.value(operation == number), both, given)
        given = graph.where(
            given >= given, given.then("Clip", float(-LARGEST), float(LARGEST)), self.fills
        )
        is_leaf, tree = (
            self.lefts == np.arange(len(self.lefts)),
            tree_of_each(self.lefts, len(self.firsts)),
        )
        order = np.argsort(tree, kind="stable")  # each tree's nodes together, counted from its root
        within = np.argsort(order) - np.searchsorted(tree[order], tree)
        leaves, width = order[is_leaf[order]], self.worths.shape[1]
        sums = given.then("Cast", to=FLOAT).then(
            "TreeEnsembleRegressor",
            domain="ai.onnx.ml",
            n_targets=self._sums,
            nodes_treeids=tree[order].tolist(),
            nodes_nodeids=within[order].tolist(),
            nodes_featureids=self.inputs[order].tolist(),
            nodes_values=(self._lowered_cuts() if graph.is_single else self.cuts)[order].tolist(),
            nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ")[order].tolist(),
            nodes_truenodeids=(within[self.lefts] * ~is_leaf)[order].tolist(),
            nodes_falsenodeids=(within[self.lefts + ~is_leaf] * ~is_leaf)[order].tolist(),
            target_treeids=tree[leaves].repeat(width).tolist(),
            target_nodeids=within[leaves].repeat(width).tolist(),
            target_ids=(self.firsts[tree[leaves], None] + np.arange(width)).ravel().tolist(),
            target_weights=self.worths[leaves].ravel().tolist(),
        )
        return OnnxScores(self._by_class(sums.number()) + self.biases, 1e-12)

    def _lowered_cuts(self) -> Array:
        """A boosted tree cuts just under a training value, which float32 arithmetic may round down.

        So each cut gives way by a sliver of its distance to its input's next cut, or to zero.
        """
        cuts = self.cuts.astype(float)
        inner = np.flatnonzero(np.abs(cuts) < LARGEST / 2)
        inner = inner[np.argsort(self.inputs[inner], kind="stable")]
        for nodes in np.split(inner, np.flatnonzero(np.diff(self.inputs[inner])) + 1):
            own, places = np.unique(cuts[nodes], return_inverse=True)
            gaps = np.diff(own, prepend=2 * own[0] - own[1]) if len(own) > 1 else np.abs(own) / 100
            cuts[nodes] -= _SLIVER * np.minimum(gaps, np.abs(own))[places]
        return cuts

    @classmethod
    def check(cls, state: dict[str, Any], sizes: Sizes) -> None:
        """The compiled walk trusts all of this."""
        super().check(state, sizes)
        kinds = [
            state[name].dtype for name in ("fills", "cuts", "worths", "inputs", "lefts", "firsts")
        ]
        require(kinds == [np.float32] * 3 + [np.int32] * 3, "the trees have a wrong type")
        require((np.abs(state["fills"]) < LEAF_CUT).all(), "fills is out of range")
        most = sizes["width"], sizes["width"], len(OPERATIONS) + 1
        require((state["recipes"] < most).all(), "recipes is out of range")
        lefts, nodes = state["lefts"], np.arange(sizes["nodes"])
        inner = lefts != nodes
        children = sizes["trees"] + 2 * np.arange(inner.sum())
        ordered = (lefts >= nodes).all() and np.array_equal(np.sort(lefts[inner]), children)
        whole = sizes["nodes"] == sizes["trees"] + 2 * len(children)
        require(
            ordered and whole and (state["cuts"][~inner] == LEAF_CUT).all(),
            "the nodes are not trees",
        )
        sums = 1 if sizes["outputs"] == 2 else sizes["outputs"]
        require(
            state["firsts"].max() + sizes["values"] <= sums, "the values do not fit the classes"
        )


def trees_cost(trees: int, nodes: float, values: int) -> int:
    """A step down a tree takes about as long as 30 multiplications in a matrix product."""
    return int(trees * (30 * (2 + 1.3 * np.log2(max(nodes / trees, 1))) + 6 * values))
