import contextlib
import io
import json
import pickle
import random
import zipfile

import joblib
import numpy as np
import pytest

from bunrui.errors import InputError
from bunrui.interchange.archives import zipped
from bunrui.interchange.uploads import read_model
from bunrui.learners import LEARNERS
from bunrui.model.answers import answer_for
from bunrui.schemas.prediction import PredictRequest
from bunrui.services.releases.transfer import export_version
from tests.formats.record import cases
from tests.interchange.samples import exported, mixed, records, trained
from tests.training import Trained, refusal

CASES = list(cases())
WIDE = b"".join(b"%d %d:1 %d:2\n" % (at % 2, at + 1, 3000 - at % 2) for at in range(20))


def test_the_cases_cover_every_algorithm():
    assert {training["algorithm"] for training, _, _ in CASES} == {*LEARNERS, "blend"}


@pytest.mark.parametrize(
    ("training", "path", "question"),
    [*CASES, ({"algorithm": "svm", "file": WIDE}, "/predict", {"file": WIDE})],
    ids=lambda value: value.get("algorithm", "") if isinstance(value, dict) else "",
)
def test_a_bundle_round_trips_exactly(training, path, question):
    model = Trained(**training)
    content = exported(model, "bundle")
    pipeline, report, _ = read_model(content, None)
    assert report.model_dump(mode="json") == model.report
    assert export_version(pipeline, report, "bundle", training_rows=True) == content
    cells = model.read(question.get("rows"), question.get("file"), question.get("view", 1))[0]

    def answer(of, *more):
        if path == "/transform":
            return (of.paired if question.get("view") == 2 else of).vectors(cells)
        include = ("scores", "probabilities", "explanations", *more)
        return answer_for(of, PredictRequest(model="m", include=include), cells, [])

    np.testing.assert_equal(answer(pipeline, "novelty"), answer(model.stored, "novelty"))
    lean = read_model(export_version(pipeline, report, "bundle"), None)[0]
    assert lean.sample is lean.seen is (lean.paired or lean).sample is None
    np.testing.assert_equal(answer(lean), answer(model.stored))


def parts_of(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    "algorithm",
    ["svm", "knn", "mlp", "piecewise_linear", "kernel_fisher", "boosted_trees", "learned_kernel"],
)
def test_an_array_of_a_wrong_shape_or_type_is_refused(algorithm):
    parts = parts_of(exported(trained(algorithm, *mixed(size=45)), "bundle"))
    for name in (name for name in parts if name.endswith(".npy")):
        array = np.load(io.BytesIO(parts[name]))
        for wrong in (array[None], array.astype(str), array.astype(object), parts[name][:-1]):
            content = wrong if isinstance(wrong, bytes) else npy(wrong)
            refusal(read_model, zipped(parts | {name: content}), None)


@pytest.mark.parametrize("name", ["lefts", "cuts", "inputs", "firsts", "recipes"])
def test_trees_that_would_walk_outside_their_arrays_are_refused(name):
    parts = parts_of(exported(trained("boosted_trees", *mixed(), params={"rounds": 2}), "bundle"))
    array = np.load(io.BytesIO(parts[key := f"arrays/members.0.predictor.{name}.npy"]))
    array[-1] = 0 if name in ("lefts", "cuts") else 99
    assert refusal(read_model, zipped(parts | {key: npy(array)}), None).code == "invalid_model"


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("vocabularies.0.known", lambda array: array[:-1]),
        ("vocabularies.0.known", lambda array: array.astype(np.uint64)),
        ("vocabularies.0.usual", lambda array: array[:0]),
        ("vocabularies.0.usual", lambda array: array + 2),
        ("lengths", lambda array: array[:, 1:]),
        ("unseen", lambda array: array - 1),
    ],
)
def test_damaged_histograms_are_refused(name, spoil):
    rows = [{"note": f"a note on item {at}", "town": "ab"[at % 2]} for at in range(12)]
    parts = parts_of(exported(Trained(rows=rows, labels=[0, 0, 1] * 4), "bundle"))
    array = np.load(io.BytesIO(parts[key := f"arrays/histograms.{name}.npy"]))
    error = refusal(read_model, zipped(parts | {key: npy(spoil(array))}), None)
    assert name.split(".")[-1] in error.detail


def test_a_sparse_matrix_that_points_outside_itself_is_refused():
    parts = parts_of(exported(Trained("svm", WIDE), "bundle"))
    name = "arrays/members.0.predictor.vectors.indices.npy"
    parts[name] = npy(np.load(io.BytesIO(parts[name])) + 10**6)
    assert "vectors is out of range" in refusal(read_model, zipped(parts), None).detail


def test_a_tampered_manifest_is_refused_or_serves():
    frame, targets = mixed(size=45)
    model, accepted = trained("svm", frame, targets), 0
    parts, table = parts_of(exported(model, "bundle")), records(frame)[:3]
    for seed in range(400):
        chance, place = random.Random(seed), (manifest := json.loads(parts["bundle.json"]))["model"]
        while True:
            key = chance.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key] and chance.random() < 0.85):
                break
            place = place[key]
        place[key] = chance.choice([None, -1, 0, 10**12, "x", [], {}, [[1]], True, 0.5])
        with contextlib.suppress(InputError):
            model.stored = read_model(zipped(parts | {"bundle.json": json.dumps(manifest)}), None)[
                0
            ]
            accepted += len(model.predict(table, "probabilities", "sets", "novelty")["labels"]) == 3
    assert 0 < accepted < 400


@pytest.mark.parametrize("protocol", [0, 2, 5, "joblib"])
def test_a_pickle_is_refused_with_a_pointer_to_skops(protocol):
    file = io.BytesIO()
    joblib.dump({"a": 1}, file, compress=3) if protocol == "joblib" else pickle.dump(
        {}, file, protocol
    )
    error = refusal(read_model, file.getvalue(), None)
    assert (error.code, "skops" in error.detail) == ("pickle_refused", True)


def test_sizes_are_checked_before_anything_is_unpacked(monkeypatch):
    parts = parts_of(exported(trained("fisher", *mixed()), "bundle"))
    newer = json.dumps(json.loads(parts["bundle.json"]) | {"format": 99})
    assert refusal(read_model, zipped(parts | {"bundle.json": newer}), None).code == "newer_format"
    monkeypatch.setattr("bunrui.data.limits.MAX_EXPANDED_BYTES", 10**6)
    assert refusal(read_model, zipped(parts | {"padding": bytes(10**6)}), None).code == "too_large"
