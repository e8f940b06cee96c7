"""What is done with a trained model: reading, predicting, evaluating, plotting and exporting."""

import io
import json
from functools import partial
from typing import get_args

import joblib
import pandas as pd
import xgboost
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.neighbors import NearestNeighbors

import bunrui
from benchmarks.doors_bench import MAIN, Beside, Feature, Ways
from benchmarks.doors_training import PEERS
from bunrui.interchange.onnx_export import write_onnx
from bunrui.plots import picture
from bunrui.schemas.pictures import PlotKind, PlotStyle
from bunrui.schemas.prediction import Extra

_TRAINED_ON = 2000


def start(bench):
    python = partial(partial, bench.meter.python)
    bare = {"cli": Beside("a bare interpreter", python("pass"))}
    yield Feature("bunrui --help", lambda _: Ways(cli=python(MAIN, "--help"), beside=bare))
    yield Feature("bunrui models --url", lambda _: Ways(cli=bench.command("models"), beside=bare))
    stored = python(MAIN, "models", "--data-dir", bench.server.data_dir)
    yield Feature("bunrui models --data-dir", lambda _: Ways(cli=stored, beside=bare))
    for ours, theirs in [("bunrui.client", "httpx"), ("bunrui.learners", "sklearn.svm")]:
        beside = {"python": Beside(f"import {theirs}", python(f"import {theirs}"))}
        ways = Ways(python(f"import {ours}"), beside=beside)
        yield Feature(f"import {ours}", lambda _, ways=ways: ways)


def read(bench):
    """With a linear model, which takes next to none of the time."""
    name, local = bench.served("logistic", _TRAINED_ON), bench.local("logistic", _TRAINED_ON)
    peer = bench.peer(PEERS["logistic"], _TRAINED_ON)

    def from_file(suffix, rows):
        file, reader = bench.file(rows, True, suffix), getattr(pd, f"read_{suffix}")
        return Ways(
            partial(local.predict, file),
            bench.post("/predict", file, model=name),
            partial(bench.client.predict, name, file),
            bench.command("predict", name, file),
            {"python": Beside("pandas, scikit-learn", lambda: peer.predict(reader(file)))},
        )

    def from_records(rows):
        records = json.loads(bench.table(rows, True).to_json(orient="records", date_format="iso"))
        body = json.dumps({"model": name, "rows": records})
        post = partial(bench.server.http.post, headers={"Content-Type": "application/json"})
        return Ways(
            partial(local.predict, records),
            lambda: post("/predict", content=body).raise_for_status(),
            partial(bench.client.predict, name, records),
            beside={
                "python": Beside(
                    "pandas, scikit-learn", lambda: peer.predict(pd.DataFrame(records))
                )
            },
        )

    yield Feature("read CSV", partial(from_file, "csv"), 10_000)
    yield Feature("read Parquet", partial(from_file, "parquet"), 10_000)
    yield Feature("read records", from_records, 1000)


def _predicting(bench, algorithm, include, beside, rows):
    name, file = bench.served(algorithm, _TRAINED_ON), bench.file(rows, True)
    frame = bench.table(rows, True).drop(columns="label")
    form = ["--json"] if "explanations" in include else []
    return Ways(
        partial(bench.local(algorithm, _TRAINED_ON).predict, frame, include=include),
        bench.post("/predict", file, model=name, include=include),
        partial(bench.client.predict, name, frame, include=include),
        bench.command("predict", name, file, *(f"--include={one}" for one in include), *form),
        {"python": Beside(beside.name, partial(beside.action, frame))},
    )


def predict(bench):
    for algorithm in ("boosted_trees", "svm", "knn"):
        peer = bench.peer(PEERS[algorithm], _TRAINED_ON)
        beside = Beside(type(peer[-1]).__name__, peer.predict)
        yield Feature(
            f"predict, {algorithm}", partial(_predicting, bench, algorithm, [], beside), 2000
        )


