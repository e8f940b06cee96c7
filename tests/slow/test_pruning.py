from contextlib import closing

from sqlalchemy import update

from bunrui.registry import tables
from bunrui.registry.storage import Storage
from tests.server import Server, eventually


def test_a_server_prunes_old_jobs_and_entries_and_keeps_their_model(tmp_path):
    with Server(tmp_path / "models", shared={}, keep_jobs_days=7, keep_audit_days=30) as server:
        server.train("a", "nearest_prototype", rows=[[0], [1]], labels=["x", "y"])
        with closing(Storage.open(server.data_dir).database) as database, database.write() as it:
            it.execute(update(tables.jobs).values(finished_at=0))
            it.execute(update(tables.audit).values(at=0))
        eventually(lambda: [e["action"] for e in server.get("/audit")["items"]] == ["audit.prune"])
        eventually(lambda: not server.get("/jobs")["items"])
        assert server.predict("a", rows=[[1]])["labels"] == ["y"]
