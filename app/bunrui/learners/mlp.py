import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task, thinned
from bunrui.learners.trial_rows import TrialRows
from bunrui.learners.tuning import HeldOut, Outlook, Params, Proposal, Trial, geometric, staged
from bunrui.numerics import network
from bunrui.numerics.arrays import Array, batches
from bunrui.numerics.network import Activation, Adam, Layers
from bunrui.predictors.network import Network
from bunrui.schemas.fields import Count, NonNegative, Positive, Share

_MAX_PARAMETERS = 50_000_000
_ROWS_TO_SPARE = 500
_LEAST_GAIN = 1e-4
_MASK_CELLS = 50_000
_PATIENT_EPOCHS, _PATIENT_STEPS = 10, 200


@dataclass(kw_only=True, eq=False, repr=False)
class Mlp(Classifier):
    """A multi-layer perceptron, trained by backpropagation with Adam."""

    path = "epochs"

    hidden: Annotated[
        tuple[Count, ...], Field(max_length=20, description="The units in each hidden layer.")
    ] = (100,)
    activation: Annotated[Activation, Field(description="The hidden units' function.")] = "relu"
    learning_rate: Annotated[Positive, Field(description="Adam's step size.")] = 0.003
    max_epochs: Annotated[Count, Field(description="The most passes over the rows.")] = 1000
    l2: Annotated[
        NonNegative, Field(le=1e6, description="Adds ½ · l2 · ‖weights‖² to the mean loss.")
    ] = 0.0001
    weight_decay: Annotated[
        NonNegative, Field(le=10, description="Shrinks by this × the rate at each step.")
    ] = 0.0
    dropout: Annotated[
        Share, Field(le=0.9, description="Of the hidden units, left out at each step.")
    ] = 0.0
    epochs: Annotated[
        Count | None, Field(description="Passes over all rows, in place of stopping early.")
    ] = None
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def least_bytes(self, rows: int, width: int, classes: int) -> int:
        """The weights, their gradient, Adam's two averages and the best weights, in float32."""
        return 5 * 4 * network.parameter_count([width, *self.hidden, classes])

    def _sizes(self, task: Task) -> list[int]:
        sizes = [task.rows.shape[1], *self.hidden, len(task.classes)]
        if (parameters := network.parameter_count(sizes)) > _MAX_PARAMETERS:
            raise InputError(
                f"The network would have {parameters:,} weights, and the limit is "
                f"{_MAX_PARAMETERS:,}; make hidden smaller.",
                code="too_large",
            )
        return sizes

    def learn(self, task: Task) -> Fitted:
        descent = _Descent(self, task, self._sizes(task))
        best, history, converged = self._descend(descent, task)
        facts = {"epochs": len(history), "history": thinned(history)}
        return Fitted(
            descent.network(best), facts, {"epochs": self.epochs and len(history)}, converged
        )

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        if outlook.kind != "vector" or (outlook.sparse and not asked):
            return []
        usual = {"hidden": [128, 128], "dropout": 0.2, "l2": 0.0, "weight_decay": 0.2}
        wide = usual | {"hidden": [256, 256], "dropout": 0.1, "learning_rate": 0.002}
        return [
            Proposal(cls, 2, "robust" if outlook.is_vast else "piecewise", usual),
            Proposal(cls, 10, "robust", wide, follows_up=True),
        ]

    @classmethod
    def settings(cls, proposal: Proposal, outlook: Outlook, rows: TrialRows) -> list[Params]:
        return [proposal.params | {"epochs": epochs} for epochs in geometric(1, 200, 1.45)]

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        weights = network.parameter_count(
            [int(outlook.width), *proposal.params["hidden"], outlook.classes]
        )
        return 5 * (outlook.rows + 500) * (1e-6 + 1e-10 * weights)

    @classmethod
    def _trial(cls, family: Sequence[Self], task: Task, held: HeldOut) -> list[Trial]:
        if not all(learner.epochs for learner in family):
            return super()._trial(family, task, held)

        # On many times the rows, each epoch takes as many more steps, so the trial needs more.
        longer = max((task.final_size or 0) / len(task.targets) / 2, 1) ** 0.7

        def stages() -> Iterator[tuple[Array, float]]:
            descent = _Descent(family[0], task, family[0]._sizes(task))
            for learner in family:
                while descent.epochs < round((learner.epochs or 0) * longer):
                    if descent.epochs and task.is_late:
                        break
                    descent.run_epoch()
                if (
                    descent.epochs < round((learner.epochs or 0) * longer)
                    and learner is not family[0]
                ):
                    return
                predictor = descent.network(descent.adam.average)
                yield predictor.values(held.rows), predictor.cost

        return [trial._replace(seconds=trial.seconds / longer) for trial in staged(stages(), held)]

    def _descend(
        self, descent: "_Descent", task: Task
    ) -> tuple[Array, list[dict[str, float]], bool]:
        """The parameters to keep, each epoch's losses, and whether it ended as it was meant to."""
        patience = max(_PATIENT_EPOCHS, _PATIENT_STEPS // descent.steps_per_epoch)
        best, best_loss, last_gain = descent.adam.average, math.inf, 0
        history: list[dict[str, float]] = []
        for epoch in range(1, (most := self.epochs or self.max_epochs) + 1):
            history.append(entry := {"epoch": epoch, "loss": descent.run_epoch()})
            if len(descent.held_out):
                entry["validation_loss"] = descent.loss(descent.held_out)
            watched = entry.get("validation_loss", entry["loss"])
            if self.epochs or watched < best_loss - _LEAST_GAIN:
                best, best_loss, last_gain = descent.adam.average.copy(), watched, epoch
            if epoch - last_gain >= patience or task.is_late:
                break
            task.progress(epoch / most)
        descent.adam.average[:] = best
        if not descent.loss(descent.training[:5000]) < 2 * descent.untrained:
            raise self._diverged()
        return best, history, bool(self.epochs) or len(history) - last_gain >= patience

    def _diverged(self) -> InputError:
        return InputError(
            f"Training diverged at learning_rate {self.learning_rate:g}; "
            "lower it, or scale the columns.",
            code="diverged",
        )


class _Descent:
    """Mini-batch gradient descent on all rows but those held out for early stopping."""

    def __init__(self, mlp: Mlp, task: Task, sizes: list[int]) -> None:
        self.mlp, self.task, self.sizes, self.targets, self.epochs = (
            mlp,
            task,
            sizes,
            task.targets,
            0,
        )
        self.random = np.random.default_rng(mlp.random_state)
        # Adam squares the gradients, which large cells would push past float32's range.
        dtype: Any = np.float32 if max(task.rows.max(), -task.rows.min()) < 1e6 else np.float64
        self.rows = task.rows.astype(dtype)
        weights = task.row_weights(mlp.class_weight)
        self.row_weights = (weights / weights.mean()).astype(dtype)
        self.training, self.held_out = self._split(
            0 if mlp.epochs else task.final_size or len(task.targets)
        )
        self.batch_size = int(np.clip(len(self.training) // 8, 32, 256))
        self.steps_per_epoch = math.ceil(len(self.training) / self.batch_size)

        self.parameters = network.initial_parameters(sizes, mlp.activation, self.random, dtype)
        self.gradient = np.zeros_like(self.parameters)
        self.layers = Layers.viewing(self.parameters, sizes)
        self.gradients = Layers.viewing(self.gradient, sizes)
        self.penalised = slice(sum(weights.size for weights in self.layers.weights))
        self.units = sum(sizes[1:])
        self.adam = Adam(self.parameters, mlp.learning_rate, mlp.weight_decay)
        self.averaged = Layers.viewing(self.adam.average, sizes)
        self.layers.biases[-1][:] = self.averaged.biases[-1][:] = task.log_priors(weights)
        self.untrained = max(self.loss(self.training[:5000]), math.log(len(task.classes)))
        kept = (
            self.random.random(_MASK_CELLS + self.batch_size * self.units, np.float32)
            >= mlp.dropout
        )
        self.mask_cells = kept.astype(dtype) / dtype(1 - mlp.dropout)

    def _split(self, size: int) -> tuple[Array, Array]:
        """Hold out every tenth row of each class, where there are rows to spare."""
        order = self.random.permutation(len(self.targets))
        order = order[np.argsort(self.targets[order], kind="stable")]
        rank = np.arange(len(order)) - np.searchsorted(self.targets[order], self.targets[order])
        held = rank % 10 == 9
        if size < _ROWS_TO_SPARE or held.sum() < len(held) // 20:
            held[:] = False
        return order[~held], order[held]

    def network(self, parameters: Array) -> Network:
        layers = Layers.viewing(parameters.astype(float), self.sizes)
        return Network(**vars(layers), activation=self.mlp.activation)

    def _masks(self, rows: int) -> list[Array]:
        """Cut from one long random run, as drawing each afresh would cost as much as its layer."""
        hidden = self.sizes[1:-1] if self.mlp.dropout else []
        starts = self.random.integers(_MASK_CELLS, size=len(hidden)).tolist()
        return [
            self.mask_cells[at : at + rows * n].reshape(rows, n)
            for at, n in zip(starts, hidden, strict=True)
        ]

    @np.errstate(all="ignore")
    def run_epoch(self) -> float:
        total, mlp = 0.0, self.mlp
        for batch in np.array_split(self.random.permutation(self.training), self.steps_per_epoch):
            given = self.rows[batch], self.targets[batch], self.row_weights[batch]
            masks = self._masks(len(batch))
            total += len(batch) * network.backpropagate(
                self.layers, mlp.activation, *given, self.gradients, masks
            )
            if mlp.l2:
                self.gradient[self.penalised] += mlp.l2 * self.parameters[self.penalised]
            self.adam.step(self.gradient)
        self.epochs += 1
        if not total / len(self.training) < 100 * self.untrained:
            raise mlp._diverged()
        return total / len(self.training)

    @np.errstate(all="ignore")
    def loss(self, rows: Array) -> float:
        total = 0.0
        for batch in (rows[part] for part in batches(len(rows), self.units)):
            logits = network.forward(self.averaged, self.mlp.activation, self.rows[batch])[1][-1]
            total += float(
                network.row_losses(logits, self.targets[batch]) @ self.row_weights[batch]
            )
        return total / len(rows)
