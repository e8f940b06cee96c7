import gc
import tracemalloc

import numpy as np
import pytest

from bunrui.errors import UnavailableError
from bunrui.model.stored import state_of
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.models import Registry, add_version
from bunrui.registry.storage import Storage
from bunrui.services.serving.cache import ModelCache
from bunrui.services.serving.watch import Watch
from tests.training import Trained


def stored(directory, algorithm, versions):
    rows = np.random.default_rng(0).normal(size=(600, 30))
    trained = Trained(algorithm, rows=rows.tolist(), labels=[0, 1] * 300, validation="none")
    storage = Storage.open(directory)
    for _ in range(versions):
        artifact = ArtifactStore(storage.files.artifacts).save(state_of(trained.fresh))
        with storage.change() as connection:
            add_version(connection, "model", "{}", artifact)
    return Watch(storage), trained.read(rows.tolist())[0]


@pytest.mark.parametrize("algorithm", ["svm", "knn", "fisher"])
def test_the_size_counted_is_what_the_allocator_saw(tmp_path, algorithm):
    watch, cells = stored(tmp_path, algorithm, 2)
    cache = ModelCache(watch, 2**30)

    def use(version):
        model = cache.get("model", version).model
        model.decide(cells), model.labels_of(model.encoded(cells)), model.novelty
        gc.collect()
        return cache.tidy()[1]

    first = use(1)
    tracemalloc.start()
    second, allocated = use(2) - first, tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert second == pytest.approx(allocated, rel=0.1)


def test_another_hosts_version_is_found_as_soon_as_the_database_answers_again(tmp_path):
    watch, _ = stored(tmp_path, "fisher", 1)
    cache, database = ModelCache(watch, 2**30), watch.storage.database
    with pytest.MonkeyPatch.context() as outage:
        outage.setattr(database, "_reading", "no statement")
        outage.setattr(database, "_failure", lambda _: UnavailableError("It is away."))
        with pytest.raises(UnavailableError):
            watch.poll()
    elsewhere = Storage.open(tmp_path)
    elsewhere.signals.models.announce = lambda: None  # hosts share no signals
    artifact = cache.artifacts.save(state_of(cache.get("model", 1).model))
    with elsewhere.change() as connection:
        add_version(connection, "model", "{}", artifact)
    watch.storage.revision()  # as a readiness probe does
    assert cache.get("model", 2).version == 2


def test_the_least_recently_used_makes_room(tmp_path):
    watch, _ = stored(tmp_path, "svm", 3)
    cache = ModelCache(watch, 1)
    cache.get("model", 1)
    cache.most_bytes = int(2.5 * cache.tidy()[1])
    for version in (2, 1, 3):
        cache.get("model", version)
    assert [bool(cache.peek("model", version)) for version in (1, 2, 3)] == [True, False, True]


def test_a_change_is_known_at_once_where_it_was_made_and_heard_of_elsewhere(tmp_path):
    here, _ = stored(tmp_path, "fisher", 3)
    elsewhere = Watch(Storage.open(tmp_path))

    def versions(watch):
        return list(watch.snapshot.routes["model"].artifacts)

    Registry(here.storage).delete_version("model", 1, False)
    assert (here.is_current, versions(here), elsewhere.is_current) == (True, [2, 3], False)

    def read_while_another_writes(read=here._read):
        snapshot, here._read = read(), read
        Registry(elsewhere.storage).delete_version("model", 3, True)
        return snapshot

    artifact = here.snapshot.routes["model"].artifacts[2]._replace(key="copy")
    here._read = read_while_another_writes
    with here.storage.change() as connection:
        add_version(connection, "model", "{}", artifact)
    assert not here.is_current
    here.current()
    assert versions(here) == [2, 4]