def include(bench):
    encoder, trees = peer = bench.peer(PEERS["boosted_trees"], _TRAINED_ON)
    near = NearestNeighbors(n_neighbors=3).fit(encoder.transform(bench.table(_TRAINED_ON)))

    def contributions(frame):
        matrix = xgboost.DMatrix(encoder.transform(frame))
        return trees.get_booster().predict(matrix, pred_contribs=True, approx_contribs=True)

    def distances(frame):
        return trees.predict(matrix := encoder.transform(frame)), near.kneighbors(matrix)

    others = {
        "novelty": Beside("XGBoost, NearestNeighbors", distances),
        **dict.fromkeys(["explanations", "reasons"], Beside("XGBoost's paths", contributions)),
    }
    for extra in get_args(Extra):
        beside = others.get(extra, Beside("XGBoost", peer.predict_proba))
        ways = partial(_predicting, bench, "boosted_trees", [extra], beside)
        yield Feature(f"include {extra}", ways, 100 if extra == "explanations" else 2000)


def evaluate(bench):
    name, peer = bench.served("logistic", _TRAINED_ON), bench.peer(PEERS["logistic"], _TRAINED_ON)

    def by_peer(file):
        truth = (table := pd.read_csv(file))["label"].factorize(sort=True)[0]
        labels = (shares := peer.predict_proba(table)).argmax(axis=1)
        metrics.classification_report(truth, labels), metrics.confusion_matrix(truth, labels)
        metrics.roc_auc_score(truth, shares, multi_class="ovr"), metrics.log_loss(truth, shares)

    def ways(rows):
        file = bench.file(rows, True)
        return Ways(
            http=bench.post(f"/models/{name}/versions/1/evaluate", file),
            client=partial(bench.client.evaluate, name, bench.table(rows, True)),
            cli=bench.command("evaluate", name, file),
            beside={"http": Beside("pandas, scikit-learn", partial(by_peer, file))},
        )

    yield Feature("evaluate", ways, 10_000)


def _empty_axes():
    figure = Figure()
    figure.subplots()
    figure.savefig(io.BytesIO(), format="svg")


def plots(bench):
    def ways(kind, rows):
        algorithm = {"search": "auto", "importance": "auto", "history": "mlp"}.get(kind, "svm")
        name, model = bench.served(algorithm, rows), bench.local(algorithm, rows).model
        # The server keeps what it has drawn, so each door asks once, in a theme of its own.
        bench.client.plot(name, "confusion", format="png")
        return Ways(
            partial(picture, model, bench.client.version(name), kind, PlotStyle()),
            bench.get(f"/models/{name}/versions/1/plots/{kind}"),
            partial(bench.client.plot, name, kind, theme="dark"),
            beside={"python": Beside("empty axes", _empty_axes)},
        )

    for kind in get_args(PlotKind):
        yield Feature(f"plot {kind}", partial(ways, kind), 500, repeats=False)


def export(bench):
    """Extra trees, whose size grows with the rows."""
    saved, theirs = bench.directory / "saved", bench.directory / "theirs"

    def exporting(kind, rows):
        name, local = bench.served("extra_trees", rows), bench.local("extra_trees", rows)
        dump = partial(joblib.dump, bench.peer(PEERS["extra_trees"], rows), theirs)
        return Ways(
            partial(local.save, saved)
            if kind == "bundle"
            else partial(write_onnx, local.model, "float64"),
            bench.get(f"/models/{name}/versions/1/export", format=kind),
            partial(bench.client.export, name, format=kind),
            bench.command("export", name, "--format", kind, "--output", saved),
            {"python": Beside("joblib.dump", dump)},
        )

    def importing(rows):
        bench.local("extra_trees", rows).save(saved)
        joblib.dump(bench.peer(PEERS["extra_trees"], rows), theirs)
        return Ways(
            partial(bunrui.load, saved),
            bench.post("/models/import", saved, name="imported"),
            partial(bench.client.import_model, "imported", saved),
            bench.command("import", saved, "--name", "imported"),
            {"python": Beside("joblib.load", partial(joblib.load, theirs))},
        )

    for kind in ("bundle", "onnx"):
        yield Feature(f"export {kind}", partial(exporting, kind), 500)
    yield Feature("import a bundle", importing, 500)
