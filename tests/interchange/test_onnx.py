import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import skops.io
from sklearn.svm import SVC

from bunrui.interchange.uploads import read_model
from bunrui.learners import CLASSIFIERS
from bunrui.services.releases.transfer import export_version
from tests.interchange.samples import decided, exported, labels, mixed, numbers, trained
from tests.training import Trained, refusal

onnxruntime.disable_telemetry_events()


def run(content, rows, dtype=float):
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    session = onnxruntime.InferenceSession(content)
    if isinstance(rows, np.ndarray):
        (matrix,) = session.get_inputs()
        return session.run(None, {matrix.name: rows.astype(dtype)})
    rows = rows.astype(dict.fromkeys(rows.columns.drop(["town", "street"], errors="ignore"), dtype))
    rows = rows.assign(town=rows["town"].fillna("").astype(object))
    return session.run(None, {name: rows[[name]].to_numpy() for name in rows})


def single(model):
    """With the type of every value worked out, none may be float64."""
    content = exported(model, "onnx", "float32")
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(content)).graph
    loops = [part.g for node in graph.node for part in node.attribute if part.HasField("g")]
    values = [v for g in (graph, *loops) for v in (*g.input, *g.value_info, *g.output)]
    types = {value.type.tensor_type.elem_type for value in values}
    assert onnx.TensorProto.DOUBLE not in types | {array.data_type for array in graph.initializer}
    return content


