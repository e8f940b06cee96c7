"""The API page, which the console links to."""

import pytest
from playwright.sync_api import expect

from tests.server import Server

GIVES = {"/train": "job_id", "/datasets": "dataset_id"}


def answers_of(page, operation):
    """To each of its examples."""
    menu = operation.locator(".opblock-section-request-body .examples-select select")
    for at in range(max(menu.locator("option").count(), 1)):
        if at:
            menu.select_option(index=at)
        with page.expect_response(lambda one: one.request.resource_type == "fetch") as answer:
            operation.locator(".execute").dispatch_event("click")
        yield answer.value


@pytest.fixture
def server(tmp_path):
    """With no model yet."""
    with Server(tmp_path) as empty:
        yield empty


def test_every_example_runs_from_the_top_down(page, visit, server):
    visit(server)
    page.get_by_role("link", name="API", exact=True).click()
    operations, ids, sent = page.locator(".opblock"), {}, 0
    expect(operations.first).to_be_visible()
    listed = "all => all.map((one) => [one.id, one.querySelector('[data-path]').dataset.path])"
    for identity, path in operations.evaluate_all(listed):
        if path == "/models/import" or path.endswith("/cancel"):
            continue  # they need a file, and a job that is still going
        operation = page.locator(f"[id='{identity}']")
        operation.locator(".opblock-summary-control").dispatch_event("click")
        expect(operation.locator(".execute")).to_be_attached()
        for name in [name for name in ids if f"{{{name}}}" in path]:
            operation.get_by_placeholder(name).fill(ids[name])
            operation.get_by_placeholder(name).blur()  # or the page takes it only after a pause
        for answer in answers_of(page, operation):
            assert answer.ok, (identity, answer.text())
            if answer.request.method == "POST" and path in GIVES:
                ids[GIVES[path]] = answer.json()["id"]
            sent += 1
        operation.locator(".opblock-summary-control").dispatch_event("click")
    assert sent > 40
