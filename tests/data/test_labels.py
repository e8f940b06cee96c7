import pytest

from tests.training import Trained, refusal


def table(*labels):
    return "size,label\n" + "".join(f"{at}.5,{label}\n" for at, label in enumerate(labels))


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["01", "1"], ["01", "1"]),
        (["+1", "-1"], [-1, 1]),
        (["10", "9.0"], [9, 10]),
        (["+1", "1"], ["+1", "1"]),
        (["NA", "EU", "None"], ["EU", "NA", "None"]),
        ([" b ", "a"], ["a", "b"]),
        (["=1+1", "<script>"], ["<script>", "=1+1"]),
    ],
)
def test_a_files_labels(written, classes):
    assert Trained(file=table(*written))["classes"] == classes


@pytest.mark.parametrize("labels", [[2, 10], ["10", "2"], [False, True], [0.5, 1.5]])
def test_json_labels_keep_their_type(labels):
    model = Trained(rows=[[1], [0]], labels=labels[::-1])
    assert repr(model["classes"]) == repr(model.labels([[0], [1]])) == repr(labels)


@pytest.mark.parametrize("labels", [[1, "1", "01"], [1, True, 0], [True, 1, 0]])
def test_mixed_types_are_refused(labels):
    assert refusal(Trained, rows=[[0], [1], [2]], labels=labels).code == "mixed_labels"


def test_rows_without_a_label_are_left_out_and_counted():
    model = Trained(file=table("a", "", "b", "?"))
    assert model["rows"] == 2
    assert "Left out 2 rows with a missing label." in model["warnings"]


def test_a_label_that_number_columns_use_for_missing_needs_a_decision():
    file = "size,label\n1,a\nNA,b\n3,NA\n4,b\n"
    assert "missing_labels" in refusal(Trained, file=file).detail
    assert Trained(file=file, missing_labels=["NA"])["classes"] == ["a", "b"]
    assert Trained(file=file, missing_labels=[])["classes"] == ["NA", "a", "b"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a"] * 3, "only one class"),
        ([""] * 3, "No row has a value"),
        ([f"{at}.99" for at in range(21)], "a measurement or an identifier"),
        ([*range(1001)] * 2, "the limit is 1,000"),
    ],
)
def test_labels_that_cannot_be_learnt_name_the_target(labels, cause):
    detail = refusal(Trained, file=table(*labels), target="label").detail
    assert cause in detail
    assert "the target 'label'" in detail
