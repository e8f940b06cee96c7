"""The models that every server serves: as a peer's estimator, and as the fields of our /train."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

_PIXELS, _DIGITS = load_digits(return_X_y=True)
ROWS, LABELS = _PIXELS.tolist(), _DIGITS.tolist()


class Served(NamedTuple):
    title: str
    estimator: object
    fields: dict
    rows: list
    labels: list


def _trees():
    """XGBoost grows ours too. With even classes and no sampling, it grows the same ones."""
    most = np.bincount(_DIGITS).min()
    even = np.concatenate([np.flatnonzero(digit == _DIGITS)[:most] for digit in range(10)])
    ours = {"rounds": 100, "learning_rate": 0.1, "column_share": 1, "leaf_weight": 1, "l2": 1}
    return Served(
        "1,000 boosted trees",
        XGBClassifier(
            n_estimators=100, learning_rate=0.1, max_delta_step=5, base_score=0, n_jobs=1
        ),
        {"algorithm": "boosted_trees", "params": ours, "scale": "none", "validation": "none"},
        _PIXELS[even].tolist(),
        _DIGITS[even].tolist(),
    )


MODELS = {
    "svm": Served(
        "an SVM", make_pipeline(StandardScaler(), SVC()), {"algorithm": "svm"}, ROWS, LABELS
    ),
    "trees": _trees(),
}


def unseen_rows():
    """Means of two digits, on which models that differ soon disagree."""
    return ((_PIXELS[:500] + _PIXELS[-500:]) // 2).tolist()
