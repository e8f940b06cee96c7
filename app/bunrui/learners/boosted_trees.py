import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import orjson
from pydantic import Field, StrictInt

from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task
from bunrui.learners.tree_arrays import Nodes, assembled
from bunrui.learners.tree_inputs import MOST_PAIRED_FEATURES, MOST_PAIRING_ROWS, Inputs
from bunrui.learners.trial_rows import TrialRows
from bunrui.learners.tuning import HeldOut, Outlook, Params, Proposal, Trial, geometric, staged
from bunrui.numerics.arrays import Array, Matrix
from bunrui.numerics.threads import library_threads
from bunrui.predictors.trees import Trees, trees_cost
from bunrui.schemas.fields import Count, NonNegative, Share

_CELLS_FOR_THREADS, _MANY_FEATURES = 200_000, 300
_LEAST_READABLE = 1e-30
"""XGBoost fails on a parameter that is too small for float32."""


@dataclass(kw_only=True, eq=False, repr=False)
class BoostedTrees(Classifier):
    """Gradient-boosted decision trees on the log loss, grown by XGBoost."""

    path, growth, encoding, in_own_units, takes_gaps = "rounds", (1.0, 0.0), "trees", True, True

    rounds: Annotated[
        Count, Field(le=100_000, description="Trees for each class, or in all for two.")
    ] = 200
    learning_rate: Annotated[Share, Field(gt=0, description="What each tree is scaled by.")] = 0.05
    depth: Annotated[Count, Field(le=20, description="The most cuts from root to leaf.")] = 6
    row_share: Annotated[Share, Field(gt=0, description="Of the rows, drawn for each tree.")] = 1.0
    column_share: Annotated[
        Share, Field(gt=0, description="Of the features, drawn for each tree.")
    ] = 0.7
    leaf_weight: Annotated[
        NonNegative, Field(le=1e9, description="The least Σ p(1 − p) in a leaf.")
    ] = 0.2
    l2: Annotated[NonNegative, Field(le=1e9, description="The penalty on a leaf's value.")] = 2.0
    bins: Annotated[
        Count, Field(ge=2, le=4096, description="The places where a feature may be cut.")
    ] = 256
    features: Annotated[
        Count | None, Field(description="Keep only so many, the best on their own.")
    ] = None
    pairs: Annotated[
        StrictInt,
        Field(
            ge=0, le=1000, description="Sums, differences, products and ratios of features to add."
        ),
    ] = 0
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def learn(self, task: Task) -> Fitted:
        boosting = _Boosting(self, task)
        boosting.advance(self.rounds)
        trees = boosting.trees()
        return Fitted(
            trees,
            {"trees": len(trees.firsts), "nodes": len(trees.lefts)},
            {"rounds": boosting.rounds},
        )

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        if outlook.kind != "vector":
            return []
        large = outlook.rows > 10_000
        usual: Params = {
            "row_share": 0.8,
            "column_share": 0.6,
            "leaf_weight": 0.5,
            "l2": 4.0,
            "bins": 256 if large else 64,
        }
        usual |= {"features": 100} if outlook.numbers > _MANY_FEATURES else {}
        shallow = usual | {"depth": 3, "row_share": 0.6, "column_share": 0.3, "bins": 64}
        deep = usual | {"depth": 9, "bins": 1024 if large and outlook.width < 20 else usual["bins"]}
        paired = usual | {"column_share": 0.4, "pairs": min(30, outlook.numbers * 3)}
        proposals = [
            Proposal(cls, 1, "none", usual),
            Proposal(cls, 7, "none", shallow if outlook.rows < 15_000 else deep),
            Proposal(cls, 12, "none", deep if outlook.rows < 15_000 else shallow, follows_up=True),
        ]
        return proposals + [Proposal(cls, 3, "none", paired)] * (
            outlook.numbers > 1 and outlook.rows >= 400
        )

    @classmethod
    def settings(cls, proposal: Proposal, outlook: Outlook, rows: TrialRows) -> list[Params]:
        """The rate is as low as leaves time for the rounds that it needs."""
        a_round = _round_seconds(proposal.params, outlook, outlook.final_rows)
        is_usual = not {"depth", "pairs"} & proposal.params.keys()
        least = 0.05 if outlook.rows >= 400 and is_usual else 0.08
        rate = float(f"{np.clip(20 * a_round / outlook.final_seconds, least, 0.4):.1g}")
        params = proposal.params | {"learning_rate": rate}
        return [params | {"rounds": rounds} for rounds in geometric(1.5 / rate, 150 / rate)]

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        pairing = (
            2e-9
            * min(outlook.rows, MOST_PAIRING_ROWS)
            * min(outlook.numbers, MOST_PAIRED_FEATURES) ** 2
        )
        return 20 * _round_seconds(proposal.params, outlook, outlook.rows) + 5 * pairing * (
            "pairs" in proposal.params
        )

    @classmethod
    def _trial(cls, family: Sequence[Self], task: Task, held: HeldOut) -> list[Trial]:
        # A fit on more rows is best stopped later, so the trial stops sooner than it would.
        sooner = (len(task.targets) / (task.final_size or len(task.targets))) ** 0.4

        def stages() -> Iterator[tuple[Array, float]]:
            boosting = _Boosting(family[0], task, held.rows)
            for learner in family:
                boosting.advance(rounds := math.ceil(learner.rounds * sooner))
                if boosting.rounds < rounds and learner is not family[0]:
                    return
                trees = learner.rounds * boosting.outputs
                yield (
                    boosting.held_out_scores(),
                    trees_cost(trees, trees * 2 ** (0.8 * learner.depth), 1),
                )

        return [trial._replace(seconds=trial.seconds / sooner) for trial in staged(stages(), held)]


