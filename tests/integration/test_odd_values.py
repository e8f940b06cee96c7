"""Values that pass a request's schema, and that the code behind it could trip over."""

import pytest

from tests.server import problem
from tests.training import XOR

LONG = 10**30


def test_an_integer_past_64_bits_comes_back_as_it_was_sent(server, name):
    server.train(name, "fisher", **XOR)
    rows = [{"x0": 0, "x1": 1, "n": LONG, "list": [LONG]}]
    answer = server.predict(name, rows=rows, ids=[-LONG], keep=["n"])
    assert (answer["ids"], answer["kept"]) == ([-LONG], {"n": [LONG]})


def test_an_integer_past_64_bits_can_name_a_node(server):
    def gram(node):
        kernel = {"type": "diffusion", "edges": [[node, 1], [1, 2]]}
        return server.post("/kernels/gram", kernel=kernel, rows=[str(node), "2"]).json()["gram"]

    assert gram(LONG)[0] == pytest.approx(gram(7)[0])


def test_a_report_with_an_integer_past_any_float_can_be_read(server, name):
    kernel = {"type": "diffusion", "edges": [["a", 10**400], ["a", "b"]]}
    for _ in range(2):  # the second is compared with the first
        fields = {"rows": ["a", "b"], "labels": [0, 1], "promote": "always"}
        model = server.train(name, "svm", params={"kernel": kernel}, **fields)
    assert model["params"]["kernel"]["edges"] == kernel["edges"]
    server.predict(name, rows=["a"], ids=[1])
    assert server.post(f"/models/{name}/outcomes", ids=[1], labels=[0]).json()["matched"] == 1


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        ([[0], [1]], [0, 1e200], "labels[1]"),
        ([[0], [1]], [0, 10**400], "labels[1]"),
        ([{"x0": 0}, 1], [0, 1], "Some rows are objects"),
    ],
)
def test_labels_that_cannot_join_a_data_sets_rows(server, rows, labels, cause):
    stored = server.post("/datasets", rows=[[0], [1]], labels=[0, 1]).json()["id"]
    for path in ("/datasets", "/datasets/preview", f"/datasets/{stored}/rows"):
        assert cause in problem(server.post(path, rows=rows, labels=labels), 422)["detail"]
    server.http.delete(f"/datasets/{stored}").raise_for_status()
