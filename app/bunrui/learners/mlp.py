import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task, thinned
from bunrui.learners.tuning import WITH_TIME_TO_SPARE, Outlook, Proposal
from bunrui.numerics import network
from bunrui.numerics.arrays import Array, batches
from bunrui.numerics.network import Activation, Adam, Layers
from bunrui.predictors.network import Network
from bunrui.schemas.fields import Count, NonNegative, Positive

_MAX_PARAMETERS = 50_000_000
_ROWS_TO_SPARE = 500
_LEAST_GAIN = 1e-4
_PATIENT_EPOCHS, _PATIENT_STEPS = 10, 200


@dataclass(kw_only=True, eq=False, repr=False)
class Mlp(Classifier):
    """A multi-layer perceptron, trained by backpropagation with Adam."""

    hidden: Annotated[
        tuple[Count, ...], Field(max_length=20, description="The units in each hidden layer.")
    ] = (100,)
    activation: Annotated[Activation, Field(description="The hidden units' function.")] = "relu"
    learning_rate: Annotated[Positive, Field(description="Adam's step size.")] = 0.003
    max_epochs: Annotated[Count, Field(description="The most passes over the rows.")] = 1000
    l2: Annotated[
        NonNegative, Field(le=1e6, description="Adds ½ · l2 · ‖weights‖² to the mean loss.")
    ] = 0.0001
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def least_bytes(self, rows: int, width: int, classes: int) -> int:
        """The weights, their gradient, Adam's two averages and the best weights, in float32."""
        return 5 * 4 * network.parameter_count([width, *self.hidden, classes])

    def learn(self, task: Task) -> Fitted:
        sizes = [task.rows.shape[1], *self.hidden, len(task.classes)]
        if (parameters := network.parameter_count(sizes)) > _MAX_PARAMETERS:
            raise InputError(
                f"The network would have {parameters:,} weights, and the limit is "
                f"{_MAX_PARAMETERS:,}; make hidden smaller.",
                code="too_large",
            )
        descent = _Descent(self, task, sizes)
        with np.errstate(all="ignore"):
            best, history, converged = self._descend(descent, task)
        layers = Layers.viewing(best.astype(float), sizes)
        predictor = Network(**vars(layers), activation=self.activation)
        facts = {"epochs": len(history), "history": thinned(history)}
        return Fitted(predictor, facts, converged=converged)

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        own = [Proposal(cls, WITH_TIME_TO_SPARE)] * (outlook.kind == "vector")
        return own + super().proposals(outlook, asked)

    def _descend(
        self, descent: "_Descent", task: Task
    ) -> tuple[Array, list[dict[str, float]], bool]:
        """The best parameters seen, each epoch's losses, and whether the loss levelled off."""
        untrained = max(descent.loss(descent.training), math.log(len(task.classes)))
        patience = max(_PATIENT_EPOCHS, _PATIENT_STEPS // descent.steps_per_epoch)
        best, best_loss, last_gain = descent.parameters, math.inf, 0
        history: list[dict[str, float]] = []
        for epoch in range(1, self.max_epochs + 1):
            entry = {"epoch": epoch, "loss": descent.run_epoch()}
            if len(descent.held_out):
                entry["validation_loss"] = descent.loss(descent.held_out)
            watched = entry.get("validation_loss", entry["loss"])
            if not (entry["loss"] < 100 * untrained and math.isfinite(watched)):
                raise self._diverged()
            history.append(entry)
            if watched < best_loss - _LEAST_GAIN:
                best, best_loss, last_gain = descent.parameters.copy(), watched, epoch
            if epoch - last_gain >= patience:
                break
            task.progress(epoch / self.max_epochs)
        descent.parameters[:] = best
        if not descent.loss(descent.training) < 2 * untrained:
            raise self._diverged()
        return best, history, len(history) - last_gain >= patience

    def _diverged(self) -> InputError:
        return InputError(
            f"Training diverged at learning_rate {self.learning_rate:g}; "
            "lower it, or scale the columns.",
            code="diverged",
        )


class _Descent:
    """Mini-batch gradient descent on all rows but those held out for early stopping."""

    def __init__(self, mlp: Mlp, task: Task, sizes: list[int]) -> None:
        self.activation, self.l2, self.targets = mlp.activation, mlp.l2, task.targets
        self.random = np.random.default_rng(mlp.random_state)
        # Adam squares the gradients, which large cells would push past float32's range.
        dtype = np.float32 if abs(task.rows).max() < 1e6 else np.float64
        self.rows = task.rows.astype(dtype)
        weights = task.row_weights(mlp.class_weight)
        self.row_weights = (weights / weights.mean()).astype(dtype)
        self.training, self.held_out = self._split(task.final_size or len(task.targets))
        self.batch_size = int(np.clip(len(self.training) // 8, 32, 256))
        self.steps_per_epoch = math.ceil(len(self.training) / self.batch_size)

        self.parameters = network.initial_parameters(sizes, mlp.activation, self.random, dtype)
        self.gradient = np.zeros_like(self.parameters)
        self.layers = Layers.viewing(self.parameters, sizes)
        self.gradients = Layers.viewing(self.gradient, sizes)
        self.penalised = slice(sum(weights.size for weights in self.layers.weights))
        self.units = sum(sizes[1:])
        self.adam = Adam(self.parameters, mlp.learning_rate)

    def _split(self, size: int) -> tuple[Array, Array]:
        """Hold out every tenth row of each class, where there are rows to spare."""
        order = self.random.permutation(len(self.targets))
        order = order[np.argsort(self.targets[order], kind="stable")]
        rank = np.arange(len(order)) - np.searchsorted(self.targets[order], self.targets[order])
        held = rank % 10 == 9
        if size < _ROWS_TO_SPARE or held.sum() < len(held) // 20:
            held[:] = False
        return order[~held], order[held]

    def run_epoch(self) -> float:
        total = 0.0
        for batch in np.array_split(self.random.permutation(self.training), self.steps_per_epoch):
            total += len(batch) * network.backpropagate(
                self.layers,
                self.activation,
                self.rows[batch],
                self.targets[batch],
                self.row_weights[batch],
                self.gradients,
            )
            self.gradient[self.penalised] += self.l2 * self.parameters[self.penalised]
            self.adam.step(self.gradient)
        return total / len(self.training)

    def loss(self, rows: Array) -> float:
        total = 0.0
        for part in batches(len(rows), self.units):
            batch = rows[part]
            logits = network.forward(self.layers, self.activation, self.rows[batch])[1][-1]
            loss, _ = network.cross_entropy(logits, self.targets[batch], self.row_weights[batch])
            total += len(batch) * loss
        return total / len(rows)
