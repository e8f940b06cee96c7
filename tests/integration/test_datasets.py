import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server import eventually, problem

FRUIT = b"grams;kind;colour\n180,5;apple;red\n;apple;green\n90;lemon;yellow\n"


@pytest.fixture
def fruit(server):
    response = server.post("/datasets", file=FRUIT, target="kind", name="fruit")
    assert response.status_code == 201, response.text
    return response.json()


def test_a_data_set_shows_how_it_was_read(server, fruit):
    assert fruit["reading"].items() >= {"delimiter": ";", "decimal": ",", "header": True}.items()
    assert fruit["columns"][0] == {
        "name": "grams",
        "type": "number",
        "missing": 1,
        "distinct": 2,
    } | {"unit": None, "problem": None}
    assert fruit["classes"] == [{"label": "apple", "rows": 2}, {"label": "lemon", "rows": 1}]
    assert fruit["preview"][0] == ["180,5", "apple", "red"]
    assert server.http.get("/datasets?limit=1").json()["items"] == [fruit]


def test_rows_are_appended_in_any_form_and_trained_on(server, fruit, name):
    first = server.train(name, "knn", dataset=fruit["id"])
    assert first["data_sha256"] == fruit["sha256"] == hashlib.sha256(FRUIT).hexdigest()
    for addition in [
        {"file": b"Colour,Kind,Grams\nyellow,lemon,95.5\n"},
        {"rows": [{"grams": 40, "colour": "brown", "kind": "kiwi"}]},
        {"rows": [[50, "brown"]], "labels": ["kiwi"]},
    ]:
        grown = server.post(f"/datasets/{fruit['id']}/rows", **addition).json()
    second = server.train(name, "nearest_prototype", dataset=fruit["id"], scale="none")
    assert (second["rows"], second["data_sha256"]) == (6, grown["sha256"])
    assert grown["sha256"] != fruit["sha256"]
    assert [second["fit"]["prototypes"][kind][0] for kind in ("kiwi", "lemon")] == [45, 92.75]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"grams": "heavy", "colour": "red", "kind": "apple"}, "'heavy' is not a number"),
        ({"grams": 1, "kind": "apple"}, "lack columns: 'colour'"),
        ({"grams": 1, "colour": "red", "kind": "apple", "price": 3}, "no columns 'price'"),
    ],
)
def test_an_append_that_does_not_fit_changes_nothing(server, fruit, row, cause):
    files = set(server.files.datasets.written_at())
    assert cause in problem(server.post(f"/datasets/{fruit['id']}/rows", rows=[row]), 422)["detail"]
    assert server.http.get(f"/datasets/{fruit['id']}").json() == fruit
    assert set(server.files.datasets.written_at()) == files


def test_appends_at_once_are_all_kept(server, fruit):
    path = f"/datasets/{fruit['id']}"
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda at: server.post(f"{path}/rows", rows=[[at, "fig", "red"]]), range(6)))
    assert server.http.get(path).json()["rows"] == 9


@pytest.mark.parametrize(
    ("data", "kernel"),
    [
        ({"rows": [[0, 1], [1, 0]], "labels": [False, True]}, "rbf"),
        ({"rows": ["ACGT", "TTTT"], "labels": [0, 1]}, "spectrum"),
        (
            {"rows": [{"nodes": [1], "edges": []}, {"nodes": [2]}], "labels": [0, 1]},
            "weisfeiler_lehman",
        ),
        ({"file": b"+1 1:1 3:2\n-1 2:1\n"}, "rbf"),
        ({"file": b">a x\nACGT\n>b y\nTTTT\n"}, "spectrum"),
    ],
)
def test_every_kind_of_data_can_be_stored(server, name, data, kernel):
    stored = server.post("/datasets", **data).json()["id"]
    server.post(f"/datasets/{stored}/rows", **data).raise_for_status()
    assert server.train(name, "svm", dataset=stored, params={"kernel": kernel})["rows"] == 4


