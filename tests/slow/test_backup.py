import json
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.server import Server, problem
from tests.training import XOR


def answers(server):
    return {
        (model["name"], version["version"]): server.predict(
            model["name"], version=version["version"], rows=[[0.3, 0.8]], include=["scores"]
        )
        for model in server.get("/models")["items"]
        for version in server.get(f"/models/{model['name']}/versions")["items"]
    }


def test_backup_and_restore_while_serving(tmp_path):
    with Server(tmp_path / "live", api_key="open-sesame") as server:
        for algorithm in ("svm", "mlp"):
            server.train("門", algorithm, **XOR, promote="always")
        dataset = server.post("/datasets", **XOR).json()["id"]
        key = server.cli("keys", "create", "leaver").stdout.strip()
        before, done = answers(server), threading.Event()

        def churn():
            while not done.is_set():
                server.train("churn", "knn", **XOR)
                server.http.delete("/models/churn").raise_for_status()

        with ThreadPoolExecutor() as pool:
            churning = pool.submit(churn)
            try:
                server.cli("backup", tmp_path / "backup")
            finally:
                done.set()
            churning.result()
        assert "already there" in server.cli("backup", tmp_path / "backup", status=2).stderr

        server.train("門", "knn", **XOR)
        server.cli("keys", "revoke", "leaver")
        server.http.delete(f"/datasets/{dataset}")
        assert "--replace" in server.cli("restore", tmp_path / "backup", status=2).stderr
        server.http.delete("/models/門?force=true")
        server.train("later", "knn", **XOR)
        server.cli("restore", tmp_path / "backup", "--replace")

        restored = answers(server)
        assert {at: answer for at, answer in restored.items() if at[0] != "churn"} == before
        assert server.http.post("/models/門/aliases/production/rollback").json()["version"] == 1
        assert server.train("門", "knn", dataset=dataset)["version"] == 4
        with server.client(key) as http:
            problem(http.get("/models"), 401)
        actions = [entry["action"] for entry in server.get("/audit", limit=1000)["items"]]
        assert [actions.count(a) for a in ("key.create", "key.revoke", "registry.restore")] == [
            1,
            1,
            1,
        ]

    with Server(tmp_path / "backup", shared={}) as copy:
        assert json.loads(copy.cli("keys", "list", "--json").stdout)[0]["name"] == "leaver"
