"""Training by each method, with no validation, and by `auto`."""

from functools import partial

import pandas as pd
from sklearn.base import clone
from sklearn.cross_decomposition import CCA
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

from benchmarks.doors_bench import Beside, Feature, Ways
from benchmarks.doors_inputs import peer_encoder
from bunrui.learners import LEARNERS, Auto
from bunrui.learners.base import PairedProjection

_BUDGET, _SECOND_VIEW = 2, ["n10", "n11"]
PEERS = {
    "nearest_prototype": NearestCentroid(),
    "perceptron": Perceptron(),
    "adaline": RidgeClassifier(),
    "fisher": LinearDiscriminantAnalysis(),
    "linear_svm": LinearSVC(),
    "knn": KNeighborsClassifier(),
    "svm": SVC(),
    "kernel_fisher": make_pipeline(Nystroem(n_components=1000), LinearDiscriminantAnalysis()),
    "mlp": MLPClassifier(early_stopping=True),
    "logistic": LogisticRegression(),
    "boosted_trees": XGBClassifier(n_estimators=200, learning_rate=0.05, colsample_bytree=0.7),
    "extra_trees": ExtraTreesClassifier(max_features=0.4, n_jobs=-1),
    "pca": PCA(2),
    "kernel_pca": KernelPCA(2, kernel="rbf"),
    "cca": CCA(2),
}
_ROWS_AND_POWER = {
    "svm": (500, 2),
    "boosted_trees": (500, 1),
    "extra_trees": (500, 1.1),
    **dict.fromkeys(["kernel_fisher", "kernel_pca", "kernel_cca", "smoothing_spline"], (150, 3)),
    "learned_kernel": (100, 2),
}


def _served_ways(bench, rows, **fields):
    file, table = bench.file(rows), bench.table(rows)
    options = [f"--set={name}={value}".replace("'", '"') for name, value in fields.items()]
    return {
        "http": bench.post("/train", file, name="timed", **fields),
        "client": partial(bench.client.train, "timed", table, progress=False, **fields),
        "cli": bench.command("train", file, "--name", "timed", *options),
    }


def _method(bench, algorithm, rows):
    learner, peer = LEARNERS[algorithm], PEERS.get(algorithm)
    is_paired = issubclass(learner, PairedProjection)
    fields = {"paired_columns": _SECOND_VIEW, "ignore": ["label"]} if is_paired else {}
    width = 1 if algorithm == "smoothing_spline" else None
    if width:
        fields["ignore"] = [*bench.table(rows).columns.drop(["n3", *_SECOND_VIEW])]

    def arrays(table):
        wanted = table[_SECOND_VIEW].to_numpy() if is_paired else table["label"].factorize()[0]
        return peer_encoder().fit_transform(table)[:, :width], wanted

    ready, beside = arrays(bench.table(rows)), {}
    if peer is not None:
        name = type(peer[0] if hasattr(peer, "steps") else peer).__name__
        beside["python"] = Beside(name, lambda: clone(peer).fit(*ready))
        beside["http"] = Beside(
            f"pandas, {name}", lambda: clone(peer).fit(*arrays(pd.read_csv(bench.file(rows))))
        )
    served = _served_ways(bench, rows, algorithm=algorithm, validation="none", **fields)
    return Ways(lambda: learner().fit(*ready), **served, beside=beside)


def _auto(bench, rows):
    table = bench.table(rows)
    return Ways(
        lambda: Auto(budget=_BUDGET).fit(table.drop(columns="label"), table["label"]),
        **_served_ways(bench, rows, budget=_BUDGET),
        beside=dict.fromkeys(["python", "http"], Beside("its budget", _BUDGET)),
    )


def train(bench):
    for algorithm in LEARNERS:
        sizes = _ROWS_AND_POWER.get(algorithm, (1000, 1))
        yield Feature(algorithm, partial(_method, bench, algorithm), *sizes)


def auto(bench):
    yield Feature("auto", partial(_auto, bench), 1000, power=0)