def test_deleting_a_data_set_keeps_its_models(server, fruit, name):
    server.train(name, "knn", dataset=fruit["id"], params={"k": 1})
    assert server.http.delete(f"/datasets/{fruit['id']}").status_code == 204
    problem(server.post("/train", name=name, algorithm="knn", dataset=fruit["id"]), 404)
    assert server.predict(name, rows=[[90, "yellow"]])["labels"] == ["lemon"]


def test_from_version_keeps_columns_types_and_settings(server, name):
    old = b"note,zip,size,kind\nx,10,1.5,a\ny,20,2.5,b\nz,10,3.5,B\n"
    settings = {"ignore": ["note"], "types": {"zip": "category"}, "label_map": {"B": "b"}}
    params = {"k": 1, "weights": "distance"}
    first = server.train(
        name, "knn", file=old, target="kind", params=params, scale="minmax", **settings
    )
    new = b"Kind,size,more,zip\na,1,7,30\nB,2,8,40\nb,3,9,30\n"
    second = server.post("/train", name=name, from_version=1, file=new, params={"k": 2}).json()[
        "model"
    ]
    for field in ("algorithm", "columns", "scale", "classes"):
        assert second[field] == first[field]
    assert second["params"] == first["params"] | {"k": 2}
    assert second["dropped"] == [{"name": "more", "reason": "not in the earlier version"}]
    response = server.post("/train", name=name, from_version=1, file=b"size,kind\n1,a\n2,b\n")
    assert "'zip'" in problem(response, 422)["detail"]


def test_a_refused_upload_leaves_no_file(server):
    def stored():
        return server.files.inputs.written_at().keys() | server.files.datasets.written_at().keys()

    before = stored()
    for path in ("/train", "/datasets"):
        problem(server.post(path, b"x,label\n1,a\n", name="a", colour="red"), 422)
        problem(server.post(path, b"%PDF", name="a"), 422)
    eventually(lambda: stored() <= before, 5)


def test_a_preview_shows_every_column_as_training_reads_it(server, name):
    lines = (
        f"{at},{at % 7}%,0{at % 3}500,{at % 5 or 'none given'},{at % 9 + 1}/2/2026,{at % 2}\n"
        for at in range(40)
    )
    file = ("line,rate,zip,size,day,label\n" + "".join(lines)).encode()
    columns = {c["name"]: c for c in server.post("/datasets/preview", file).json()["columns"]}
    assert [(c["type"], c["unit"]) for c in columns.values()] == [
        *[("number", None), ("number", "%"), ("category", None)],
        *[("number", None), ("date", None), ("category", None)],
    ]
    assert (columns["size"]["missing"], columns["size"]["distinct"]) == (8, 4)
    assert "'none given'" in columns["size"]["problem"]
    refusal = problem(server.post("/train", file, name=name, algorithm="fisher"), 422)
    assert columns["day"]["problem"] == refusal["detail"]
    for column in server.train(name, "fisher", file=file, date_order="dmy")["columns"]:
        assert column.items() <= columns[column["name"]].items()


def test_a_damaged_data_set_is_neither_trained_on_nor_evaluated(server, name):
    files, before = server.files.datasets, set(server.files.datasets.written_at())
    stored = server.post("/datasets", file=FRUIT, target="kind").json()["id"]
    server.train(name, "knn", dataset=stored, params={"k": 1})
    (key,) = files.written_at().keys() - before
    files.write(key, FRUIT.replace(b"90", b"99"))
    for response in [
        server.post("/train", name=name, algorithm="knn", dataset=stored),
        server.post(f"/models/{name}/versions/1/evaluate", dataset=stored),
    ]:
        refusal = problem(response, 500)
        assert (refusal["code"], stored in refusal["detail"]) == ("dataset_damaged", True)
    assert f"data set {stored} is damaged" in server.log()
    server.http.delete(f"/datasets/{stored}").raise_for_status()
