"""Many rows of numbers are parsed straight into a matrix, and answered in the worker."""

import json
import time

import numpy as np
import psutil
import pytest

from bunrui.api.json_matrix import split_matrix
from tests.server import Server, problem

ROWS = np.random.default_rng(0).normal(size=(3000, 2)).tolist()
PADDING = "[1, 2], " * 2000


def test_the_matrix_is_what_the_standard_parser_reads():
    cells = "0, -0.0, 1e-400, 1E3, 0.1, 9007199254740991, 2.2250738585072011e-308, -7"
    fields = '"model": "a[\\"\\u00e9", "include": ["scores"], "threshold": 1.0, "version": null'
    body = f'\n{{{fields}, "rows": [ {f"[{cells}] ," * 500} [{cells}]]}}'
    others, table = split_matrix(body.encode())
    expected = json.loads(body)
    assert table.columns.T.tolist() == expected["rows"]
    assert repr(json.loads(others)) == repr(expected | {"rows": None})


@pytest.mark.parametrize(
    "last",
    [
        *("[1]", "[1, 2, 3]", "[1], [1, 2, 3]", "1, 2", "[1, [2]]", "[[], [1, 2]]", "[]", "{}"),
        *("[1, nul]", "[1, true]", '[1, "2"]', "[1, NaN]", "[1, 1e999]", "[1, 9007199254740993]"),
        *("[1, 2],", "[1, 02]", f"[1, {10**30}]", '[1, 2]], "rows": [[1, 2]'),
        *("null", "[1, false]", "[[1, 2], [3, 4]]", '{"a": 1}'),
    ],
)
@pytest.mark.parametrize("above", [PADDING, f"[null, 2], {PADDING}"], ids=["full", "gap"])
def test_anything_else_is_left_to_the_full_rules(above, last):
    assert split_matrix(f'{{"rows": [{above}[1, 2]]}}'.encode()) is not None
    assert split_matrix(f'{{"rows": [{above}{last}]}}'.encode()) is None


def test_cells_that_are_all_lists_make_no_matrix():
    assert split_matrix(json.dumps({"rows": [[[1, None]]] * 2000}).encode()) is None


@pytest.mark.parametrize("types", [{}, {"x1": "category"}])
def test_a_null_in_a_matrix_is_a_missing_cell(server, name, types):
    rows = [[x, round(y)] for x, y in ROWS]
    server.train(name, "logistic", rows=rows, labels=[x > y for x, y in rows], types=types)
    gaps = [[None, 1], [0.5, None], [None, None], [0.5, 1]]
    fields = {"include": ["probabilities"], "keep": [1]}
    whole, few = (server.predict(name, rows=gaps + more, **fields) for more in (rows, []))
    assert np.allclose(whole["probabilities"][:4], few["probabilities"])
    assert whole["kept"]["x1"][:4] == few["kept"]["x1"] == [1, None, None, 1]
    assert few["warnings"] and len(whole["warnings"]) == len(few["warnings"])


@pytest.mark.parametrize("fields", [{}, {"include": ["probabilities"], "keep": [1]}])
def test_a_matrix_is_answered_as_its_rows_are(server, name, fields):
    server.train(name, "svm", rows=ROWS[:200], labels=[x * y > 0 for x, y in ROWS[:200]])
    whole = server.predict(name, rows=ROWS, **fields)
    few = server.predict(name, rows=ROWS[-50:], **fields)
    assert whole.keys() == few.keys() and whole["labels"][-50:] == few["labels"]
    if fields:
        assert np.allclose(whole["probabilities"][-50:], few["probabilities"])
        assert whole["kept"] == {"x1": [y for _, y in ROWS]}
    wider = server.post("/predict", model=name, rows=[[1, 2, 3]] * 3000)
    assert problem(wider, 422)["code"] == "wrong_width"
    assert (
        "colour" in problem(server.post("/predict", model=name, rows=ROWS, colour=1), 422)["detail"]
    )


def test_only_what_needs_python_for_each_cell_leaves_the_worker(tmp_path):
    def side_processes():
        own = psutil.Process(server.process.pid)
        return sum(child.nice() == own.nice() + 3 for child in own.children(recursive=True))

    with Server(tmp_path / "models") as server:
        server.train("plain", "fisher", rows=ROWS[:50], labels=[0, 1] * 25)
        tail = np.array(ROWS * 2).tobytes()
        tensor = {"name": "x", "shape": [6000, 2], "datatype": "FP64"}
        inputs = [tensor | {"parameters": {"binary_data_size": len(tail)}}]
        head = json.dumps({"inputs": inputs, "outputs": [{"name": "label"}]}).encode()
        time.sleep(1)  # since the training's small body
        binary = server.http.post(
            "/v2/models/plain/infer",
            content=head + tail,
            headers={"Inference-Header-Content-Length": str(len(head))},
        )
        labels = server.predict("plain", rows=ROWS * 2)["labels"]
        assert binary.json()["outputs"][0]["data"] == labels and side_processes() == 0
        as_text = server.predict("plain", rows=[[*map(str, row)] for row in ROWS * 2])
        assert as_text["labels"] == labels and side_processes() == 1