def _round_seconds(params: Params, outlook: Outlook, rows: int) -> float:
    depth, width = (
        params.get("depth", 6),
        min(outlook.width, 1000) if outlook.sparse else outlook.width,
    )
    features = (params.get("features", width) + params.get("pairs", 0)) * params["column_share"]
    histograms = min(2**depth, rows / 20) * params["bins"] * features * 3e-9
    return outlook.outputs * (1e-4 + histograms + rows * (4e-8 + depth * (3e-9 + 5e-10 * features)))


class _Boosting:
    def __init__(self, learner: BoostedTrees, task: Task, held_out: Matrix = None) -> None:
        import xgboost

        self.task, self.rounds, self.last = task, 0, learner.rounds
        self.outputs = 1 if len(task.classes) == 2 else len(task.classes)
        weights = task.row_weights(learner.class_weight)
        self.inputs, self.biases = Inputs.plain(task.rows), task.log_priors(weights)
        if learner.features and learner.features < len(self.inputs.origins):
            self.inputs = self.inputs.best_alone(task, learner.features)
        if learner.pairs:
            self.inputs = self.inputs.with_pairs(
                task, learner.pairs, learner.random_state, _rough_scores
            )
        given = self.inputs.of(task.rows)
        threads = library_threads() if given.size > _CELLS_FOR_THREADS else 1
        start = self.biases[1:] - self.biases[0] if self.outputs == 1 else self.biases

        self.training = xgboost.QuantileDMatrix(
            given,
            label=task.targets,
            weight=weights if learner.class_weight or task.weights is not None else None,
            base_margin=np.tile(start.astype(np.float32), (len(given), 1)),
            max_bin=learner.bins,
            nthread=threads,
        )
        self.held_out = None if held_out is None else self.inputs.of(held_out)
        self.held_sums: Any = 0.0
        self.scored = 0
        fractions = {
            "eta": learner.learning_rate,
            "subsample": learner.row_share,
            "colsample_bytree": learner.column_share,
            "min_child_weight": learner.leaf_weight,
            "lambda": learner.l2,
        }
        params = {
            **{name: value and max(value, _LEAST_READABLE) for name, value in fractions.items()},
            "max_depth": learner.depth,
            "max_bin": learner.bins,
            "max_delta_step": 5,
            "seed": learner.random_state or 0,
            "seed_per_iteration": True,
            "nthread": threads,
            "base_score": 0.5,
            "verbosity": 0,
        }
        many = {"objective": "multi:softprob", "num_class": self.outputs}
        objective = {"objective": "binary:logistic"} if self.outputs == 1 else many
        self.booster = xgboost.Booster(params | objective, [self.training])

    def advance(self, rounds: int) -> None:
        while self.rounds < rounds and not (self.rounds and self.task.is_late):
            self.booster.update(self.training, self.rounds)  # xgboost.train cannot pause
            self.rounds += 1
            self.task.progress(min(self.rounds / self.last, 1))

    def held_out_scores(self) -> Array:
        assert self.held_out is not None
        if self.scored < self.rounds:
            zeros = np.zeros((len(self.held_out), self.outputs), np.float32)
            new = self.booster.inplace_predict(
                self.held_out,
                iteration_range=(self.scored, self.rounds),
                predict_type="margin",
                base_margin=zeros,
            )
            self.held_sums, self.scored = self.held_sums + new.reshape(zeros.shape), self.rounds
        return (
            self.held_sums * (np.array([-0.5, 0.5], np.float32) if self.outputs == 1 else 1)
        ) + self.biases.astype(np.float32)

    def trees(self) -> Trees:
        model = orjson.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]

        def joined(name: str, dtype: type) -> Array:
            return np.array([value for tree in model["trees"] for value in tree[name]], dtype)

        conditions = joined("split_conditions", np.float32)  # a leaf has its value there
        nodes = Nodes(
            joined("left_children", np.intp),
            joined("right_children", np.intp),
            joined("split_indices", np.intp),
            np.nextafter(conditions, np.float32(-np.inf)),
            joined("default_left", bool),
            joined("sum_hessian", float),
            conditions[:, None],
        )
        sizes = np.array([len(tree["left_children"]) for tree in model["trees"]])
        return assembled(nodes, sizes, np.array(model["tree_info"]), self.biases, self.inputs)


def _rough_scores(task: Task) -> Array:
    boosting = _Boosting(
        BoostedTrees(depth=3, learning_rate=0.2, bins=64, column_share=1), task, task.rows
    )
    boosting.advance(30)
    return boosting.held_out_scores()
