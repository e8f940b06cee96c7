"""Kernels between the nodes of one network, which the kernel's `edges` describe."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, StrictInt, StrictStr

from bunrui.errors import InputError, quote
from bunrui.kernels.embeddings import Comparer, Embedding
from bunrui.kernels.items import ItemError, Items, Pool
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import factorising
from bunrui.schemas.fields import Moderate, Positive

NodeName: TypeAlias = StrictStr | StrictInt
_MAX_WEIGHT = 1e4


class _Nodes(Embedding):
    def __init__(self, matrix: Array, nodes: Array) -> None:
        self.matrix, self.nodes, self.diagonal = matrix, nodes, matrix.diagonal()[nodes]

    def comparer(self, columns: Array) -> Comparer:
        return lambda other, rows: self.matrix[np.ix_(other.nodes[rows], self.nodes[columns])]


@dataclass(frozen=True, kw_only=True)
class _NetworkKernel(ItemKernel):
    _takes = "node"
    _max_nodes: ClassVar[int]

    edges: Annotated[
        list[tuple[NodeName, NodeName]],
        Field(min_length=1, max_length=1_000_000, description="Pairs of names; undirected."),
    ]
    nodes: Annotated[list[NodeName], Field(description="Further nodes, with no edges.")] = field(
        default_factory=list
    )

    @abstractmethod
    def _between_nodes(self) -> Array: ...

    @cached_property
    def _positions(self) -> dict[str, int]:
        names = {str(name).strip() for group in (*self.edges, self.nodes) for name in group}
        if len(names) > self._max_nodes:
            raise InputError(
                f"The network has {len(names):,} nodes, and the {self.type} kernel takes at most "
                f"{self._max_nodes:,}.",
                code="too_large",
            )
        return {name: position for position, name in enumerate(sorted(names))}

    @cached_property
    def _links(self) -> Array:
        """2 × edges, each once, without loops."""
        ends = np.sort([[self._position(name) for name in edge] for edge in self.edges], axis=1)
        return np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0).T

    @cached_property
    def _matrix(self) -> Array:
        return self._between_nodes()

    def _position(self, name: Any) -> int:
        whole = isinstance(name, float) and name.is_integer()
        position = self._positions.get(str(int(name) if whole else name).strip())
        if position is None or name is None:
            raise ItemError(f"names the node {quote(name)}, which the kernel lacks", "unknown_node")
        return position

    def _heat(self, weights: Array) -> Array:
        """exp(−L), for the Laplacian under these edge weights."""
        size = len(self._positions)
        adjacency = np.zeros((size, size))
        adjacency[*self._links] = adjacency[*self._links[::-1]] = weights
        with factorising(size):
            values, vectors = np.linalg.eigh(np.diag(adjacency.sum(axis=1)) - adjacency)
            vectors *= np.exp(-values.clip(0, 200) / 2)
            return vectors @ vectors.T

    def _embed(self, pool: Pool) -> Embedding:
        nodes = np.array(pool.each(self._position, pool.given))
        return _Nodes(self._matrix, nodes)


@dataclass(frozen=True, kw_only=True)
class Diffusion(_NetworkKernel):
    """exp(−beta · L), where L is the network's Laplacian (Kondor and Lafferty 2002)."""

    _max_nodes = 5000

    type: Literal["diffusion"] = "diffusion"
    beta: Annotated[Positive, Field(le=1e6, description="How far similarity spreads.")] = 0.5

    def _between_nodes(self) -> Array:
        return self._heat(np.full(self._links.shape[1], self.beta))


@dataclass(frozen=True, kw_only=True)
class ConstrainedDiffusion(_NetworkKernel):
    """The kernel of most entropy that keeps neighbours close (Tsuda and Noble 2004)."""

    _max_nodes = 1000

    type: Literal["constrained_diffusion"] = "constrained_diffusion"
    limit: Annotated[
        Moderate,
        Field(ge=0.001, description="The largest squared distance along an edge; unrelated is 2."),
    ] = 0.5
    weights: Annotated[
        list[Annotated[Moderate, Field(ge=0)]] | None,
        Field(description="Found by the fit: the diffusion rate of each edge, in sorted order."),
    ] = None

    def resolved(self, rows: Items, seed: int) -> Self:
        if self.weights is None:
            return rows.pool.remembered((self.key, "solved"), self._solved)
        if len(self.weights) != self._links.shape[1]:
            raise InputError(f"weights needs one value for each of {self._links.shape[1]:,} edges.")
        return self

    def _solved(self) -> Self:
        """Minimises the dual, log trace exp(−L) + limit · Σ weights / nodes."""
        from scipy.optimize import minimize

        (a, b), size = self._links, len(self._positions)

        def dual(weights: Array) -> tuple[float, Array]:
            heat = self._heat(weights)
            mean = heat.trace() / size
            distances = (heat[a, a] + heat[b, b] - 2 * heat[a, b]) / mean
            return size * np.log(mean) + self.limit * weights.sum(), self.limit - distances

        if not len(a):
            return replace(self, weights=[])
        options = {"maxiter": 500, "ftol": 1e-14, "gtol": 1e-6}
        bounds = [(0, _MAX_WEIGHT)] * len(a)
        found = minimize(dual, np.zeros(len(a)), jac=True, bounds=bounds, options=options)
        return replace(self, weights=found.x.tolist())

    def _between_nodes(self) -> Array:
        heat = self._heat(np.array(self.weights))
        return heat / heat.diagonal().mean()
