from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StrictBool, StrictInt

from bunrui.kernels.embeddings import Embedding, SparseFeatures, check_feature_count
from bunrui.kernels.graphs.graph import parse_graph
from bunrui.kernels.items import Pool
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.hashing import combined


@dataclass(frozen=True, kw_only=True)
class WeisfeilerLehman(ItemKernel):
    """Counts of shared subtree patterns (Shervashidze et al. 2011)."""

    _takes = "graph"

    type: Literal["weisfeiler_lehman"] = "weisfeiler_lehman"
    iterations: Annotated[
        StrictInt, Field(ge=0, le=50, description="The depth of the deepest patterns.")
    ] = 3
    edge_labels: Annotated[StrictBool, Field(description="Whether patterns include them.")] = False

    def _embed(self, pool: Pool) -> Embedding:
        """Relabels all graphs at once, as one. A sum of hashes stands for a multiset."""
        graphs = pool.parsed(parse_graph)
        sizes = np.array([len(graph.labels) for graph in graphs])
        check_feature_count(sizes.sum() * (self.iterations + 1), "lower iterations")
        owner = np.repeat(np.arange(len(graphs)), sizes)
        around = [neighbours for graph in graphs for neighbours in graph.neighbours]
        source = np.repeat(np.arange(len(around)), [len(neighbours) for neighbours in around])
        target = np.fromiter(chain(*around), np.intp) + (np.cumsum(sizes) - sizes)[owner[source]]
        bonds = np.fromiter(chain(*(neighbours.values() for neighbours in around)), np.uint64)
        bonds *= self.edge_labels
        rounds = [np.fromiter(chain(*(graph.labels for graph in graphs)), np.uint64)]
        for _ in range(self.iterations):
            seen = np.zeros(len(owner), np.uint64)
            np.add.at(seen, source, combined(rounds[-1][target], bonds))
            rounds.append(combined(seen, rounds[-1]))
        return SparseFeatures(len(graphs), np.tile(owner, len(rounds)), np.concatenate(rounds))
