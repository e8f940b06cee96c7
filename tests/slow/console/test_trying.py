"""A row, or a file, through a trained model."""

import io

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.slow.console.steps import PHONE, press, upload, workbook

PLACE = "models/payments/versions/1/try"


def payments(size):
    random = np.random.default_rng(0)
    amount = random.uniform(0, 100, size).round(1)
    fraud = random.random(size) < 1 / (1 + np.exp((100 - amount) / 12))
    day = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 300, size), "D")
    return pd.DataFrame({"amount": amount, "day": day, "label": np.where(fraud, "fraud", "ok")})


@pytest.fixture(scope="module", autouse=True)
def model(server):
    table = upload(payments(400))["buffer"]
    server.train("payments", "logistic", file=table, threshold=0.125, split="random")


def test_an_answer_is_in_view_with_its_threshold_until_it_is_stale(page, visit, server):
    page.set_viewport_size(PHONE | {"height": 420})
    visit(server, PLACE)
    page.get_by_label("amount", exact=True).fill("88")
    page.keyboard.press("Enter")
    answer = server.predict(
        "payments", rows=[[88, None]], include=["probabilities", "explanations"]
    )
    share = answer["probabilities"][0][answer["classes"].index("fraud")]
    assert 0.125 < share < 0.5
    expect(page.locator("dd").first).to_have_text("fraud")
    expect(page.locator("dd").first).to_be_in_viewport()
    expect(page.get_by_text(f"of 12.5% up, and this one has {share:.1%}")).to_be_visible()
    reasons = page.locator("h3:text('Why fraud, and not ok') + .bars")
    expect(reasons).to_contain_text("amount: 88+")

    stale = page.get_by_text("The row has changed since this answer")
    expect(stale).to_be_hidden()
    page.get_by_label("amount", exact=True).fill("8")
    expect(stale).to_be_visible()
    press(page, "Predict")
    expect(page.locator("dd").first).to_have_text("ok")
    expect(stale).to_be_hidden()


def downloaded(page, step):
    with page.expect_download() as download:
        step()
    return pd.read_csv(io.BytesIO(download.value.path().read_bytes()))


def test_a_file_gets_the_reading_options_that_it_asks_for(page, visit, server):
    visit(server, PLACE, refused=[422])
    zone = page.get_by_label("Drop a file to score")
    zone.set_input_files(upload(workbook(March=payments(3), April=payments(5)), "new.xlsx"))
    assert len(downloaded(page, lambda: press(page, "Read April"))) == 5
    expect(page.get_by_text("apostrophe")).to_have_count(0)

    zone.set_input_files(upload("amount,day\n99,03/04/2025\n1,05/04/2025\n", "new.csv"))
    expect(page.get_by_role("alert")).to_contain_text("could be day first or month first")
    expect(page.get_by_label("Sheet")).to_have_value("")
    scored = downloaded(page, lambda: page.get_by_label("Dates").select_option("dmy"))
    assert scored["label"].tolist() == ["fraud", "ok"]


def test_a_scored_file_has_reasons_kept_ids_and_a_note_on_apostrophes(page, visit, server):
    visit(server, PLACE)
    page.get_by_label("Column of ids").fill("ref")
    page.get_by_label("Add reasons").check()
    file = upload("ref,amount,day,note\nA,99,2025-02-03,=1+1\nB,1,2025-02-03,-late\n")
    zone = page.get_by_label("Drop a file to score")
    scored = downloaded(page, lambda: zone.set_input_files(file))
    assert scored["note"].tolist() == ["'=1+1", "'-late"]
    assert scored["reason_1"].tolist() == ["amount", "amount"]
    expect(page.get_by_text("now has an apostrophe")).to_be_visible()
    told = server.post("/models/payments/outcomes", ids=["A", "B"], labels=["fraud", "ok"])
    assert told.json()["matched"] == 2
