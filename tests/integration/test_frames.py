"""A frame means the same to the client, to a loaded bundle and as a file."""

import gc
import io
import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bunrui
from bunrui.client import Client, ServerError
from bunrui.frames.collector import collector_paused
from tests.interchange.samples import mixed, numbers, records
from tests.training import refusal

EXTRAS = ["scores", "probabilities", "sets", "explanations", "reasons"]


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, trust_env=False) as it:
        yield it


def typed_frame(size=120):
    frame, targets = mixed(2, size)
    steps = np.arange(size) * 7 % 40
    frame["c"] = frame["c"].astype(np.float32)
    frame["ward"] = pd.Categorical(11 + steps % 3)
    frame["band"] = pd.cut(frame["d"], 3)
    frame["day"] = pd.Timestamp("2026-01-01", tz="Asia/Tokyo") + pd.to_timedelta(steps, "D")
    frame["odd"] = [[1, "x", None][step % 3] for step in steps]
    frame["left"] = targets == 1
    return frame.set_axis(pd.Index([f"c{at}" for at in range(size)], name="customer"))


@pytest.fixture(scope="module")
def churn(client):
    return client.train("frames", typed_frame(), target="left", algorithm="logistic")


def test_a_frame_keeps_its_types_and_its_labels(churn):
    types = {column.name: column.type for column in churn.columns}
    assert [types[name] for name in ("c", "ward", "band", "day", "odd")] == [
        *("number", "category", "category", "date", "category")
    ]
    assert [repr(label) for label in churn.classes] == ["False", "True"]
    assert "customer" not in [*types, *(column.name for column in churn.dropped)]


def test_a_loaded_bundle_gives_the_servers_answers(client, churn, tmp_path):
    (path := tmp_path / "churn.zip").write_bytes(client.export("frames"))
    frame, model = typed_frame(30), bunrui.load(path)
    frame.to_csv(file := tmp_path / "rows.csv")
    plain = frame.astype({"c": float})
    for data in (frame, plain, plain.iloc[:0], records(plain), plain.to_numpy()[:, :-1], file):
        asked = {"include": EXTRAS, "keep": [0], "threshold": 0.4}
        served, own = client.predict("frames", data, **asked), model.predict(data, **asked)
        assert own.model_dump() == served.model_dump() | {"model": "churn", "version": 0}
    assert "lack 1 column" in refusal(model.predict, frame.drop(columns="a")).detail
    assert "Invalid colour" in refusal(model.predict, frame, colour=1).detail
    assert "call predict" in refusal(model.transform, frame).detail
    assert refusal(bunrui.load, path.read_bytes()[:-30]).code == "invalid_model"


def test_an_answer_as_a_frame_has_the_index_and_the_columns_of_csv(client, server, churn):
    frame, asked = typed_frame(9)[::-1], {"include": EXTRAS, "keep": ["ward"]}
    answer = client.predict("frames", frame, as_frame=True, **asked)
    assert answer.index.equals(frame.index) and answer.attrs["version"] == 1
    assert answer["label"].tolist() == client.predict("frames", frame).labels
    assert answer["ward"].tolist() == frame["ward"].tolist()
    as_csv = server.http.post(
        "/predict",
        data={"model": "frames", **asked},
        files={"file": frame.to_csv().encode()},
        headers={"Accept": "text/csv"},
    )
    assert [*answer] == [*pd.read_csv(io.BytesIO(as_csv.content))]
    own = bunrui.load(client.export("frames")).predict(frame, as_frame=True, **asked)
    pd.testing.assert_frame_equal(own, answer)


def test_a_reasons_cell_is_that_of_its_row_whatever_the_index(client, churn):
    frame = typed_frame(40).reset_index(drop=True).sample(frac=1, random_state=0)
    asked = {"include": ["explanations", "reasons"]}
    own = bunrui.load(client.export("frames"))
    for answer in (client.predict("frames", frame, **asked), own.predict(frame, **asked)):
        for by_row in (answer.reasons, [one.contributions for one in answer.explanations]):
            cells = [
                (one.cell, frame[one.column].iloc[row])
                for row, contributions in enumerate(by_row)
                for one in contributions
                if one.column not in ("band", "day")  # which come back as text
            ]
            assert len(cells) >= len(frame)
            assert all(cell is None if pd.isna(sent) else cell == sent for cell, sent in cells)


