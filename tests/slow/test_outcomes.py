"""Kept answers across workers, crashes, commands and PostgreSQL."""

import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bunrui.registry.storage import Storage
from tests.cluster.parts import postgres
from tests.integration.test_outcomes import customers, live, report, train
from tests.registry.test_answers import check_answers, rows_in
from tests.server import Server, embedded_only, eventually


def test_the_sums_hold_on_postgresql(tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o711)  # PostgreSQL may run as another user
        server, settings = postgres(Path(directory))
        try:
            server.start()
            storage = Storage.open(tmp_path / "models", settings["BUNRUI_DATABASE_URL"])
            with closing(storage.database):
                check_answers(storage, tmp_path, monkeypatch)
        finally:
            server.stop()


def test_another_process_matches_and_deletes_at_once_and_a_crash_loses_a_second(tmp_path):
    with Server(tmp_path) as one, Server(tmp_path) as other:
        train(one, "churn")
        for row_id in range(10):
            one.predict("churn", rows=[[0, 0]], ids=[row_id])
            assert report(other, "churn", ids=[row_id], labels=["left"])["matched"] == 1
        one.predict("churn", rows=[[0, 0]], ids=["private"])
        assert other.post("/models/churn/answers/delete", ids=["private"]).json()["deleted"] == 1
        one.predict("churn", rows=customers(100_000, 1)[0], ids=list(range(100_000)))
        time.sleep(1)
        one.kill()
        assert [(v["answers"], v["outcomes"]) for v in live(other, "churn")] == [(100_000, 10)]


@embedded_only
def test_a_locked_registry_holds_up_no_prediction_and_no_cell_is_stored(tmp_path):
    with Server(tmp_path) as server:
        train(server, "churn")
        server.predict("churn", rows=[[0, 0]])
        with closing(sqlite3.connect(tmp_path / "registry.sqlite3")) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            for row_id in range(10):
                row = {"x0": 0, "x1": 1, "who": f"customer-{row_id}", "note": "confidential"}
                answer = server.post("/predict", model="churn", rows=[row], id_column="who")
                assert answer.raise_for_status().elapsed.total_seconds() < 1
                time.sleep(0.1)
        assert live(server, "churn")[0]["answers"] == 10
    stored = (tmp_path / "registry.sqlite3").read_bytes()
    assert (b"customer-9" in stored, b"confidential" in stored) == (True, False)


@embedded_only
def test_answers_go_with_their_model_and_with_age(tmp_path):
    with (
        Server(tmp_path, keep_answers_days=10 / 86_400) as server,
        closing((storage := Storage.open(tmp_path)).database),
    ):
        for name in ("deleted", "aging"):
            train(server, name)
        for name in ("deleted", "aging"):
            server.predict(name, rows=[[0, 0]], ids=[1])
            report(server, name, ids=[1], labels=["left"])
        server.http.delete("/models/deleted").raise_for_status()
        eventually(lambda: rows_in(storage) == [1, 1, 1])
        eventually(lambda: rows_in(storage) == [0, 0, 0])


def test_the_commands_need_no_server(tmp_path):
    commands, (rows, labels) = Server(tmp_path / "models"), customers(200, 0)
    lines = [f"c{at},{x},{y},{labels[at]}\n" for at, (x, y) in enumerate(rows)]
    (file := tmp_path / "churn.csv").write_text("".join(["customer,x,y,status\n", *lines]))
    commands.cli("train", file, "--target", "status", "--algorithm", "fisher")
    scored = commands.cli("predict", "churn", file, "--id-column", "customer").stdout
    assert scored.startswith("id,label\nc0,")
    assert (
        "Matched 200" in commands.cli("outcomes", "churn", file, "--id-column", "customer").stdout
    )
    shown = commands.cli("performance", "churn", "--period", "week", "--plot", tmp_path / "a.png")
    assert "No fall beyond chance" in shown.stdout
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    found = json.loads(commands.cli("performance", "churn", "--json").stdout)
    assert found["versions"][0]["outcomes"] == 200
