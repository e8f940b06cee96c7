"""What the pages of a version and of a comparison say, against the API's own figures."""

import io
import re

import numpy as np
import onnx
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.slow.console.churn import COSTS, as_file, customers, train_on
from tests.slow.console.steps import PHONE, press, upload

TABLE = customers(600)


@pytest.fixture(autouse=True)
def no_plots(page):
    """They take longer to draw than all the rest, and the journey looks at them."""
    page.route("**/plots", lambda route: route.fulfill(json={"items": []}))


@pytest.fixture(scope="module")
def churn(server):
    return train_on(server, "<i>churn", TABLE)


def card(page, title):
    return page.locator("section.card", has=page.get_by_role("heading", name=title, exact=True))


def figure(page, name):
    return page.locator(".stats div", has=page.get_by_text(name, exact=True)).locator("dd")


def verdict_says(page, *texts):
    for text in texts:
        expect(page.get_by_role("region", name="Verdict")).to_contain_text(text)


def test_a_version_opens_with_its_verdict(page, visit, server, churn):
    page.set_viewport_size(PHONE)
    visit(server, "models/<i>churn/versions/1")
    (caught, missed), (alarms, spared) = churn["metrics"]["confusion"]
    verdict_says(
        page,
        "Clearly better than guessing",
        f"right for {(caught + spared) / 600:.1%} of rows",
        f"“stayed”, the commonest class, is right for {(TABLE.status == 'stayed').mean():.1%}",
        "On 600 rows that it had not seen, drawn at random",
        f"of the “left” rows ({missed} of {caught + missed})",
        f"{alarms / (alarms + caught):.1%} are false alarms",
    )
    expect(page.locator("main section").first).to_have_attribute("aria-label", "Verdict")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize(
    ("table", "fields", "texts"),
    [
        (TABLE.assign(status=TABLE.status.to_numpy()[::-1]), {}, ["Look into", "no better than"]),
        (TABLE, {"threshold": 1}, ["Look into this", "It never finds “left”."]),
        (TABLE, {"validation": "none"}, ["Not tested", "Train again, with a test"]),
        (TABLE, {"costs": COSTS}, ["cost less than guessing", "always giving the cheapest"]),
        (TABLE, {"groups": "months"}, ["each from a “months” that it had never met"]),
        (TABLE, {"order_by": "monthly_fee"}, ["all later, by “monthly_fee”, than"]),
        (TABLE.assign(status=TABLE.complaints.clip(0, 1) + (TABLE.months > 40)), {}, ["weakest"]),
    ],
)
def test_each_kind_of_verdict(page, visit, server, name, table, fields, texts):
    train_on(server, name, table, "fisher", **fields)
    visit(server, f"models/{name}/versions/1")
    verdict_says(page, *texts)


def test_a_leak_stops_a_release_and_has_a_button(page, visit, server, name):
    table = TABLE.assign(**{"it's closed": TABLE.status == "left"})
    train_on(server, name, table)
    visit(server, f"models/{name}/versions/1")
    verdict_says(page, "Look into this", "“it's closed” gives the label away")
    press(page, "Promote")
    expect(page.get_by_role("dialog")).to_contain_text("gives the label away")
    page.keyboard.press("Escape")
    press(page, "Train again without “it's closed”")
    page.get_by_label("Drop the training file").first.set_input_files(upload(table))
    press(page, "Train")
    expect(page.locator("h1")).to_contain_text("version 2")
    verdict_says(page, "Clearly better than guessing")
    columns = server.get(f"/models/{name}/versions/2")["columns"]
    assert "it's closed" not in [column["name"] for column in columns]


def test_the_slider_prices_each_threshold_as_a_training_would(page, visit, server, churn, name):
    priced = train_on(server, name, TABLE, costs=COSTS)["thresholds"]["rows"]
    priced = {row["threshold"]: row for row in priced}
    visit(server, "models/<i>churn/versions/1")
    page.get_by_label("Cost of a miss").fill("120")
    page.get_by_label("Cost of a false alarm").fill("30")
    slider = page.get_by_role("slider", name="Threshold")
    for cut in (0.5, 0.45, 0.4):
        row = priced[cut]
        expect(figure(page, "Caught")).to_contain_text(f"{row['recall']:.1%}")
        expect(figure(page, "Flagged")).to_contain_text(f"{round(600 * row['share'])} of 600 rows")
        shown = figure(page, "Cost a row").evaluate("it => it.firstChild.data")
        assert float(shown) == pytest.approx(row["cost"], rel=0.005)
        while not slider.get_attribute("aria-valuetext").startswith(f"{cut - 0.05:.0%}"):
            slider.press("ArrowLeft")
    press(page, "Find the cheapest")
    best = min(priced.values(), key=lambda row: row["cost"])
    expect(page.locator("output")).to_have_text(f"{100 * best['threshold']:.3g}%")
    page.get_by_label("Cost of a miss").fill("-1")
    expect(page.get_by_text("Type both costs")).to_be_visible()


def test_a_stored_data_set_needs_no_file_to_take_a_threshold(page, visit, server, name):
    dataset = server.post("/datasets", as_file(TABLE), target="status").json()["id"]
    server.train(name, "logistic", dataset=dataset, costs=COSTS)
    visit(server, f"models/{name}/versions/1")
    expect(page.get_by_label("Cost of a miss")).to_have_value("120")
    page.get_by_role("slider").press("End")
    press(page, "Make a version with this threshold")
    press(page, "Train")
    expect(page.locator("h1")).to_contain_text("version 2")
    first, second = (server.get(f"/models/{name}/versions/{number}") for number in (1, 2))
    assert second["threshold"] == first["thresholds"]["rows"][-1]["threshold"]
    assert server.get(f"/models/{name}")["serving_version"] == 1
    server.http.delete(f"/datasets/{dataset}").raise_for_status()