def check(model, rows):
    pipeline, content = model.stored, exported(model, "onnx")
    label, scores, probabilities = run(content, rows)
    assert label.tolist() == labels(pipeline, rows)
    expected = decided(pipeline, rows)
    exact = 1e-5 if b"TreeEnsemble" in content else 1e-7  # ONNX adds leaves up in float32
    np.testing.assert_allclose(scores, expected[0], atol=1e-3 if len(rows) >= 128 else exact)
    np.testing.assert_allclose(probabilities, expected[2], atol=1e-3)
    label, _, probabilities = run(single(model), rows, np.float32)
    assert label.tolist() == labels(pipeline, rows)
    np.testing.assert_allclose(probabilities, expected[2], atol=2e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_every_classifier_with_its_preprocessing(algorithm, classes):
    frame, targets = mixed(classes)
    model, new = trained(algorithm, frame, [f"c{at}" for at in targets]), mixed(classes, 120, 1)[0]
    new.loc[1, "town"] = "unseen"
    check(model, new)


@pytest.mark.parametrize(
    ("algorithm", "fields"),
    [
        *(
            ("svm", {"params": {"kernel": kernel}})
            for kernel in ("linear", "polynomial", "laplacian", "fourier")
        ),
        ("svm", {"params": {"kernel": {"type": "product", "kernels": ["rbf", "laplacian"]}}}),
        ("svm", {"params": {"kernel": {"gamma": 1e5}}}),
        ("svm", {"params": {"class_weight": {"0": 5}}, "scale": "rank"}),
        *(
            ("mlp", {"params": {"hidden": [5, 4], "activation": a}})
            for a in ("prelu", "sigmoid", "tanh")
        ),
        *(
            ("knn", {"params": {"k": 4, "metric": metric, "weights": weights}})
            for metric in ("euclidean", "manhattan", "chebyshev", "cosine")
            for weights in ("uniform", "distance")
        ),
    ],
)
def test_variants_on_a_grid_full_of_ties(algorithm, fields):
    model = trained(algorithm, *numbers(whole=True), **fields)
    check(model, numbers(size=120, seed=1, whole=True)[0])


def test_a_threshold_decides_and_labels_keep_their_type():
    rows, targets = numbers(2)
    model = trained("svm", rows, targets == 1, threshold=0.2)
    assert labels(model.stored, rows) != labels(trained("svm", rows, targets == 1).stored, rows)
    assert run(exported(model, "onnx"), rows)[0].dtype == bool
    check(model, rows[:120])


def test_large_numbers_keep_their_small_differences():
    model = Trained(
        "knn", rows=[[1700000000], [1700000003]], labels=["a", "b"], scale="none", params={"k": 1}
    )
    assert run(exported(model, "onnx"), 1700000000.0 + np.arange(4)[:, None])[0].tolist() == [
        *"aabb"
    ]


@pytest.mark.parametrize("algorithm", ["perceptron", "mlp", "knn", "svm", "boosted_trees"])
def test_float32_keeps_small_differences_between_unscaled_numbers(algorithm):
    rows, targets = numbers(whole=True)
    model = trained(algorithm, rows + 1e7, targets, scale="none", validation="none")
    check(model, numbers(size=120, seed=1, whole=True)[0] + 1e7)


def test_float32_sends_a_training_value_down_its_own_side_of_a_cut():
    rows, targets = numbers()
    model = trained("boosted_trees", rows.round(1), targets, scale="standard", validation="none")
    check(model, rows.round(1))


@pytest.mark.parametrize("algorithm", ["svm", "kernel_fisher"])
def test_float32_resolves_a_kernel_that_is_nearly_flat(algorithm):
    rows, targets = numbers(whole=True)
    model = trained(algorithm, rows, targets, params={"kernel": {"gamma": 1e-8}}, validation="none")
    new = numbers(size=120, seed=1, whole=True)[0]
    assert run(single(model), new, np.float32)[0].tolist() == labels(model.stored, new)


def test_a_kernel_that_cancels_in_float32_is_refused():
    rows, targets = numbers(2, 40)
    original = SVC(kernel="poly", degree=2, gamma=1e-4).fit(rows + 1e4, targets)
    model, report, _ = read_model(skops.io.dumps(original), None)
    assert "terms cancel" in refusal(export_version, model, report, "onnx", False, "float32").detail


@pytest.mark.parametrize("size", [1e50, 1e-45])
def test_what_float32_cannot_hold_is_refused(size):
    model = Trained("knn", rows=[[size], [3 * size]], labels=["a", "b"], params={"k": 1})
    assert "beyond float32's range" in refusal(exported, model, "onnx", "float32").detail
    assert "needs the format onnx" in refusal(exported, model, "bundle", "float32").detail


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("break_ties", [False, True])
def test_an_imported_svm_keeps_its_vote(break_ties, dtype):
    original = SVC(kernel="sigmoid", break_ties=break_ties).fit(*numbers(whole=True))
    content = export_version(*read_model(skops.io.dumps(original), None)[:2], "onnx", dtype=dtype)
    new = numbers(size=2000, seed=1)[0] / [1, 25, 1, 1]
    assert run(content, new, dtype)[0].tolist() == original.predict(new).tolist()


@pytest.mark.parametrize("algorithm", ["pca", "kernel_pca"])
def test_a_projection_gives_its_vectors(algorithm):
    rows = numbers()[0]
    model = Trained(algorithm, rows=rows.tolist())
    np.testing.assert_allclose(
        run(exported(model, "onnx"), rows)[0], model.vectors(rows.tolist()), atol=1e-8
    )
    np.testing.assert_allclose(
        run(single(model), rows, np.float32)[0], model.vectors(rows.tolist()), atol=1e-4
    )


def test_what_cannot_be_expressed_is_named():
    dna = Trained("svm", rows=["ACGT", "GGGG"], labels=[0, 1], params={"kernel": "spectrum"})
    assert "sequence rows" in refusal(exported, dna, "onnx").detail
    worded = Trained(file="note,label\nso far,a\nso good,b\n", types={"note": "text"})
    assert "text, as in 'note'" in refusal(exported, worded, "onnx").detail


@pytest.mark.parametrize(
    ("algorithm", "scale"), [("logistic", "piecewise"), ("svm", "rank"), ("boosted_trees", "none")]
)
def test_dates_come_as_seconds(algorithm, scale):
    def table(size, days):
        random = np.random.default_rng(size)
        seconds = random.integers(-4 * days, 4 * days, size) * 6.0 * 3600
        seconds[::17] = np.nan
        return pd.DataFrame({"at": seconds, "size": random.normal(size=size)})

    def written(frame):
        return frame.assign(at=pd.to_datetime(frame["at"], unit="s").dt.strftime("%Y-%m-%d %H:%M"))

    frame, new = table(300, 400), table(120, 900)
    targets = (frame["at"] % 86400 > 30000) ^ (frame["at"] + 1e7 * frame["size"] > 2e7)
    model = trained(algorithm, written(frame), targets, scale=scale, validation="none")
    session = onnxruntime.InferenceSession(exported(model, "onnx"))
    label, scores, _ = session.run(None, {name: new[[name]].to_numpy() for name in new})
    assert (model.types["at"], label.tolist()) == ("date", labels(model.stored, written(new)))
    np.testing.assert_allclose(scores, decided(model.stored, written(new))[0], atol=1e-5)
    whole = pd.to_datetime(new["at"], unit="s").to_numpy("datetime64[s]").astype(np.int64)
    inputs = {"at": whole[:, None], "size": new[["size"]].to_numpy(np.float32)}
    in_float32 = onnxruntime.InferenceSession(single(model)).run(None, inputs)
    assert in_float32[0].tolist() == label.tolist()
    np.testing.assert_allclose(in_float32[1], scores, atol=1e-3)


def test_costs_choose_among_three_classes():
    rows, targets = numbers(3, 120)
    model = trained("svm", rows, targets, costs={"1": {"0": 9}, "2": {"0": 30, "1": 2}})
    assert labels(model.stored, rows) != decided(model.stored, rows)[0].argmax(axis=1).tolist()
    check(model, rows)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_blend_of_every_encoding(classes):
    members = [
        {"algorithm": "logistic", "scale": "piecewise", "weight": 0.5},
        {"algorithm": "boosted_trees", "params": {"rounds": 20, "pairs": 4}},
        {"algorithm": "mlp", "scale": "robust", "params": {"epochs": 3}},
    ]
    model = trained("blend", *mixed(classes, 400), params={"members": members})
    check(model, mixed(classes, 120, 1)[0])


def test_labels_that_weights_choose():
    rows, targets = numbers(size=3000)
    rows, targets = (
        rows[:, :1] + np.random.default_rng(5).normal(0, 2, (3000, 1)),
        np.where(np.arange(3000) % 4 == 0, targets, 0),
    )
    targets = np.where((targets > 0) & (np.arange(3000) % 8 == 0), targets, 0)
    model = trained("logistic", rows + 1.2 * (targets > 0)[:, None], targets, threshold="auto")
    assert model.stored.decision.by_weights
    check(model, rows[:120] + 3)
