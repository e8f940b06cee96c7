from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task
from bunrui.learners.tree_arrays import Nodes, assembled
from bunrui.learners.tree_inputs import Inputs
from bunrui.learners.tuning import Outlook, Proposal
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import spread
from bunrui.schemas.fields import Count, Positive, Share

_MOST_VALUES = 8_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTrees(Classifier):
    """Deep trees with cuts at random places, grown by scikit-learn. Their log odds are averaged."""

    growth, encoding, in_own_units, takes_gaps = (1.15, 0.1), "trees", True, True

    trees: Annotated[Count, Field(le=10_000, description="How many to average.")] = 100
    leaf_rows: Annotated[Count, Field(description="The fewest rows in a leaf.")] = 1
    column_share: Annotated[
        Share, Field(gt=0, description="Of the features, tried at each cut.")
    ] = 0.4
    smoothing: Annotated[
        Positive, Field(le=1e6, description="The rows' worth by which a node leans on its parent.")
    ] = 2.0
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def learn(self, task: Task) -> Fitted:
        from sklearn.tree import ExtraTreeClassifier

        inputs, classes = Inputs.plain(task.rows), len(task.classes)
        given, weights = (
            np.asfortranarray(inputs.of(task.rows)),
            task.row_weights(self.class_weight),
        )
        gaps = bool(np.isnan(given).any())
        # Leaves grow with the table, so that the trees' size stays bounded.
        least = max(self.leaf_rows, len(given) * self.trees * (classes + 2) // (4 * _MOST_VALUES))
        seeds = np.random.default_rng(self.random_state).integers(2**31, size=self.trees)

        def grow(at: int) -> Any:
            if at and task.is_late:
                return None
            task.progress(at / self.trees)
            tree = ExtraTreeClassifier(
                min_samples_leaf=least, max_features=self.column_share, random_state=seeds[at]
            )
            return tree.fit(given, task.targets, weights / weights.mean(), check_input=gaps).tree_

        grown: list[Any] = [*spread(grow, range(self.trees)), None]
        grown = grown[: grown.index(None)]

        def joined(name: str) -> Array:
            return np.concatenate([getattr(tree, name) for tree in grown])

        sizes, cuts = (
            np.array([tree.node_count for tree in grown]),
            joined("threshold").clip(-3e37, 3e37),
        )
        rounded = cuts.astype(np.float32)
        nodes = Nodes(
            joined("children_left"),
            joined("children_right"),
            joined("feature"),
            np.where(rounded > cuts, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            joined("missing_go_to_left"),
            joined("weighted_n_node_samples"),
            joined("value")[:, 0].astype(np.float32),
        )
        logs = np.log(self._smoothed(nodes, sizes) + np.float32(1e-3 / classes)) / len(grown)
        nodes = nodes._replace(worths=np.diff(logs) if classes == 2 else logs)
        trees = assembled(nodes, sizes, 0 * sizes, np.zeros(classes), inputs)
        return Fitted(trees, {"nodes": len(cuts)}, {"trees": len(grown), "leaf_rows": least})

    def _smoothed(self, nodes: Nodes, sizes: Array) -> Array:
        """Each node's shares of the classes, drawn towards its parent's."""
        roots = np.cumsum(sizes) - sizes
        shares, level, own_root = nodes.worths, roots, roots.repeat(sizes)
        while len(level := level[nodes.lefts[level] >= 0]):
            parents = np.tile(level, 2)
            level = own_root[parents] + np.append(nodes.lefts[level], nodes.rights[level])
            leaning = self.smoothing / (nodes.rows[level, None] + self.smoothing)
            shares[level] += leaning * (shares[parents] - shares[level])
        return shares

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        many = {
            "trees": 30 if outlook.rows < 400 else 60,
            "column_share": 0.5 if outlook.width < 50 else 0.25,
        }
        return [Proposal(cls, 5, "none", many)] * (outlook.kind == "vector")

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        features = min(outlook.width, 1000) * proposal.params["column_share"]
        return proposal.params["trees"] * (
            5e-4 + outlook.rows * (5e-7 + 5e-8 * features + 1e-8 * outlook.classes)
        )
