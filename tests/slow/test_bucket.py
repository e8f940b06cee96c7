"""A real S3 store behind a network that is slow, silent or refusing."""

import random
import threading
import traceback

import pytest

from bunrui.errors import StorageError, UnavailableError
from bunrui.registry import bucket
from bunrui.registry.bucket import Bucket
from bunrui.registry.files import MissingFileError
from tests.cluster import parts
from tests.cluster.relay import Relay

CONTENT = random.Random(0).randbytes(6 * 2**20)


@pytest.fixture(scope="module")
def settings():
    with parts.scratch() as directory:
        store, settings = parts.store(directory)
        with parts.running(store):
            yield settings


@pytest.fixture
def relay(settings, monkeypatch):
    with Relay(settings["AWS_ENDPOINT_URL"]) as relay:
        for name, value in (settings | {"AWS_ENDPOINT_URL": relay.url}).items():
            monkeypatch.setenv(name, value)
        yield relay
    bucket._store.cache_clear()


@pytest.fixture
def files(relay):
    return Bucket("s3://bunrui/files")


@pytest.fixture
def hurried(monkeypatch):
    """Shortens the waits, so that a transfer of seconds outlasts them."""
    monkeypatch.setattr(bucket, "_USUAL", bucket._Patience(silence=1, retrying=0.5))
    monkeypatch.setattr(bucket, "_BETWEEN_PROBES", 0.1)


def test_a_slow_transfer_is_not_cut_off(files, relay, hurried):
    files.write("slow", b"the store makes room on its first write")
    relay.bytes_a_second = 2e6
    files.write("slow", CONTENT)
    assert files.read("slow") == CONTENT


def test_a_store_that_falls_silent_ends_an_upload(files, relay, hurried, caplog):
    relay.bytes_a_second = 1e5
    threading.Timer(0.3, setattr, (relay, "is_silent", True)).start()
    with pytest.raises(UnavailableError):
        files.write("lost", CONTENT)
    assert "TimedOut" in caplog.text
    relay.is_silent = False
    assert not files.exists("lost")


def test_a_spell_of_slow_down_is_ridden_out(files, relay):
    relay.refuse(4, 503, "SlowDown")
    files.write("patient", b"kept")
    assert relay.refusals_left == 0
    relay.refuse(2, 503, "SlowDown")
    assert files.read("patient") == b"kept"


def test_readiness_does_not_wait_out_the_retries(files, relay, caplog):
    relay.refuse(3, 503, "SlowDown")
    with pytest.raises(UnavailableError):
        files.check()
    assert "503 SlowDown" in caplog.text


def test_a_store_that_is_away_is_not_waited_for_again(files, relay, hurried, monkeypatch):
    relay.is_silent = True
    with pytest.raises(UnavailableError):
        files.read("key")
    monkeypatch.setattr(bucket, "_USUAL", bucket._Patience(silence=20, retrying=20))
    relay.refuse(3, 503, "SlowDown")
    with pytest.raises(UnavailableError):
        files.read("key")
    relay.is_silent, relay.refusals_left = False, 0
    assert not files.exists("key")


def test_a_missing_bucket_is_not_a_missing_file(files, caplog):
    with pytest.raises(MissingFileError):
        files.read("absent")
    assert not caplog.text
    for ask in (Bucket.check, lambda it: it.read("key"), lambda it: it.exists("key")):
        caplog.clear()
        with pytest.raises(UnavailableError):
            ask(Bucket("s3://absent"))
        assert "404 NoSuchBucket" in caplog.text


def test_a_wrong_secret_is_named_and_not_shown(files, monkeypatch, caplog):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    for ask in (files.check, lambda: files.write("key", b"")):
        with pytest.raises(StorageError, match="credentials"):
            ask()
    assert caplog.text.count("403 SignatureDoesNotMatch") == 1
    assert "not-the-secret" not in caplog.text


def test_a_token_that_the_store_echoes_is_not_shown(files, relay, caplog):
    token = "the-session-token"
    relay.refuse(1, 400, "ExpiredToken", f"<Token-0>{token}</Token-0>")
    with pytest.raises(UnavailableError) as raised:
        files.read("key")
    assert "400 ExpiredToken" in caplog.text
    assert token not in caplog.text + "".join(traceback.format_exception(raised.value))
