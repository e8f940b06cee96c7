"""After its rehearsal, no prediction of a model needs a loop that the process has not got."""

import sys
from itertools import product

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher
from scipy import sparse

from bunrui.learners import CLASSIFIERS
from bunrui.local.models import LocalModel
from bunrui.local.training import train_locally
from bunrui.model.rehearsal import rehearse
from bunrui.model.stored import load_model, state_of

ROWS = np.random.default_rng(0).normal(size=(300, 6))
WORDS = [
    {"text": f"word{at % 7} term{at % 11} and more {at}", "kind": "ab"[at % 2]} for at in range(300)
]
CASES = {
    **{name: (name, {}, ROWS) for name in CLASSIFIERS if name != "smoothing_spline"},
    **{
        f"{name} {kernel}": (name, {"kernel": kernel}, ROWS)
        for name, kernel in product(("svm", "knn"), ("laplacian", "polynomial", "linear"))
    },
    "sparse svm": ("svm", {}, sparse.csr_array(ROWS.clip(0))),
    "sparse knn": ("knn", {}, sparse.csr_array(ROWS.clip(0))),
    "text": ("extra_trees", {"trees": 3}, WORDS),
    "alignment": ("svm", {"kernel": "local_alignment"}, ["GGGAAACCC", "ACGU", "GGAC"] * 4),
    "fragments": ("knn", {"kernel": "subset_tree"}, ["(S a)", "(S b)", "(S (T a) b)"] * 4),
}


def loops():
    modules = [m for name, m in list(sys.modules.items()) if ".numerics.compiled." in name]
    return {loop for m in modules for loop in vars(m).values() if isinstance(loop, Dispatcher)}


def in_memory():
    return {(loop.__name__, signature) for loop in loops() for signature in loop.signatures}


def batches_of(rows):
    if isinstance(rows, list):
        return [rows[:1], rows]
    many = rows[np.arange(3000) % rows.shape[0]]
    if sparse.issparse(rows):
        return [rows[:1], rows[:40].toarray(), many]
    (frozen := rows.copy()).flags.writeable = False
    return [rows[:1].tolist(), rows[:10], np.asfortranarray(rows[:40]), frozen, rows * 1e6, many]


@pytest.mark.parametrize(("classes", "keeps_rows"), [(3, True), (2, False)])
@pytest.mark.parametrize("case", CASES)
def test_no_prediction_compiles_or_loads_a_loop(case, classes, keeps_rows, caplog):
    algorithm, params, rows = CASES[case]
    labels = (np.arange(len(rows) if isinstance(rows, list) else rows.shape[0]) % classes).tolist()
    fields = {"algorithm": algorithm, "params": params, "labels": labels, "validation": "none"}
    trained = train_locally(rows, None, fields)
    model = load_model(
        state_of(trained.model if keeps_rows else trained.model.without_training_rows())
    )
    for loop in loops():
        loop._reset_overloads()
    rehearse(model, novelty=True)
    assert "trial predictions" not in caplog.text
    rehearsed, served = in_memory(), LocalModel(model, trained.report)
    for batch in batches_of(rows):
        served.predict(batch)
        served.predict(batch, include=["scores", "probabilities"])
        if keeps_rows:
            served.predict(batch, include=["novelty"])
    for batch in batches_of(rows)[:2]:
        served.predict(batch, include=["explanations"])
    assert in_memory() == rehearsed
