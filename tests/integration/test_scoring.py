import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.fitting.tables import csv as csv_of, plain
from tests.public_data import public
from tests.server import problem

SIZES = b"size,label\n1,small\n2,small\n8,large\n9,large\n"


def evaluate(server, name, **fields):
    return server.post(f"/models/{name}/versions/1/evaluate", **fields)


def test_a_file_comes_back_as_csv_whose_text_stays_text(server, name):
    server.train(name, "knn", file="size,label\n1,=1+1\n9,品種\n".encode(), params={"k": 1})
    file = b'@id,label,size\n007,-5,9\n"=cmd|x",,\n"a,\nb",+1x,1\n'
    fields = {"model": name, "keep": '["@id", "label"]', "include": "scores"}
    response = server.http.post(
        "/predict", data=fields, files={"file": file}, headers={"Accept": "text/csv"}
    )
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert "Imputed 1" in json.loads(response.headers["bunrui-warnings"])[0]
    assert list(csv.reader(io.StringIO(response.content.decode("utf-8-sig")))) == [
        ["'@id", "input label", "label", "score_=1+1", "score_品種"],
        ["007", "-5", "品種", "0.0", "1.0"],
        ["'=cmd|x", "", "'=1+1", "0.5", "0.5"],
        ["a,\nb", "'+1x", "'=1+1", "1.0", "0.0"],
    ]


def test_reasons_are_columns_of_text(server, name):
    file = "size,@town,label\n1,=a,x\n2,=a,x\n1,b,y\n3,b,y\n"
    server.train(name, "logistic", file=file.encode(), validation="none")

    def scored(file):
        fields, accept = {"model": name, "include": "reasons", "max_reasons": 2}, "text/csv"
        response = server.http.post(
            "/predict", data=fields, files={"file": file}, headers={"Accept": accept}
        )
        return list(csv.reader(io.StringIO(response.text)))

    header, row = scored(b"@town,size\n=a,3.00\n")
    ends = ("", "_cell", "_value", "_words")
    assert header == ["label", *(f"reason_{at}{end}" for at in (1, 2) for end in ends)]
    assert (row[:3], float(row[3]) > 0, row[4:]) == (["x", "'@town", "'=a"], True, [""] * 5)
    assert scored(b"@town,size\n") == [header]


def test_rows_that_a_version_trained_on_are_scored_apart(server, name):
    server.train(name, "knn", file=SIZES, params={"k": 1})
    as_file = evaluate(server, name, file=b"Label,size\nsmall,1.0\nsmall,3\nsmall,7\n,4\n").json()
    assert (as_file["rows"], as_file["seen_rows"]) == (3, 1)
    assert (as_file["seen_metrics"]["accuracy"], as_file["metrics"]["confusion"]) == (
        1,
        [[0, 0], [1, 1]],
    )
    assert (
        evaluate(server, name, rows=[[1], [3], [7], [4]], labels=["small"] * 3 + [None]).json()
        == as_file
    )
    assert evaluate(server, name, file=SIZES).json()["metrics"] is None


def test_labels_that_it_never_saw_are_named(server, name):
    server.train(name, "knn", file=SIZES, params={"k": 1})
    data = {"rows": [[0], [5]], "labels": ["small", "medium"]}
    assert "'medium'" in problem(evaluate(server, name, **data), 422)["detail"]
    assert evaluate(server, name, **data, missing_labels=["medium"]).json()["rows"] == 1


def test_adult(server, name):
    server.train(name, "linear_svm", file=public("tables/adult.data"), target=-1, validation="none")
    test = public("tables/adult.test")
    assert "'<=50K.', '>50K.'" in problem(evaluate(server, name, file=test), 422)["detail"]
    result = evaluate(
        server, name, file=test, label_map={"<=50K.": "<=50K", ">50K.": ">50K"}
    ).json()
    assert result["rows"] == 16_281
    assert result["metrics"]["accuracy"] == pytest.approx(0.85, abs=0.006)


def test_texts_sent_at_once_get_their_own_answers(server, name):
    texts = [f"word{at} and thing{at % 700} were {('good', 'bad')[at % 2]}" for at in range(900)]
    server.train(name, "logistic", rows=[[text] for text in texts], labels=[0, 1] * 450)
    rows = [[text] for text in texts[:60]] + [["good " * 5000], [None]]

    def scores(*some):
        return server.predict(name, rows=some, include=["scores"])["scores"]

    with ThreadPoolExecutor(16) as pool:
        apart = [own for (own,) in pool.map(scores, rows)]
    np.testing.assert_allclose(apart, scores(*rows))


