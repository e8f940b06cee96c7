import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tests.public_data import public
from tests.training import Trained, refusal

FRUIT = "grams,colour,label\n180,red,apple\n170,green,apple\n90,yellow,lemon\n100,yellow,lemon\n"


def encoded(model, rows):
    return model.stored.encoders[0].encode(model.read(rows)[0])


@pytest.mark.parametrize(
    ("scale", "scaler"), [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1)))]
)
def test_numbers_are_scaled_and_categories_are_not(scale, scaler):
    scaler.fit([[180], [170], [90], [100]])
    matrix = encoded(Trained(file=FRUIT, scale=scale), [[200, "red"]])
    assert np.allclose(matrix, [[scaler.transform([[200]])[0, 0], 0, 1, 0]])


def test_missing_cells_are_imputed_and_unseen_categories_are_none():
    model, rows = Trained(file=FRUIT, scale="none"), [[None, None], [1, "blue"]]
    assert encoded(model, rows).tolist() == [[135, 0, 0, 0], [1, 0, 0, 0]]
    unseen, imputed = model.read(rows)[1]
    assert "'blue'" in unseen
    assert "2 missing cells in 'grams', 'colour'" in imputed


@pytest.mark.parametrize("marker", ["?", "NA", "nan", ""])
def test_a_number_column_with_gaps_is_still_numbers(marker):
    model = Trained(file=FRUIT.replace("170", marker), scale="none")
    assert model.types["grams"] == "number"
    assert model["fit"]["prototypes"]["apple"][0] == (180 + 100) / 2


def test_one_broken_number_is_named():
    cells = [f"{at % 900}.25" for at in range(1000)]
    cells[700] = "12..5"
    file = "size,label\n" + "".join(f"{cell},{'ab'[at % 2]}\n" for at, cell in enumerate(cells))
    model = Trained(file=file)
    assert "'size' has 1 cell with no number, read as missing: '12..5'" in model["warnings"][0]
    error = refusal(model.scores, file=file.replace("12..5", "13..5"))
    assert "Row 701 (line 702), column 'size': '13..5'" in error.detail


def test_objects_match_by_name():
    model = Trained(file=FRUIT)
    expected = model.scores([[150, "green"]])
    assert np.array_equal(model.scores([{"colour": "green", "more": 1, "grams": 150}]), expected)
    assert np.array_equal(model.scores([{" Colour": "green", "GRAMS": 150.0}]), expected)
    assert "'colour'" in refusal(model.scores, [{"grams": 150}]).detail
    assert refusal(model.scores, [[150]]).code == "wrong_width"
    assert refusal(model.scores, [[True, "red"]]).code == "bad_cell"


def test_a_category_is_the_same_as_text_or_as_a_number():
    model = Trained(file="kind,label\n2,a\n5.0,b\n7,c\n", types={"kind": "category"})
    assert model.labels([[2], ["2"], [2.0], [5], ["5"]]) == ["a", "a", "a", "b", "b"]


def test_identifiers_are_dropped_but_unnamed_vectors_keep_every_column():
    rows, labels = [[at, f"id-{at}", at % 7] for at in range(40)], ["a"] * 20 + ["b"] * 20
    named = Trained(rows=rows, labels=labels, columns=["n", "code", "size"])
    assert [column["name"] for column in named["dropped"]] == ["n", "code"]
    assert len(Trained(rows=rows, labels=labels)["columns"]) == 3


def test_the_target_is_never_guessed():
    error = refusal(Trained, file=public("tables/penguins_raw.csv").read_bytes())
    assert error.code == "missing_target"
    assert "'Species'" in error.detail
    assert "Comments" not in error.detail


@pytest.mark.parametrize("target", [None, "label", "LABEL", 2, -1, "-1"])
def test_the_target_by_name_or_position(target):
    assert Trained(file=FRUIT, target=target)["target"] == "label"


@pytest.mark.parametrize(
    "file",
    [
        "grams,colour\n175,red\n95,yellow\n",
        "label,colour,grams\n,red,175\n,yellow,95\n",
        "175,red\n95,yellow\n",
        "175,red,apple\n95,yellow,lemon\n",
    ],
)
def test_a_file_to_score_needs_neither_target_nor_header(file):
    model = Trained(file=FRUIT)
    assert np.array_equal(model.scores(file=file), model.scores([[175, "red"], [95, "yellow"]]))
