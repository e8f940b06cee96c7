"""Changing what serves, and deleting."""

import pytest
from playwright.sync_api import expect

from tests.slow.console.steps import press, wait_for_plots
from tests.training import XOR


@pytest.fixture
def three(server, name):
    """Version 2 is in production, after version 1, with version 3 as its canary."""
    for promote in ("always", "always", "never"):
        server.train(name, "knn", **XOR, promote=promote)
    server.set_alias(name, 2, canary={"version": 3, "share": 0.1}).raise_for_status()
    return name


def state(server, name):
    return server.get(f"/models/{name}/aliases")


def says(page, *texts):
    for text in texts:
        expect(page.get_by_role("dialog")).to_contain_text(text)


def confirm(page, text):
    page.get_by_role("dialog").get_by_role("button", name=text, exact=True).click()


@pytest.mark.parametrize(("button", "heir"), [("Roll back", 1), ("Promote", 3)])
def test_a_move_names_what_will_serve_and_the_canary(page, visit, server, three, button, heir):
    visit(server, f"models/{three}")
    press(page, button)
    says(page, f"Version {heir} will serve, in place of version 2.")
    says(page, "The canary of version 3 (10.0% of requests) will end.")
    confirm(page, button)
    expect(page.get_by_text(f"Version {heir} is in production")).to_be_visible()
    assert (state(server, three)["serving_version"], state(server, three)["trials"]) == (heir, {})


@pytest.mark.parametrize("button", ["Roll back", "Promote"])
@pytest.mark.parametrize("left_open", ["page", "dialog"])
def test_a_move_is_refused_if_things_have_moved(page, visit, server, three, button, left_open):
    visit(server, f"models/{three}", refused=[409] * (left_open == "dialog"))
    expect(page.get_by_role("button", name="Roll back")).to_be_visible()
    if left_open == "dialog":
        press(page, button)
        says(page, "will serve")
    server.set_alias(three, 3, shadow={"version": 1}).raise_for_status()
    moved = state(server, three)
    (confirm if left_open == "dialog" else press)(page, button)
    says(page, "out of date", "Version 3 serves now.", "shadow of version 1")
    confirm(page, "Bring it up to date")
    expect(page.get_by_text("Version 3 is in production")).to_be_visible()
    assert state(server, three) == moved


def test_other_columns_are_offered_as_a_button(page, visit, server, name):
    server.train(name, "knn", **XOR, promote="always")
    server.train(name, "knn", **XOR, columns=["a; b", "c"])
    visit(server, f"models/{name}", refused=[409])
    press(page, "Promote", confirm="Promote")
    says(page, "needs the new columns 'a; b', 'c'.")
    expect(page.get_by_role("dialog")).not_to_contain_text("force")
    confirm(page, "Promote anyway")
    expect(page.get_by_text("Version 2 is in production")).to_be_visible()


def test_aliases_can_be_removed(page, visit, server, three):
    server.set_alias(three, 1, alias="<i>花 & co").raise_for_status()
    visit(server, f"models/{three}")
    page.get_by_role("group", name="Alias <i>花 & co").get_by_text("Remove alias").press("Enter")
    says(page, "Requests that name “<i>花 & co” will fail. Version 1 itself is kept.")
    confirm(page, "Remove alias")
    expect(page.get_by_role("button", name="Remove alias")).to_have_count(1)
    press(page, "Remove alias")
    says(page, "Version 2 will go on serving.", "canary of version 3")
    confirm(page, "Remove alias")
    expect(page.get_by_text("Version 2 answers requests")).to_be_visible()
    assert state(server, three)["aliases"] == {}


def test_deleting_a_version_names_what_will_go(page, visit, server, three):
    server.predict(three, version=2, rows=XOR["rows"], ids=[1, 2, 3, 4])
    server.post(f"/models/{three}/outcomes", ids=[1], labels=["no"]).raise_for_status()
    visit(server, f"models/{three}/versions/2")
    press(page, "Delete")
    says(page, "The alias “production” names it.")
    confirm(page, "Remove alias…")
    confirm(page, "Remove alias")
    expect(page.locator("h1")).to_contain_text("serving")
    wait_for_plots(page)
    press(page, "Delete")
    says(page, f"Version 2 of “{three}” will go", "4 kept answers, 1 of them with an outcome")
    says(page, "Version 1 will serve, in place of version 2.")
    confirm(page, "Delete")
    expect(page.get_by_text("2 versions. Version 1 answers requests")).to_be_visible()
    assert state(server, three)["versions"] == [1, 3]


def test_deleting_a_model_names_what_will_go(page, visit, server, three):
    visit(server, f"models/{three}")
    press(page, "End the canary", confirm="End the canary")
    expect(page.get_by_text("names version 2.")).to_be_visible()
    wait_for_plots(page)
    press(page, "Delete model")
    says(page, "All 3 versions (1, 2 and 3)", "alias “production” will go", "Version 2 is serving")
    confirm(page, "Delete")
    page.wait_for_url("**/#/")
    assert server.http.get(f"/models/{three}").status_code == 404