def test_mistakes_point_at_their_rows(page, visit, server, churn):
    visit(server, "models/<i>churn/versions/1")
    first = card(page, "Mistakes").locator("tbody tr").first
    expect(first).to_be_visible()
    row, label, said, _ = first.locator("td").all_text_contents()
    assert TABLE.status[int(row) - 1] == label != said
    with page.expect_download() as download:
        page.get_by_role("button", name="Download all").click()
    listed = pd.read_csv(download.value.path())
    assert len(listed) == round(600 * (1 - churn["metrics"]["accuracy"]))


def test_results_by_group_find_the_weak_one(page, visit, server, churn):
    new = customers(450, 1)
    flipped = new.status.map({"left": "stayed", "stayed": "left"})
    new["status"] = np.where(new.region == "<b>east", flipped, new.status)
    right = new.status == server.predict("<i>churn", file=as_file(new))["labels"]
    visit(server, "models/<i>churn/versions/1")
    page.get_by_label("Drop a labelled file").set_input_files(upload(TABLE))
    press(page, "Show results")
    expect(page.get_by_text("It learnt from every labelled row")).to_be_visible()
    page.get_by_label("Drop a labelled file").set_input_files(
        upload(new.replace({"left": "gone"}), "new.csv")
    )
    page.get_by_label("“gone” means").select_option(label="left")
    page.get_by_label("Group by").select_option(label="region")
    press(page, "Show results")
    expect(page.get_by_text("It does worse for “<b>east”,")).to_be_visible()
    for region, accuracy in right.groupby(new.region).mean().items():
        line = card(page, "Results by group").get_by_role("row").filter(has_text=region)
        expect(line).to_contain_text(f"{accuracy:.1%}")


def test_each_export_is_what_its_name_says(page, visit, server, churn, name):
    def downloaded(button):
        with page.expect_download() as download:
            press(page, button)
        return download.value.path().read_bytes()

    visit(server, "models/<i>churn/versions/1", refused=[422])
    for title, kind in [("float32", onnx.TensorProto.FLOAT), ("float64", onnx.TensorProto.DOUBLE)]:
        page.get_by_label("Format").select_option(label=f"ONNX, {title}")
        graph = onnx.load(io.BytesIO(downloaded("Download"))).graph
        assert graph.input[0].type.tensor_type.elem_type == kind
    page.get_by_label("Format").select_option(label="Bunrui bundle, with training rows")
    assert b"sample.cells" in downloaded("Download")

    train_on(server, name, TABLE[:80], "svm")
    visit(server, f"models/{name}/versions/1")
    page.get_by_label("Format").select_option(label="LIBSVM")
    press(page, "Download")
    expect(page.get_by_role("alert")).to_contain_text("cannot express")
    assert b"bundle.json" in downloaded("Download as Bunrui bundle")


def test_a_comparison_says_what_differs_and_whether_it_matters(page, visit, server, name):
    table = TABLE.assign(balance=np.random.default_rng(0).normal(0, 1e4, 600).round(2))
    for scale in ("none", "standard"):
        train_on(server, name, table, "knn", scale=scale, promote="never")
    train_on(server, name, table, "knn", seed=1, promote="never")
    train_on(server, name, customers(300, 1), "knn", promote="never")
    visit(server, f"models/{name}/compare/1/2")
    verdict_says(page, "Version 2 is better, by more than chance", "the same 600 rows")
    expect(card(page, "What differs").locator("tbody tr")).to_have_text(
        [re.compile(r"Scaling\s*none\s*standard")]
    )
    visit(server, f"models/{name}/compare/2/3")
    verdict_says(page, "The gap is within chance")
    visit(server, f"models/{name}/compare/2/4")
    verdict_says(page, "They learnt from different data")
    expect(card(page, "What differs")).to_contain_text("balance (number)")


def test_outcomes_show_a_fall_beside_the_drift(page, visit, server, name):
    train_on(server, name, TABLE)
    new = customers(200, 2).assign(monthly_fee=300)
    server.predict(name, file=as_file(new), id_column="id")
    told = new.rename(columns={"id": "account", "status": "result"})[
        ["region", "account", "result"]
    ]
    told.loc[0, "account"], told.loc[1, "result"] = "<i>nobody", "pending"
    visit(server, f"models/{name}")
    expect(page.get_by_text("No kept answer has an outcome yet.")).to_be_visible()
    page.get_by_label("Drop a file of outcomes").set_input_files(upload(told))
    page.get_by_label("Column of true labels").select_option(label="result")
    page.get_by_label("“pending” means").select_option(label="not known yet")
    press(page, "Record outcomes")
    expect(page.get_by_text("Recorded 198 outcomes.")).to_be_visible()
    expect(page.get_by_text("1 id matched no kept answer")).to_contain_text("“<i>nobody”")
    live, drift = card(page, "Live performance"), card(page, "Traffic and drift")
    expect(live).to_contain_text("Performance has fallen")
    expect(drift.get_by_role("row").filter(has_text="monthly_fee")).to_contain_text("drifted")
    assert live.bounding_box()["y"] == drift.bounding_box()["y"]
    page.get_by_role("link", name="Version 1").click()
    verdict_says(page, "Look into this", "Performance has fallen")
