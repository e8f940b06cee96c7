"""Records a data directory, its bundles and its answers: python -m tests.formats.record FORMAT."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import skops.io
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from bunrui.kernels import KERNELS
from bunrui.learners import CLASSIFIERS
from tests.kernels.samples import sample
from tests.server import Server

EVERYTHING = ["scores", "probabilities", "sets", "novelty", "explanations"]
SMALL = {
    "mlp": {"hidden": [4]},
    "boosted_trees": {"rounds": 3, "pairs": 1},
    "extra_trees": {"trees": 3},
}


def table():
    random = np.random.default_rng(0)
    return [
        {
            "size": None if at == 3 else round(random.normal(at % 3), 2),
            "town": "甲乙丙丁"[at % 4],
            "day": f"{13 + at % 15}/0{1 + at % 9}/2026",
            "note": " ".join(random.choice(["red", "big", "old", "cat"], 3)),
        }
        for at in range(18)
    ]


def cases():
    """(what to train, the route to ask, what to ask it)."""
    rows, labels = table(), ["a", "b", "c"] * 6
    ask = {"rows": rows[2:4], "include": EVERYTHING}
    for algorithm in CLASSIFIERS:
        params = SMALL.get(algorithm, {})
        yield (
            {"algorithm": algorithm, "params": params, "rows": rows, "labels": labels},
            "/predict",
            ask,
        )
    members = [
        {"algorithm": "logistic", "scale": "piecewise", "weight": 0.5},
        {"algorithm": "boosted_trees", "params": SMALL["boosted_trees"]},
    ]
    many = [{"size": at % 37, "town": f"t{at % 41}", "street": f"s{at % 31}"} for at in range(240)]
    blend = {"algorithm": "blend", "params": {"members": members}, "rows": many}
    yield (
        blend | {"labels": [at % 41 % 3 for at in range(240)]},
        "/predict",
        ask | {"rows": many[:2]},
    )
    cut = {"algorithm": "svm", "scale": "rank", "threshold": "f1"}
    yield cut | {"rows": rows, "labels": [True, False] * 9}, "/predict", ask
    spelt = [
        {
            "who": f"p{at // 2}",
            "rate": "unknown" if at == 5 else f"{at}%",
            "member": ["Yes", "no", "YES"][at % 3],
            "at": f"2026-03-{1 + at:02}T{at % 24:02}:00+09:00",
            "n": 1 + at % 2,
        }
        for at in range(30)
    ]
    fields = {
        "groups": "who",
        "weights": "n",
        "costs": {"a": {"b": 9}},
        "labels": ["a", "b", "c"] * 10,
    }
    asked = {"rate": "unknown", "member": True, "at": "2026-05-01T22:00Z"}
    yield (
        {"algorithm": "logistic", "rows": spelt, **fields},
        "/predict",
        ask | {"rows": [asked, spelt[7]]},
    )
    for name in KERNELS:
        kernel, items = sample(name, 12)
        training = {
            "algorithm": "svm",
            "params": {"kernel": kernel},
            "rows": items,
            "labels": [0, 1] * 6,
        }
        yield training, "/predict", {"rows": items[:2], "include": ["scores"]}
    line, curve = [[at] for at in range(8)], [[at**2] for at in range(8)]
    for algorithm in ("pca", "kernel_pca"):
        yield {"algorithm": algorithm, "rows": rows}, "/transform", {"rows": rows[:2]}
    for algorithm, view in [("cca", 2), ("kernel_cca", 2), ("smoothing_spline", 1)]:
        training = {"algorithm": algorithm, "rows": line, "paired_rows": curve}
        yield training, "/transform", {"rows": [[2.5]], "view": view}


def record(directory):
    calls = []
    with Server(directory, shared={}) as server:
        for training, path, question in cases():
            version = server.train("stored", **training)["version"]
            calls.append(["POST", path, {"model": "stored", "version": version, **question}])
        server.set_alias("stored", 1, force=True).raise_for_status()
        server.set_alias("stored", 2, shadow={"version": 3}).raise_for_status()
        dataset = server.post("/datasets", file=b"size;label\n1,5;a\n9;b\n").json()["id"]
        server.post(f"/datasets/{dataset}/rows", rows=[[8, "b"]]).raise_for_status()
        server.train("sizes", "knn", dataset=dataset, params={"k": 1})
        for estimator in (SVC(), KNeighborsClassifier(3)):
            saved = skops.io.dumps(estimator.fit([[0], [1], [2], [3]], ["a", "a", "b", "b"]))
            version = server.post("/models/import", saved, name="stored").json()["version"]
            question = {
                "model": "stored",
                "version": version,
                "rows": [[1.5]],
                "include": ["scores"],
            }
            calls.append(["POST", "/predict", question])
        (directory / "bundles").mkdir()
        for _, _, question in calls:
            bundle = server.http.get(
                f"/models/stored/versions/{question['version']}/export?training_rows=true"
            ).content
            (directory / "bundles" / f"{question['version']}.zip").write_bytes(bundle)
        calls.append(["POST", "/models/sizes/versions/1/evaluate", {"dataset": dataset}])
        server.predict("sizes", rows=[[2], [8]], ids=["a", 7])
        server.post("/models/sizes/outcomes", ids=["a", 7], labels=["a", "a"]).raise_for_status()
        calls.append(["GET", "/models/stored/versions/1/mistakes", None])
        alias = "/models/stored/aliases/production"
        listed = ["/models", "/models/stored/versions/production", f"/datasets/{dataset}"]
        for path in (*listed, alias, f"{alias}/history", "/audit?subject=sizes"):
            calls.append(["GET", path, None])
        for call in calls:
            call.append(server.http.request(*call[:2], json=call[2]).raise_for_status().json())
        keys = {
            name: server.cli("keys", "create", name, "--scope", scope).stdout.strip()
            for name, scope in [("owner", "admin"), ("caller", "predict"), ("gone", "admin")]
        }
        server.cli("keys", "revoke", "gone")
    (directory / "keys.json").write_text(json.dumps(keys))  # they open nothing but this directory
    lines = (json.dumps(call, ensure_ascii=False) + "\n" for call in calls)
    (directory / "calls.jsonl").write_text("".join(lines), "utf-8")
    shutil.rmtree(directory / "inputs")
    for scratch in ("signals", "pool.lock", "reserve", "registry.sqlite3-journal"):
        (directory / scratch).unlink(missing_ok=True)


if __name__ == "__main__":
    (target := Path(__file__).with_name(sys.argv[1])).mkdir()
    record(target)
