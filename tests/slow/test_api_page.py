from playwright.sync_api import expect

from tests.server import Server


def test_the_page_renders_offline_and_sends_a_request(server, page):
    outside = []
    page.route(
        lambda url: not url.startswith(server.url),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    page.goto(f"{server.url}/docs")
    for path, answer in [("/train", '"succeeded"'), ("/predict", '"yes"')]:
        operation = page.locator(".opblock", has=page.locator(f'[data-path="{path}"]'))
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text(answer, timeout=30_000)
    assert outside == []


def test_every_example_runs_from_the_top_down(tmp_path):
    with Server(tmp_path) as server:
        document = server.http.get("/openapi.json").json()
        order = [tag["name"] for tag in document["tags"]]
        operations = [(p, m, o) for p, of in document["paths"].items() for m, o in of.items()]
        sent = 0
        for path, method, operation in sorted(
            operations, key=lambda o: order.index(o[2]["tags"][0])
        ):
            examples = {p["name"]: p.get("examples") for p in operation.get("parameters", [])}
            values = {name: next(iter(given)) for name, given in examples.items() if given}
            if path.count("{") > len(values):
                continue  # an id that only an earlier answer can give
            if path == "/models/import":
                continue  # it needs a file
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            for example in body.get("examples", {"": {"value": None}}).values():
                response = server.http.request(method, path.format(**values), json=example["value"])
                assert response.is_success, (method, path, response.text)
                sent += 1
    assert sent > 15
