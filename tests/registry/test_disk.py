import shutil
from contextlib import closing

import pytest
from sqlalchemy import func, insert, select

from bunrui.errors import WriteError
from bunrui.registry import tables
from bunrui.registry.artifacts import Artifact
from bunrui.registry.disk import RESERVE_BYTES
from bunrui.registry.keys import Keys
from bunrui.registry.models import Registry, add_version
from bunrui.registry.signals import Signals
from bunrui.registry.storage import Storage
from tests.disks import small_disk


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk", 64) as it:
        yield it


def test_signals_outlive_their_file_being_cut_short(tmp_path):
    one, other = Signals(tmp_path / "signals"), Signals(tmp_path / "signals")
    one.pool.beat()
    assert other.pool.age() < 3600
    (tmp_path / "signals").write_bytes(b"")
    before = other.models.read()
    assert other.pool.age() > 3600
    one.models.bump()
    assert other.models.read() != before


def test_signals_work_in_their_own_process_on_a_full_disk_and_then_for_all(disk):
    disk.fill()
    one, other = Signals(disk.path / "signals"), Signals(disk.path / "signals")
    before = one.models.read()
    one.models.bump(), one.pool.beat()
    assert (one.models.read() != before, one.pool.age() < 3600) == (True, True)
    disk.make_room()
    one.models.bump()
    assert other.models.read() == one.models.read() != before


def test_rows_larger_than_the_reserve_are_deleted_and_no_other_write_gets_it(disk):
    storage = Storage.open(disk.path)
    with closing(storage.database):
        storage.disk.keep_reserve()
        Keys(storage).create("leaver", "admin")
        with storage.change() as connection:
            version_id, _ = add_version(connection, "wide", "{}", Artifact("gone", ""))
            hours = [{"hour": hour, "counts": b"x" * 300_000} for hour in range(80)]
            connection.execute(insert(tables.traffic).values(version_id=version_id), hours)
        disk.fill()
        Keys(storage).revoke("leaver")
        Registry(storage).delete_model("wide", force=True)
        with storage.database.read() as connection:
            assert connection.scalar(select(func.count()).select_from(tables.traffic)) == 0

        (disk.path / "reserve").write_bytes(b"")  # as a deletion that was killed leaves it
        disk.fill(leaving=RESERVE_BYTES // 2)
        with pytest.raises(WriteError):
            Keys(storage).create("joiner", "admin")
        assert shutil.disk_usage(disk.path).free == 0
        disk.make_room()
        Keys(storage).create("joiner", "admin")
        assert (disk.path / "reserve").stat().st_size == RESERVE_BYTES
