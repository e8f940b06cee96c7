"""The linear methods and the MLP beside scikit-learn's, and how training grows with the rows."""

import warnings

import numpy as np
from sklearn import discriminant_analysis, linear_model, neural_network, svm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from benchmarks import datasets
from benchmarks.measure import Table, in_new_process, timed
from bunrui import learners
from bunrui.fitting.warm_up import load_compiled_code


def noisy(size):
    random = np.random.default_rng(0)
    rows = random.normal(size=(size, 20))
    return rows, rows[:, 0] + rows[:, 1] + rows[:, 2] ** 2 / 2 + random.normal(0, 0.3, size) > 0.5


def pairs():
    """Each with the ratio that it should reach."""
    tall, shape = noisy(1_250_000), "1,000,000 × 20"
    yield "linear_svm", shape, 2, tall, learners.LinearSvm(), svm.LinearSVC()
    yield "perceptron", shape, 2, tall, learners.Perceptron(), linear_model.Perceptron()
    synthetic = make_classification(125_000, 50, n_informative=20, random_state=0)
    lda = discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")
    yield "fisher", "100,000 × 50", 1, synthetic, learners.Fisher(), lda
    yield "linear_svm", "a9a", 1, datasets.a9a(), learners.LinearSvm(), svm.LinearSVC(loss="hinge")
    mlp = neural_network.MLPClassifier(early_stopping=True, random_state=0)
    yield "mlp", "letter", 1, datasets.standardised("letter.csv", 0), learners.Mlp(), mlp


def beside_scikit_learn():
    table = Table(
        "Training (seconds)",
        "Method",
        "Data",
        "Bunrui",
        "scikit-learn",
        "Ratio",
        "Accuracy",
        "Theirs",
    )
    for name, data, target, (rows, labels), *models in pairs():
        test = np.arange(len(labels)) % 5 == 0
        train = rows[~test], labels[~test]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            ours, theirs = (
                timed(lambda m=model, t=train: m.fit(*t), seconds=5)[0] for model in models
            )
        scores = [model.score(rows[test], labels[test]) for model in models]
        table.row(
            name, data, ours, theirs, theirs.median / ours.median, *(f"{s:.1%}" for s in scores)
        )
        table.expect(
            target * ours.median < theirs.median and scores[0] > scores[1] - 0.005,
            f"{target} × scikit-learn, as accurate: {name} on {data}",
        )
    return table


def fit_and_predict(algorithm, size):
    load_compiled_code()
    rows, labels = noisy(size)
    learner = learners.CLASSIFIERS[algorithm]
    return timed(lambda: learner().fit(rows, labels).predict(rows[:1000]))[0]


def growth():
    columns = "Rows", "Seconds", "Peak memory (MB)", "Seconds at a tenth", "Memory at a tenth"
    table = Table("Fitting rows of 20 features, and predicting 1,000", "Method", *columns)
    for algorithm in ("svm", "knn", "linear_svm", "fisher", "perceptron", "adaline"):
        size = 200_000 if algorithm == "svm" else 1_000_000
        whole, tenth = (in_new_process(fit_and_predict, algorithm, n) for n in (size, size // 10))
        table.row(algorithm, f"{size:,}", *whole, *tenth)
        table.expect(whole[1] < 2000, f"{algorithm} under 2 GB")
        if algorithm != "svm":  # whose support vectors grow with the rows too
            # A tenth of the rows fits the processor's cache, which is worth up to twice.
            table.expect(whole[0].median < 20 * tenth[0].median, f"{algorithm} grows linearly")
    return table


def run():
    load_compiled_code()
    yield beside_scikit_learn()
    yield growth()
