import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from tests.public_data import public
from tests.training import Trained, refusal

FROM_ONE, FROM_ZERO = "+1 1:2 3:4\n-1 2:5\n", "+1 0:2 2:4\n-1 1:5\n"


def test_agrees_with_scikit_learns_reader():
    path = public("libsvm/heart_scale")
    rows, labels = load_svmlight_file(path)
    model = Trained(file=path.read_bytes())
    assert np.array_equal(model.read(file=path.read_bytes())[0].numbers, rows.toarray())
    assert model["classes"] == sorted(set(labels))


@pytest.mark.parametrize(("training", "test"), [(FROM_ONE, "1 2:7\n"), (FROM_ZERO, "1 1:7\n")])
def test_a_test_file_lines_up_without_the_first_or_last_feature(training, test):
    model = Trained(file=training, scale="none")
    assert model["fit"]["prototypes"] == {"1": [2, 0, 4], "-1": [0, 5, 0]}
    assert model.read(file=test)[0].numbers.tolist() == [[0, 7, 0]]


@pytest.mark.parametrize(
    ("training", "test", "first"), [(FROM_ONE, FROM_ZERO, 0), (FROM_ZERO, FROM_ONE, 1)]
)
def test_a_test_file_numbered_the_other_way_is_never_misread(training, test, first):
    model = Trained(file=training)
    assert refusal(model.labels, file=test).code == "ambiguous_index"
    assert model.labels(file=test, first_index=first) == [1, -1]


def test_wide_rows_stay_sparse_and_uncentred():
    model = Trained("svm", file="a 1:1 50000:2\nb 7:1\n")
    matrix = model.stored.encoders[0].encode(model.read(file="a 7:3\n")[0])
    assert sparse.issparse(matrix)
    assert (matrix.shape, matrix.nnz) == ((1, 50000), 1)


@pytest.mark.parametrize("pair", ["2:x", "2:nan", "2:1e999", "1:1", "99999999:1"])
def test_a_bad_pair_is_named(pair):
    assert f"Line 3: '{pair}'" in refusal(Trained, file=f"{FROM_ONE}1 1:1 {pair}\n").detail
