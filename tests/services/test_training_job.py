import json
from unittest.mock import Mock

import pytest

from bunrui.data import readers
from bunrui.errors import StorageError
from bunrui.fitting.executor import Executor
from bunrui.jobs.dispatcher import JobLimits
from bunrui.jobs.leases import Leases
from bunrui.jobs.queue import JobQueue
from bunrui.jobs.work import JobInputs, Lease
from bunrui.model.stored import state_of
from bunrui.registry.arrivals import Intent
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.copying import back_up
from bunrui.registry.storage import Storage
from bunrui.services.training.job import TrainingWork
from tests.training import Trained


def csv(start):
    return "x,label\n" + "".join(
        f"{at % 2 * 9 + at / 1000},{at % 2}\n" for at in range(start, start + 60)
    )


def test_if_better_parses_the_upload_once(tmp_path, monkeypatch):
    files, earlier = Storage.open(tmp_path).files, Trained("fisher", csv(0))
    production = (
        1,
        ArtifactStore(files.artifacts).save(state_of(earlier.fresh)),
        json.dumps(earlier.report),
    )
    request = {"name": "a", "algorithm": "knn", "promote": "if_better"}
    with files.inputs.draft() as upload:
        upload.file.write(csv(100).encode())
        JobInputs(files.inputs).save("job", b"{}\n" + json.dumps(request).encode(), upload)
    monkeypatch.setattr(readers, "read_file", reader := Mock(wraps=readers.read_file))
    work = TrainingWork(files, 1, JobLimits(60, 10_000))
    work._executor = Executor()
    outcome = work.run(Lease("job", "token", production), lambda *_: None)
    assert (outcome.promotion.comparison.rows, reader.call_count) == (60, 1)


@pytest.mark.parametrize("ending", ["json", "upload"])
def test_a_queued_job_does_not_run_on_damaged_or_lost_input(tmp_path, ending):
    storage = Storage.open(tmp_path / "live")
    inputs, order = storage.files.inputs, b'{}\n{"name": "a", "algorithm": "knn", "seed": 1}'
    with inputs.draft() as upload:
        upload.file.write(csv(0).encode())
        job = JobQueue(storage, 1).submit("a", order, upload, Intent("never", False), None).id
    key, lease = f"{job}.{ending}", Leases(storage).claim()
    work = TrainingWork(storage.files, 1, JobLimits(60, 10_000))
    inputs.write(key, inputs.read(key).replace(b"1", b"2"))
    with pytest.raises(StorageError, match=f"job {job} is damaged"):
        work.run(lease, lambda *_: None)
    assert back_up(storage, tmp_path / "first").damaged == [f"inputs/{key}"]
    inputs.delete(key)
    with pytest.raises(StorageError, match="is missing"):
        work.run(lease, lambda *_: None)
    assert back_up(storage, tmp_path / "second").damaged == [f"inputs/{key}"]
