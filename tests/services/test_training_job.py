import json
from unittest.mock import Mock

from bunrui.data import readers
from bunrui.fitting.executor import Executor
from bunrui.jobs.dispatcher import JobLimits
from bunrui.jobs.work import JobInputs, Lease
from bunrui.model.stored import state_of
from bunrui.registry.artifacts import ArtifactStore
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
