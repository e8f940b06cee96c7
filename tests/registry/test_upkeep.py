import os

import pytest

from bunrui.errors import ConflictError
from bunrui.jobs.queue import JobQueue
from bunrui.registry import orphans
from bunrui.registry.arrivals import Intent
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.copying import back_up, restore
from bunrui.registry.models import add_version
from bunrui.registry.storage import REGISTRY_FILE, Storage


def add(storage):
    artifact = ArtifactStore(storage.files.artifacts).save({})
    with storage.change() as connection:
        add_version(connection, "model", "{}", artifact)
    return artifact.key


def age(directory):
    for path in directory.rglob("*"):
        os.utime(path, (0, 0))


def test_a_sweep_takes_only_old_files_that_nothing_needs(tmp_path):
    storage = Storage.open(tmp_path)
    artifacts = ArtifactStore(storage.files.artifacts)
    with storage.files.inputs.draft() as upload:
        upload.file.write(b"rows")
        job = JobQueue(storage, 1).submit("model", b"{}", upload, Intent("never", False), None).id
    kept = {add(storage), artifacts.save({}, job).key, "notes.txt"}
    orphan, partial = artifacts.save({}).key, "0" * 32 + ".partial"
    storage.files.artifacts.write("notes.txt", b"not ours")
    storage.files.inputs.write(partial, b"half")
    age(tmp_path)
    kept.add(artifacts.save({}).key)
    assert orphans.sweep(storage) == [f"artifacts/{orphan}", f"inputs/{partial}"]
    assert storage.files.artifacts.written_at().keys() == kept
    assert len(storage.files.inputs.written_at()) == 2


@pytest.mark.parametrize("marked", [True, False])
def test_a_new_registry_never_sweeps_another_ones_files(tmp_path, marked):
    first = Storage.open(tmp_path)
    key = add(first)
    if marked:
        orphans.claim_if_unowned(first)
    (tmp_path / REGISTRY_FILE).unlink()
    age(tmp_path)
    with pytest.raises(ConflictError, match="another registry"):
        orphans.sweep(Storage.open(tmp_path))
    assert first.files.artifacts.exists(key)


def test_a_backup_names_a_damaged_file_and_a_restore_mends_one(tmp_path):
    storage = Storage.open(tmp_path / "live")
    first, second = add(storage), add(storage)
    files, sound = storage.files.artifacts, storage.files.artifacts.read(first)
    files.write(second, b"cut")
    assert back_up(storage, tmp_path / "backup").damaged == [f"artifacts/{second}"]
    files.write(first, b"cut")
    restore(tmp_path / "backup", storage, replace=True)
    assert files.read(first) == sound
