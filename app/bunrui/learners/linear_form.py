"""A predictor's scores as weights and biases, where they are linear."""

import numpy as np

from bunrui.numerics.arrays import Array
from bunrui.predictors.base import Predictor
from bunrui.predictors.duels import Duels
from bunrui.predictors.linear import LinearScores


def linear_form(predictor: Predictor) -> tuple[Array, Array]:
    """Features × classes, and a bias a class. An AttributeError makes `hasattr` false."""
    if type(predictor) is LinearScores:
        weights, biases, origin = predictor.weights, predictor.biases, predictor.origin
    elif (
        isinstance(predictor, Duels)
        and predictor.kernel["type"] == "linear"
        and len(predictor.biases) == 2
    ):
        second = predictor.vectors.T @ (predictor.alphas[:, 0] - predictor.alphas[:, 1])
        weights, origin = np.column_stack([-second, second]), predictor.origin
        biases = predictor.biases[[0, 1], [1, 0]]
    else:
        raise AttributeError("Only a linear method has coef_ and intercept_.")
    return weights, biases if origin is None else biases - origin @ weights