def test_a_prediction_leaves_the_garbage_collector_as_it_was(client, churn):
    frame, own = typed_frame(3), bunrui.load(client.export("frames"))
    for switch in (gc.disable, gc.enable):
        switch()
        client.predict("frames", frame), own.predict(frame)
        assert gc.isenabled() == (switch is gc.enable)


def test_threads_that_pause_the_collector_leave_it_running():
    def pause(times):
        for _ in range(times):
            with collector_paused():
                pass

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(pause, [3000] * 160))
        assert gc.isenabled()
    finally:
        sys.setswitchinterval(usual)
        gc.enable()


def test_a_default_bundle_has_no_training_rows_and_says_what_it_lacks(client, name):
    rows, targets = numbers(2, 120)
    frame = pd.DataFrame(rows, columns=[*"abcd"]).assign(who=np.arange(120) // 3, label=targets)
    client.train(name, frame, algorithm="logistic", groups="who")
    lean, full = (client.export(name, training_rows=asked) for asked in (False, True))

    def arrays(content):
        archive = zipfile.ZipFile(io.BytesIO(content))
        listed = json.loads(archive.read("bundle.json"))["arrays"]
        return {name: np.load(io.BytesIO(archive.read(name))) for name in listed}

    def cells_in(content):
        return np.isin(rows, np.concatenate([*map(np.ravel, arrays(content).values())])).sum()

    assert (cells_in(full), cells_in(lean)) == (rows.size, 0)
    by_row = ("arrays/sample", "arrays/seen", "arrays/extent")
    assert not [name for name in arrays(lean) if name.startswith(by_row)]

    copy = client.import_model(name, lean, promote="always")
    assert "no novelty" in copy.warnings[-1]
    assert {"roc", "calibration", "boundary", "projection"}.isdisjoint(client.plots(name))
    for call in (
        lambda: client.predict(name, frame, include=["novelty"]),
        lambda: client.plot(name, "roc"),
        lambda: client.mistakes(name),
    ):
        with pytest.raises(ServerError, match="rows"):
            call()
    assert client.evaluate(name, frame).seen_rows == 120
    assert "cannot be told apart" in client.evaluate(name, frame[:50]).warnings[-1]
    assert client.thresholds(name) == client.thresholds(name, 1)
    assert len(client.drift(name).columns) == 4
    job = client.wait(client.submit(name, frame, algorithm="fisher", promote="if_better"))
    assert not job.promotion.promoted and "without its training rows" in job.promotion.reason
    whole = client.import_model(name, full)
    assert client.mistakes(name, whole.version).items == client.mistakes(name, 1).items != []


@pytest.mark.parametrize("classes", [[False, True], ["1", "2"], [0.5, 1.5], ["a", "b"], [1, 2]])
def test_a_large_frame_goes_as_parquet_and_is_read_as_a_small_one(client, classes, monkeypatch):
    frame, targets = mixed(2, 40)
    frame["label"] = [classes[target] for target in targets]
    small = client.create_dataset(frame)
    monkeypatch.setattr("bunrui.client.payloads._MOST_JSON_CELLS", 10)
    large = client.create_dataset(frame)
    apart = frame.drop(columns="label"), frame["label"]
    assert (small.reading.get("format"), large.reading["format"]) == (None, "parquet")
    for first, more in [(small, [frame]), (large, apart), (client.create_dataset(*apart), [frame])]:
        grown = client.append_rows(first.id, *more)
        assert [(repr(c.label), c.rows) for c in grown.classes] == [(repr(c), 40) for c in classes]
        assert [column.type for column in grown.columns[:5]] == [c.type for c in small.columns[:5]]


def test_a_large_frames_labels_may_pass_a_megabyte(client, name):
    frame = pd.DataFrame({"x": np.arange(25_000) % 7})
    labels = np.array(["y" * 50, "n" * 50])[frame["x"] % 2]
    version = client.train(name, frame, labels, algorithm="fisher", validation="none")
    assert (version.reading["format"], version.rows) == ("parquet", 25_000)


def test_loading_needs_neither_the_server_nor_a_library_that_trains(client, churn, tmp_path):
    (path := tmp_path / "churn.zip").write_bytes(client.export("frames"))
    heavy = "{'fastapi', 'sqlalchemy', 'sklearn', 'numba', 'pandas'}"
    code = f"import sys, bunrui; bunrui.load({str(path)!r}); print({heavy} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
