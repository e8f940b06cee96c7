"""A change that is held to a revision does what was foretold, or nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bunrui.client import Client, ServerError
from tests.training import XOR

CANARY = {"version": 3, "share": 0.1}
CHANGES = {
    "promote": lambda client, name, **held: client.promote(name, 1, **held),
    "rollback": lambda client, name, **held: client.rollback(name, **held),
    "delete_alias": lambda client, name, **held: client.delete_alias(name, "production", **held),
    "delete_version": lambda client, name, **held: client.delete_version(name, 1, **held),
    "delete_model": lambda client, name, **held: client.delete_model(name, force=True, **held),
}


@pytest.fixture
def client(server):
    with Client(server.url, trust_env=False) as client:
        yield client


@pytest.fixture
def three(server, name):
    """Version 2 is in production, after version 1."""
    for promote in ("always", "always", "never"):
        server.train(name, "knn", **XOR, promote=promote)
    return name


def test_a_stale_revision_changes_nothing(client, three):
    before = client.release_state(three)
    client.promote(three, 2, canary=CANARY)
    now = client.release_state(three)
    assert now.trials["production"].model_dump() == CANARY
    for kind, change in CHANGES.items():
        with pytest.raises(ServerError, match="version 2 serves now") as caught:
            change(client, three, if_revision=before.revision)
        assert (caught.value.status, caught.value.code) == (409, "stale_revision"), kind
        assert client.release_state(three) == now


def test_of_simultaneous_changes_from_one_revision_one_is_made(server, client, three):
    client.promote(three, 3)
    query = {"if_revision": client.release_state(three).revision}

    def roll_back(_):
        with server.client() as http:
            return http.post(f"/models/{three}/aliases/production/rollback", params=query)

    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(answer.status_code for answer in pool.map(roll_back, range(8)))
    assert statuses == [200] + [409] * 7
    assert client.model(three).serving_version == 2


def test_the_state_foretells_each_change(server, client, three):
    def outcome(change):
        state = client.release_state(three)
        server.predict(three, rows=[[0, 1]])  # traffic moves nothing
        change(if_revision=state.revision)
        return state, client.model(three).serving_version

    def remove(**held):
        client.delete_alias(three, "production", **held)

    state, serving = outcome(lambda **held: client.rollback(three, **held))
    assert state.rollbacks == {"production": serving} == {"production": 1}
    assert client.release_state(three).rollbacks == {}
    outcome(lambda **held: client.promote(three, 3, **held))
    state, serving = outcome(remove)
    assert state.fallback_version == serving == 2  # 3 was sent with never
    state, serving = outcome(lambda **held: client.delete_version(three, 2, **held))
    assert state.fallback_version == serving == 1
    state, serving = outcome(lambda **held: client.delete_version(three, 1, **held))
    assert (state.fallback_version, serving, state.versions) == (None, None, [1, 3])


def test_an_imported_copy_has_no_gap(server, client, name):
    rows = [[at % 17 + at / 100, at % 5] for at in range(60)]
    server.train(name, "fisher", rows=rows, labels=[at % 17 > 6 + at % 4 for at in range(60)])
    client.import_model(name, client.export(name, training_rows=True), promote="never")
    found = client.compare(name, 2)
    assert (found.against, found.paired) == (1, True)
    assert {(gap.interval, gap.verdict) for gap in found.gaps} == {((0, 0), "within_chance")}
