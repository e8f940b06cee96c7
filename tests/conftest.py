import os

import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.preprocessing import scale

from bunrui.numerics import compiling, threads
from tests.browser import chromium

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would report to its makers
pytest.register_assert_rewrite("tests.server")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """The test processes already fill the cores."""
    threads.use_threads(1)
    with threads.one_blas_thread:
        yield


@pytest.fixture(autouse=True, scope="session")
def every_loop(one_thread):
    """Or `auto` would go without some methods, after each change to a loop."""
    if not compiling.is_known_complete():
        from bunrui.fitting.warm_up import load_compiled_code

        load_compiled_code()


@pytest.fixture(scope="session")
def cancer():
    rows, labels = load_breast_cancer(return_X_y=True)
    return scale(rows), labels


@pytest.fixture(scope="session")
def wine():
    rows, labels = load_wine(return_X_y=True)
    return scale(rows), labels


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for the tests that leave it in working order."""
    from tests.server import Server  # after its asserts are set to be rewritten

    with Server(tmp_path_factory.mktemp("shared") / "models", max_json_mb=2, max_upload_mb=8) as it:
        yield it
        assert "traceback" not in it.log()


@pytest.fixture
def name(request):
    """A model name that no other test has."""
    return f"model-{abs(hash(request.node.nodeid))}"


@pytest.fixture
def page():
    with chromium() as browser:
        yield browser.new_page()
