"""The model's settings, its job, and importing one."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.interchange.samples import numbers
from tests.slow.console.relay import Relay
from tests.slow.console.steps import choose, orders, press, trained, upload


def jobs_of(server, name):
    return [job for job in server.get("/jobs")["items"] if job["name"] == name]


@pytest.fixture(autouse=True)
def no_job_is_left(server):
    """An endless one would hold up every later test."""
    yield
    for job in server.get("/jobs", status="running")["items"]:
        server.http.post(f"/jobs/{job['id']}/cancel")


def set_up_an_endless_training(page, name):
    rows, targets = numbers(4, 400)
    noise = np.random.default_rng(0).permutation(targets)
    choose(page, pd.DataFrame(rows, columns=[*"abcd"]).assign(label=noise), f"{name}.csv")
    page.get_by_label("Method").select_option("perceptron")
    page.get_by_label("max_epochs").fill("1000000")


def test_costs_and_the_split_train_and_are_there_after_back(page, visit, server, name):
    visit(server, "train")
    choose(page, orders(120).assign(shop=[f"s{at // 6}" for at in range(120)]), f"{name}.csv")
    page.get_by_label("Type of rooms").select_option("category")
    page.get_by_label("Test it on").select_option(label="new groups")
    page.get_by_label("Column of groups").select_option("shop")
    expect(page.get_by_text("used as the column of groups")).to_be_visible()
    page.get_by_text("What mistakes cost").click()
    page.get_by_label("“yes” taken for “no”").fill("19")
    page.get_by_label("Class of interest").select_option("yes")
    version = trained(page, server)
    assert version["settings"]["costs"] == {"yes": {"no": 19}}
    assert round(version["threshold"], 9) == 1 / (19 + 1)
    assert version["metrics"]["split"]["groups"] == "shop"

    page.go_back()
    expect(page.get_by_text(f"{name}.csv")).to_be_visible()
    expect(page.get_by_role("link", name="Version 1")).to_be_visible()
    typed = {"Type of rooms": "category", "Method": "fisher", "“yes” taken for “no”": "19"}
    for label, value in typed.items():
        expect(page.get_by_label(label)).to_have_value(value)
    assert trained(page, server)["settings"] == version["settings"]


def test_among_many_classes_the_user_picks_the_mistakes(page, visit, server, name):
    visit(server, "train")
    labels = ["a", "b", "c", "__proto__", "constructor"] * 12
    choose(page, orders(60).assign(label=labels, day=range(60)), f"{name}.csv")
    page.get_by_label("Test it on").select_option(label="later rows")
    page.get_by_label("Column of time").select_option("day")
    page.get_by_text("What mistakes cost").click()
    page.get_by_label("A row that is").select_option("__proto__")
    page.get_by_label("Taken for", exact=True).select_option("constructor")
    press(page, "Add this mistake")
    page.keyboard.type("7.5")
    version = trained(page, server)
    assert version["settings"]["costs"] == {"__proto__": {"constructor": 7.5}}
    assert version["metrics"]["split"]["kind"] == "time"


def test_what_became_of_a_promotion_is_said(page, visit, server, name):
    server.train(name, "fisher", file=upload(orders())["buffer"], promote="always")
    visit(server, "train")
    choose(page, orders().replace({"label": {"yes": "late"}}), f"{name}.csv")
    page.get_by_label("Production").select_option(label="promote it")
    trained(page, server)
    news = page.get_by_role("status").filter(has_text="The new version")
    expect(news).to_contain_text("adds 'late' and lacks 'yes'")
    assert server.get(f"/models/{name}")["serving_version"] == 2

    page.go_back()
    page.get_by_label("Type of rooms").select_option(label="leave out")
    trained(page, server)
    expect(news).to_contain_text("was not promoted. Version 3 would break the callers")
    expect(news).not_to_contain_text("force")


def test_a_lost_connection_leads_back_to_the_one_job(page, visit, server, name):
    lost = ["EMPTY_RESPONSE", "CONNECTION_RESET", "INCOMPLETE_CHUNKED_ENCODING"]
    with Relay(server) as relay:
        visit(relay, "train", refused=[f"net::ERR_{how}" for how in lost])
        set_up_an_endless_training(page, name)
        relay.fatal = b"POST /train"
        press(page, "Train")
        expect(page.get_by_role("alert")).to_contain_text("Press Train again")
        assert len(jobs_of(server, name)) == 1
        relay.down = False
        press(page, "Train")
        expect(page.get_by_role("status")).to_have_text("validating")

        relay.cut()
        expect(page.get_by_role("status")).to_contain_text("Reconnecting")
        relay.down = False
        press(page, "Train")
        expect(page.get_by_role("status")).to_have_text("validating")
        press(page, "Cancel")
        expect(page.get_by_text("The training was cancelled.")).to_be_visible()
    assert [job["status"] for job in jobs_of(server, name)] == ["cancelled"]
    assert server.http.get(f"/models/{name}").status_code == 404


def test_jobs_are_found_again_from_any_page(page, visit, server, name):
    server.post("/train", name=f"<b>{name}", algorithm="fisher", file=b"a,b\n1,x\n2,y\n3,x\n4,y\n")
    visit(server, "train")
    set_up_an_endless_training(page, name)
    press(page, "Train")
    expect(page.get_by_role("status")).to_have_text("validating")
    page.get_by_role("link", name="Models").click()
    page.reload()
    expect(page.get_by_role("heading", name="Training now")).to_be_visible()
    page.get_by_role("link", name="Jobs 1").click()
    expect(page.locator("h1")).to_have_text("Jobs")
    running, failed = (page.locator(".jobs > li").nth(at) for at in (0, 1))
    expect(failed).to_contain_text(f"<b>{name}")
    expect(failed).to_contain_text("holds the labels as the “Target”")
    expect(failed.get_by_role("button")).to_have_count(0)
    running.get_by_role("button", name="Cancel").click()
    expect(running).to_contain_text("The training was cancelled.")
    expect(page.get_by_role("link", name="Jobs", exact=True)).to_be_visible()
    page.get_by_label("Status").select_option("failed")
    expect(page.locator(".jobs > li").first).to_contain_text(f"<b>{name}")


def test_a_model_is_imported(page, visit, server, name):
    visit(server, refused=[422])
    page.get_by_role("link", name="Import a model").click()
    zone = page.get_by_label("Drop a model here")
    zone.set_input_files(upload(orders(), f"{name}.csv"))
    press(page, "Import")
    expect(page.get_by_role("alert")).to_be_visible()

    model = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 2\n"
    model += "nr_sv 1 1\nSV\n0.5 1:1\n-0.5 1:-1\n"
    zone.set_input_files([upload(model, f"{name}.model"), upload("x\n-1 1\n1 0 10\n", "range")])
    press(page, "Import")
    expect(page.get_by_text("The new version is ready. It serves")).to_be_visible()
    # The range file moves the boundary from 0 to 5.
    assert server.predict(name, rows=[[4], [6]])["labels"] == [2, 1]
