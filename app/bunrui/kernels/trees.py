"""The kernel on bracketed parse trees."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from bunrui.errors import quote
from bunrui.kernels.embeddings import Embedding, Pairwise
from bunrui.kernels.items import ItemError, Pool, within_limit
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import bytes_hash
from bunrui.schemas.fields import Positive

_MAX_NODES = 2000
_TOKEN = re.compile(r"\(\s*([^\s()]*)|(\))|([^\s()]+)")
_LEAF = -1


def parse_tree(item: Any) -> tuple[Array, Array, Array]:
    """The inner nodes, children first: productions, where each one's children end, the children."""
    if not isinstance(item, str) or not item.lstrip().startswith("("):
        raise ItemError(f"is {quote(item)}, and not a tree such as (S (A a) (B b))")
    within_limit(item.count("("), _MAX_NODES, "nodes", "subset_tree")
    rules: list[int] = []
    ends: list[int] = []
    children: list[int] = []
    unclosed: list[list[tuple[str, int]]] = [[]]  # each is its label, then its children so far
    for label, closing, word in _TOKEN.findall(item):
        if word:
            unclosed[-1].append((word, _LEAF))
        elif not closing:
            unclosed.append([(label, _LEAF)])
        elif len(unclosed) == 1:
            raise ItemError("has a closing bracket too many")
        else:
            node, *below = unclosed.pop()
            if len(below) == 1 and not node[0]:
                node = below[0]  # treebanks wrap each tree in a bare pair of brackets
            elif below:
                rules.append(bytes_hash(" ".join(name for name, _ in [node, *below]).encode()) >> 1)
                children += [child for _, child in below]
                ends.append(len(children))
                node = node[0], len(rules) - 1
            unclosed[-1].append(node)
    if len(unclosed) > 1:
        raise ItemError("has a bracket that never closes")
    if len(unclosed[0]) > 1:
        raise ItemError("has more text after the end of its tree")
    return np.array(rules, np.int64), np.array(ends, np.int64), np.array(children, np.int64)


@dataclass(frozen=True, kw_only=True)
class SubsetTree(ItemKernel):
    """Counts of shared tree fragments that keep whole productions (Collins and Duffy 2001)."""

    _takes = "tree"

    type: Literal["subset_tree"] = "subset_tree"
    decay: Annotated[
        Positive, Field(le=1, description="A fragment weighs this to the power of its productions.")
    ] = 0.4

    def _embed(self, pool: Pool) -> Embedding:
        from bunrui.numerics.compiled.tree_fragments import shared_fragments

        return Pairwise(pool.parsed(parse_tree), shared_fragments, float(self.decay))
