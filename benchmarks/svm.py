"""SVM training beside LIBSVM, as scikit-learn ships it."""

from sklearn.svm import SVC

from benchmarks import datasets
from benchmarks.measure import Table, in_new_process, timed
from bunrui.learners import Svm
from bunrui.schemas.training import TrainRequest
from bunrui.services.training import train
from tests.oracles import dual_objective
from tests.public_data import public


def train_a9a_as_the_service_does():
    request = TrainRequest(name="a9a", algorithm="svm", scale="none")
    return train(request, public("libsvm/a9a").read_bytes())[1].metrics.accuracy


def compare(table, name, rows, labels):
    ours, model = timed(lambda: Svm().fit(rows, labels))
    theirs, oracle = timed(lambda: SVC(cache_size=2000).fit(rows, labels))
    ratio = theirs.median / ours.median
    difference = abs(model.facts_["objective"] / dual_objective(oracle) - 1)
    table.row(name, ours, theirs, ratio, f"{difference:.1e}")
    table.expect(ratio >= 5, f"5 × on {name}")
    table.expect(difference < 1e-3, f"the same objective on {name}")


def run():
    Svm().fit([[0], [1]], [0, 1])  # loads the compiled loop
    table = Table(
        "SVM training (seconds)", "Data", "Bunrui", "LIBSVM", "Ratio", "Objectives differ by"
    )
    compare(table, "MAGIC, C 1", *datasets.magic())
    compare(table, "a9a", *datasets.a9a())
    yield table

    table = Table("From file to validated model", "Data", "Accuracy", "Peak memory (MB)")
    accuracy, megabytes = in_new_process(train_a9a_as_the_service_does)
    table.row("a9a", f"{accuracy:.1%}", megabytes)
    table.expect(megabytes < 1000, "a9a under 1 GB")
    yield table
