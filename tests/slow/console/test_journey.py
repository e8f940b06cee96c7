"""From a spreadsheet to a promoted model, through every page."""

import ast
import csv
import io
import re
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.interchange.samples import numbers
from tests.server import Server
from tests.slow.console.steps import press, upload, wait_for_plots

NAME, LABELS = "<b>花 & 'co'", ["<script>", "$x$", "品種"]
COLUMNS = ["<img src=x onerror=alert(1)>", "$y$", "幅", "it's"]


def flowers():
    rows, targets = numbers(3, 90)
    frame = pd.DataFrame(rows.round(2), columns=COLUMNS)
    return frame.assign(code=targets % 2, kind=np.array(LABELS)[targets])


def train(page, method):
    page.get_by_role("link", name="Train", exact=True).click()
    page.get_by_label("Drop a file here").set_input_files(upload(flowers(), f"{method}.csv"))
    page.get_by_label("Target").select_option(label="kind (likely)")
    expect(page.get_by_text("<script>: 30")).to_be_visible()
    page.get_by_label("Type of code").select_option("category")
    page.get_by_label("Name", exact=True).fill(NAME)
    page.get_by_label("Method").select_option(method)
    if method == "svm":
        page.get_by_label("C", exact=True).fill("7")
        page.get_by_label("gamma").fill("0.2")
    press(page, "Train")


@pytest.mark.parametrize("key", [None, "open-sesame"])
def test_from_a_spreadsheet_to_a_promoted_model(page, visit, server, tmp_path, key):
    with Server(tmp_path / "models", api_key=key) if key else nullcontext(server) as server:
        stored = server.get("/datasets")
        assert "default-src 'none'" in visit(server).headers["content-security-policy"]
        for typed in ("wrong", key) if key else ():
            page.get_by_label("API key").fill(typed)
            page.keyboard.press("Enter")
            expect(
                page.get_by_text("No models yet" if typed == key else "not valid")
            ).to_be_visible()

        for number, method in enumerate(["svm", "fisher"], 1):
            train(page, method)
            expect(page.locator("h1")).to_contain_text(f"{NAME} version {number}")
            press(page, "Promote", confirm="Promote")
            expect(page.locator("h1")).to_contain_text("production")
        first = server.get(f"/models/{NAME}/versions/1")
        assert (first["params"]["C"], first["params"]["kernel"]["gamma"]) == (7, 0.2)
        assert first["columns"][-1] == {"name": "code", "type": "category", "unit": None}
        assert server.get("/datasets") == stored

        expect(page.locator("figure img")).to_have_count(6)
        for image in page.locator("figure img").all():
            assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
        for text in LABELS + COLUMNS:
            expect(page.get_by_role("cell", name=text, exact=True).first).to_be_visible()

        try_it(page, server, key)

        page.get_by_role("link", name="Models").click()
        page.get_by_role("link", name=NAME).click()
        expect(page.get_by_text("Rows by hour")).to_be_visible()
        page.get_by_label("Period").select_option(label="13 months")
        expect(page.get_by_text("Greatest shift by day")).to_be_visible()
        press(page, "Roll back", confirm="Roll back")
        expect(page.get_by_text("Version 1 is in production")).to_be_visible()
        assert server.get(f"/models/{NAME}")["aliases"] == {"production": 1}

        for box in page.get_by_role("checkbox").all():
            box.check()
        press(page, "Compare")
        expect(page.locator("figure img")).to_have_count(12)
        page.get_by_role("link", name="Version 2").click()
        with page.expect_download() as download:
            press(page, "Download")
        assert download.value.path().read_bytes().startswith(b"PK")
        wait_for_plots(page)
        press(page, "Delete", confirm="Delete")
        expect(page.get_by_text("1 version.")).to_be_visible()


def try_it(page, server, key):
    frame = flowers()
    page.get_by_role("link", name="Try it").click()
    row = frame.drop(columns="kind").astype(object).iloc[0].to_dict()
    for column, value in row.items():
        page.get_by_label(column, exact=True).fill(str(value))
    page.keyboard.press("Enter")
    (label,) = server.predict(NAME, rows=[row])["labels"]
    expect(page.locator("dd").first).to_have_text(label)
    expect(page.get_by_text(f"Why {label}, and not")).to_be_visible()
    expect(page.get_by_text("The usual row")).to_be_visible()
    column, value = next(iter(row.items()))
    expect(page.get_by_text(f"{column}: {value}".removesuffix(".0"))).to_be_visible()

    settings = server.environment() | {"NO_PROXY": "127.0.0.1"}
    curl, python = (
        page.get_by_label(title, exact=True).inner_text() for title in ("curl", "Python")
    )
    assert not key or key not in curl + python
    for command in (["bash", "-c", curl], [sys.executable, "-c", python]):
        printed = subprocess.run(command, env=settings, capture_output=True, text=True).stdout
        assert ast.literal_eval(re.search(r"labels\W*?(\[.*?\])", printed)[1]) == [label]

    with page.expect_download() as download:
        page.get_by_label("Drop a file to score").set_input_files(upload(frame))
    scored = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [line["kind"] for line in scored] == frame["kind"].tolist()
    assert [line["label"] for line in scored] == server.predict(NAME, file=upload(frame)["buffer"])[
        "labels"
    ]


def test_errors_are_shown_in_place(page, server):
    page.goto(f"{server.url}/#/models/nothing")
    expect(page.get_by_role("alert")).to_have_text("There is no model named 'nothing'.")
    page.get_by_role("link", name="Train", exact=True).click()
    page.get_by_label("Drop a file here").set_input_files(
        {"name": "a.pdf", "mimeType": "", "buffer": b"%PDF-1.7"}
    )
    expect(page.get_by_role("alert")).to_contain_text("The file is a PDF")


def test_a_blend_lists_its_members(page, visit, server, name):
    rows, targets = numbers(2, 60)
    members = [{"algorithm": "svm", "weight": 0.25}, {"algorithm": "extra_trees"}]
    data = {"rows": rows.tolist(), "labels": targets.tolist()}
    server.train(name, "blend", **data, params={"members": members})
    visit(server, f"models/{name}/versions/1")
    expect(page.get_by_role("row").filter(has_text="svm (rbf)")).to_contain_text("0.25")


def test_a_model_that_does_not_serve_is_promoted_with_a_warning(page, visit, server, name):
    for labels in ("aabb", "aacc"):
        server.train(name, "knn", rows=[[0], [1], [8], [9]], labels=[*labels], promote="never")
    visit(server, f"models/{name}")
    expect(page.get_by_text("None answers requests")).to_be_visible()
    press(page, "Promote", confirm="Promote")
    expect(page.get_by_text("Version 2 is in production")).to_be_visible()
    press(page, "Promote", confirm="Promote")
    expect(page.get_by_role("dialog")).to_contain_text("adds 'b' and lacks 'c'")
    press(page, "Close")
    expect(page.get_by_text("Version 1 is in production")).to_be_visible()
