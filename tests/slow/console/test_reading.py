"""From a file to the table that trains."""

import os

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.slow.console.steps import choose, orders, press, trained, workbook


def test_stray_cells_are_marked_and_can_be_kept(page, visit, server, name):
    frame = orders().astype(str).assign(since=pd.date_range("2025-01-13", periods=40).astype(str))
    frame.loc[[17, 20], "rooms"], frame.loc[30, "since"] = "5+", "<i>soon"
    visit(server, "train")
    choose(page, frame, f"{name}.csv")
    for column, mark in [("rooms", "Row 18: 5+"), ("since", "Row 31: <i>soon")]:
        expect(page.get_by_role("row").filter(has_text=column)).to_contain_text(mark)
    expect(page.locator("mark")).to_have_text(["5+", "<i>soon"])
    press(page, "Read rooms as categories")
    expect(page.locator("mark")).to_have_text(["<i>soon"])
    expect(page.get_by_label("Type of rooms")).to_be_focused()
    assert trained(page, server)["columns"][0]["type"] == "category"


def test_the_type_menus_show_what_trains(page, visit, server, name):
    frame = orders().assign(
        id=[f"C{at:04}" for at in range(40)],
        postcode=["02134", "94105", "94105-1234", "30301"] * 10,
        share=[f"{at * 7 % 100}%" for at in range(40)],
    )
    visit(server, "train")
    choose(page, workbook(Orders=frame), f"{name}.xlsx")
    shown = {c: page.get_by_label(f"Type of {c}").input_value() for c in frame if c != "label"}
    expect(page.get_by_role("row").filter(has_text="share")).to_contain_text("in %")
    used = {column["name"]: column["type"] for column in trained(page, server)["columns"]}
    assert shown == used | {"id": ""}
    assert (used["postcode"], used["share"]) == ("category", "number")


def test_corrections_outlast_options_and_options_end_with_their_file(page, visit, server):
    visit(server, "train", refused=[422])
    other = pd.DataFrame({"size": [1, 2, 3, 4], "kind": [*"aabb"]})
    choose(page, workbook(March=orders(), April=other), "orders.xlsx")
    page.get_by_label("Type of rooms").select_option("category")
    page.get_by_label("Type of price").select_option(label="leave out")
    page.get_by_text("Reading options", exact=True).click()
    for sheet, column in [("April", "size"), ("March", "rooms")]:
        page.get_by_label("Sheet").fill(sheet)
        page.keyboard.press("Enter")
        expect(page.get_by_label(f"Type of {column}")).to_be_visible()
    expect(page.get_by_label("Type of rooms")).to_have_value("category")
    expect(page.get_by_label("Type of price")).to_have_value("")

    choose(page, orders(), "next.csv")
    expect(page.get_by_label("Sheet")).to_have_value("")
    expect(page.get_by_label("Type of rooms")).to_have_value("number")
    expect(page.get_by_label("Name", exact=True)).to_have_value("next")


def test_an_edited_file_is_read_again(page, visit, server, tmp_path):
    path = tmp_path / "orders.csv"
    orders().to_csv(path, index=False)
    os.utime(path, (1e9, 1e9))
    visit(server, "train")
    page.get_by_label("Drop a file here").set_input_files(path)
    page.get_by_label("Type of rooms").select_option("category")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    orders(50).to_csv(path, index=False)
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("choose it again")
    # Playwright always reports a change, but a browser does only if the input holds another file.
    assert page.get_by_label("Drop a file here").input_value() == ""
    page.get_by_label("Drop a file here").set_input_files(path)
    expect(page.get_by_text("50 rows and 3 columns")).to_be_visible()
    expect(page.get_by_label("Type of rooms")).to_have_value("category")


@pytest.mark.parametrize(
    ("button", "classes"),
    [(None, ["no", "yes"]), ("NA is a class", ["NA", "no", "yes"])],
    ids=["typed", "pressed"],
)
def test_na_as_a_label(page, visit, server, name, button, classes):
    frame = orders().astype(str)
    frame.loc[:5, "label"] = frame.loc[10:12, "price"] = "NA"
    visit(server, "train")
    choose(page, frame, f"{name}.csv")
    page.get_by_label("Method").select_option("fisher")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("say which in “Labels that mean unknown”")
    if button:
        press(page, button)
    else:
        page.get_by_text("Reading options", exact=True).click()
        page.get_by_label("Labels that mean unknown").fill("NA")
        page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert trained(page, server)["classes"] == classes
