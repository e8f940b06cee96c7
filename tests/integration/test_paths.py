import pytest
from pydantic import ValidationError

from bunrui.settings import Settings
from tests.server import problem


@pytest.mark.parametrize("path", ["/models/", "/models//", "/models/a%3Ab/versions/"])
def test_a_last_slash_redirects_without_naming_a_scheme_or_a_host(server, path):
    response = server.http.get(f"{path}?limit=1")
    assert response.status_code == 307
    assert response.headers["location"].startswith("../")
    assert str(response.next_request.url) == f"{server.url}{path.rstrip('/')}?limit=1"


def test_only_a_route_is_redirected_to(server):
    assert server.http.post("/predict/").next_request.url.path == "/predict"
    problem(server.http.get("/nothing/"), 404)


@pytest.mark.parametrize(
    ("given", "read"), [("/", ""), ("ml/a.b/", "/ml/a.b"), ("/modelserver", "/modelserver")]
)
def test_a_root_path_has_one_form(given, read):
    assert Settings(root_path=given).root_path == read


@pytest.mark.parametrize("given", ["https://host/ml", "/a//b", "/a/../b", "/a?b", '/a"', "/花"])
def test_a_root_path_is_a_plain_path(given):
    with pytest.raises(ValidationError, match="must be a path"):
        Settings(root_path=given)


def test_a_root_path_cannot_be_taken_for_a_route(server):
    for path in server.get("/openapi.json")["paths"]:
        with pytest.raises(ValidationError, match="Bunrui's own paths"):
            Settings(root_path=f"/{path.split('/')[1]}/ml")
