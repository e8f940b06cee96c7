"""What a user does on many pages."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}


def upload(content, name="table.csv"):
    """A file to choose, from a data frame, text or bytes."""
    content = content.to_csv(index=False) if hasattr(content, "to_csv") else content
    buffer = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "application/octet-stream", "buffer": buffer}


def press(page, text, confirm=None):
    page.get_by_role("button", name=text, exact=True).first.click()
    if confirm:
        page.get_by_role("dialog").get_by_role("button", name=confirm, exact=True).click()


def wait_for_plots(page):
    """Before a deletion, which would leave the page's unanswered requests nothing to find."""
    expect(page.locator(".loading")).to_have_count(0)


def choose(page, content, name="table.csv"):
    """On the Train page. It returns once the file has been read."""
    page.get_by_label("Drop a file here").set_input_files(upload(content, name))
    expect(page.get_by_text("Reading the file…")).to_have_count(0)


def trained(page, server, method="fisher"):
    """Presses Train, and gives the version whose page then opens."""
    page.get_by_label("Method").select_option(method)
    press(page, "Train")
    page.wait_for_url("**/versions/*", timeout=60_000)
    return server.get(page.url.partition("#")[2])


def workbook(**sheets):
    """From data frames."""
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        for title, frame in sheets.items():
            frame.to_excel(book, sheet_name=title, index=False)
    return content.getvalue()


def orders(size=40):
    random = np.random.default_rng(0)
    price = random.uniform(10, 99, size).round(2)
    late = np.where(price + random.normal(0, 25, size) > 55, "yes", "no")
    return pd.DataFrame({"rooms": random.integers(1, 5, size), "price": price, "label": late})
