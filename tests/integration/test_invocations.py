import json

import pandas as pd
import pytest

from tests.interchange.samples import mixed, records
from tests.server import problem
from tests.training import XOR

FRAME, TARGETS = mixed(size=30)


@pytest.fixture(scope="module")
def invoke(server):
    server.train("frame", "svm", rows=records(FRAME), labels=TARGETS.tolist())
    server.train("bare", "svm", **XOR, params={"C": 10})

    def send(model, body):
        content, kind = (
            (body, "text/csv") if isinstance(body, str) else (json.dumps(body), "application/json")
        )
        return server.http.post(
            f"/models/{model}/invocations", content=content, headers={"Content-Type": kind}
        )

    return send


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: {"dataframe_split": frame.to_dict("split")},
        lambda frame: {"dataframe_records": frame.to_dict("records")},
        lambda frame: {"instances": frame.to_dict("records")},
        lambda frame: {"inputs": frame.to_dict("list")},
        lambda frame: frame.to_csv(index=False),
    ],
)
def test_each_form_gives_the_labels_of_predict(server, invoke, form):
    expected = server.predict("frame", rows=records(FRAME))["labels"]
    assert invoke("frame", form(FRAME.iloc[:, ::-1])).json() == {"predictions": expected}
    for columns in (None, ["left", "right"]):
        bare = pd.DataFrame(XOR["rows"], columns=columns)
        assert invoke("bare", form(bare)).json() == {"predictions": XOR["labels"]}


def test_a_mistake_is_where_mlflows_callers_look(server, invoke):
    refusal = problem(invoke("bare", {"inputs": [[0, 1]], "instances": [[0, 1]]}), 422)
    assert (refusal["error_code"], refusal["message"]) == ("BAD_REQUEST", refusal["detail"])
    assert (
        "BUNRUI_DEFAULT_MODEL"
        in problem(server.post("/invocations", inputs=[[0, 1]]), 404)["detail"]
    )


@pytest.mark.parametrize("names", [["2019", "2020"], ["0", "1"], ["1", "0"], ["400.5", "401.5"]])
def test_a_header_of_numbers_is_never_a_row(server, invoke, name, names):
    frame = pd.DataFrame([[0, 1], [1, 0], [0, 2], [2, 0]], columns=names)
    server.train(name, "knn", rows=records(frame), labels=[*"abab"], params={"k": 1})
    for sent in (frame, frame.iloc[:, ::-1]):
        assert invoke(name, sent.to_csv(index=False)).json() == {"predictions": [*"abab"]}
    assert invoke(name, frame[:0].to_csv(index=False)).json() == {"predictions": []}


@pytest.mark.parametrize("names", [[2019, 2020], [1, 0]])
def test_a_model_of_bare_vectors_takes_whole_numbers_for_names(invoke, names):
    content = pd.DataFrame(XOR["rows"], columns=names).to_csv(index=False)
    assert invoke("bare", content).json() == {"predictions": XOR["labels"]}


@pytest.mark.parametrize(
    ("model", "content"),
    [
        ("bare", "0.5,1\n1,0\n"),
        ("bare", "1,1\n1,0\n"),
        ("bare", "1,0\n"),
        ("frame", FRAME.to_csv(index=False, header=False)),
        ("frame", "1,oslo,2,3,4\n"),
    ],
    ids=range(5),
)
def test_a_first_line_that_looks_like_a_row_is_refused(invoke, model, content):
    assert problem(invoke(model, content), 422)["code"] == "ambiguous_header"
