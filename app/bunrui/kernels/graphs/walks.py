from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StrictBool

from bunrui.kernels.embeddings import Embedding, Pairwise
from bunrui.kernels.graphs.graph import Graph, parse_graph
from bunrui.kernels.items import Pool, within_limit
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import combined
from bunrui.schemas.fields import Number

_MAX_NODES, _MAX_STEPS = 1000, 3000


@dataclass(frozen=True, kw_only=True)
class MarginalizedGraph(ItemKernel):
    """The chance that random walks on two graphs read the same labels (Kashima et al. 2003)."""

    _takes = "graph"

    type: Literal["marginalized_graph"] = "marginalized_graph"
    stop: Annotated[
        Number, Field(ge=0.01, le=1, description="The chance that a walk ends at each node.")
    ] = 0.1
    tottering: Annotated[
        StrictBool, Field(description="False forbids stepping straight back (Mahé et al. 2004).")
    ] = True

    def _embed(self, pool: Pool) -> Embedding:
        from bunrui.numerics.compiled.matching_walks import matching_walks

        return Pairwise(pool.each(self._chain, pool.parsed(parse_graph)), matching_walks)

    def _chain(self, graph: Graph) -> tuple[Array, ...]:
        """The walk as a Markov chain. Without tottering, a state also knows the node before."""
        within_limit(len(graph.labels), _MAX_NODES, "nodes", self.type)
        states = [(-1, node) for node in range(len(graph.labels))]
        if not self.tottering:
            states += [(a, b) for a, around in enumerate(graph.neighbours) for b in around]
        onward = [len(graph.neighbours[node]) - (before >= 0) for before, node in states]
        within_limit(sum(onward), _MAX_STEPS, "possible steps", self.type)
        number = {state: at for at, state in enumerate(states)}
        steps = [
            (at, number[-1 if self.tottering else node, after], bond, graph.labels[after])
            for at, (before, node) in enumerate(states)
            for after, bond in graph.neighbours[node].items()
            if after != before
        ]
        source, target, bond, label = np.array(steps, np.uint64).reshape(-1, 4).T
        choices, reads = np.array(onward), combined(bond, label)
        order = np.argsort(reads)
        return (
            np.array(graph.labels, np.uint64),
            np.where(choices > 0, self.stop, 1.0),
            reads[order],
            np.column_stack([source, target])[order].astype(np.int64),
            (1 - self.stop) / choices[source[order]],
        )