def test_an_empty_batch_has_no_labels(server, name):
    server.train(name, "fisher", file=SIZES)
    for given in ({"rows": []}, {"file": b"size\n"}):
        answer = server.predict(name, include=["probabilities"], **given)
        assert (answer["labels"], answer["probabilities"]) == ([], [])
        assert server.post("/transform", model=name, **given).json()["vectors"] == []
        assert problem(evaluate(server, name, **given), 422)["code"] == "no_rows"
        problem(server.post("/train", name=name, **given), 422)
    body = {"model": name, "rows": [], "include": ["scores"], "keep": ["size"]}
    text = server.http.post("/predict", json=body, headers={"Accept": "text/csv"}).text
    assert text == "size,label,score_large,score_small\r\n"
    problem(server.post("/predict", model=name, file=b""), 422)


def test_labels_are_evaluated_in_any_spelling(server, name):
    server.train(name, "fisher", file=b"size,label\n1,No\n2,No\n8,Yes\n9,Yes\n")
    answer = evaluate(server, name, file=b"size,label\n3,NO \n0,false\n7,1\n10,yes\n").json()
    assert (answer["metrics"]["rows"], answer["metrics"]["accuracy"]) == (4, 1)


def test_a_table_of_few_distinct_rows_can_be_evaluated_and_promoted(server, name):
    def table(seed):
        rows = np.random.default_rng(seed).integers(2, size=(200, 2))
        return {"rows": rows.tolist(), "labels": (rows[:, 0] ^ rows[:, 1]).tolist()}

    server.train(name, "fisher", **table(0), promote="always")
    assert evaluate(server, name, **table(0)).json()["seen_rows"] == 200
    assert evaluate(server, name, **table(1)).json()["metrics"]["rows"] == 200
    assert server.train(name, "svm", **table(1), promote="if_better")["aliases"] == ["production"]


def test_compare_on_names_the_rows_to_compare_on(server, name):
    old, new, exam = (csv_of(plain(np.random.default_rng(seed), 400)).encode() for seed in range(3))
    server.train(name, "fisher", file=old, promote="always")
    dataset = server.post("/datasets", file=exam + old.partition(b"\n")[2]).json()["id"]
    fields = {"name": name, "algorithm": "svm", "validation": "none", "compare_on": dataset}
    promotion = server.post("/train", new, **fields, promote="if_better").json()["promotion"]
    scores = [
        server.post(f"/models/{name}/versions/{version}/evaluate", exam).json()["metrics"][
            "accuracy"
        ]
        for version in (2, 1)
    ]
    comparison = promotion["comparison"]
    assert [comparison[field] for field in ("rows", "score", "production_score")] == [400, *scores]
    assert promotion["promoted"] and 0 < comparison["interval"][0] < comparison["difference"]
    assert "if_better" in problem(server.post("/train", new, **fields), 422)["detail"]
    problem(server.post("/train", new, **fields | {"compare_on": "none"}, promote="if_better"), 404)


def test_wrong_labels_lead_the_mistakes(server, name):
    labels = ["=low"] * 30 + ["high"] * 30
    labels[4], labels[57], labels[0] = "high", "=low", ""
    file = "size,label\n" + "".join(f"{at}.5,{label}\n" for at, label in enumerate(labels))
    server.train(name, "logistic", file=file.encode())
    path = f"/models/{name}/versions/1"
    worst = server.get(f"{path}/mistakes", limit=2)["items"]
    assert {(m["row"], m["label"], m["predicted"]) for m in worst} == {
        (4, "high", "=low"),
        (57, "=low", "high"),
    }
    assert (
        0.5
        < worst[1]["probability"]
        <= worst[0]["probability"]
        == pytest.approx(1 - worst[0]["label_probability"])
    )
    as_csv = server.http.get(f"{path}/mistakes", headers={"Accept": "text/csv"}).text
    assert "\r\n57,'=low,high,0." in as_csv
    assert server.get(f"{path}/thresholds") == server.get(path)["thresholds"]
    server.train(name, "logistic", file=file.encode(), validation="none")
    for route in ("mistakes", "thresholds"):
        problem(server.http.get(f"/models/{name}/versions/2/{route}"), 422)


def test_evaluation_by_a_column_and_under_another_threshold(server, name):
    old, new = (plain(np.random.default_rng(seed), 300) for seed in range(2))
    server.train(name, "fisher", file=csv_of(old).encode(), positive="yes")
    file = csv_of(
        new.assign(shop=np.resize(["North", "north", "North", "South", ""], 300))
    ).encode()
    labels = np.array(server.predict(name, file=file, threshold=0.3)["labels"])
    answer = evaluate(server, name, file=file, by="shop", threshold=0.3).json()
    right = (labels == new.label).to_numpy().reshape(-1, 5)
    found = {of["value"]: (of["rows"], of["metrics"]["accuracy"]) for of in answer["by"]}
    assert found == {
        "North": (180, right[:, :3].mean()),
        "South": (60, right[:, 3].mean()),
        None: (60, right[:, 4].mean()),
    }
    recall = np.mean(labels[new.label == "yes"] == "yes")
    assert answer["metrics"]["at_threshold"]["recall"] == pytest.approx(recall)
    assert "'town'" in problem(evaluate(server, name, file=file, by="town"), 422)["detail"]
