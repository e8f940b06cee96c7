import pytest

from tests.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for the tests that leave it in working order."""
    with Server(tmp_path_factory.mktemp("shared") / "models", max_json_mb=2, max_upload_mb=8) as it:
        yield it
        assert "traceback" not in it.log()


@pytest.fixture
def name(request):
    """A model name that no other test has."""
    return f"model-{abs(hash(request.node.nodeid))}"
