"""From a spreadsheet, through costs and a promotion, to live accuracy, by the console alone."""

import io

import pandas as pd
from playwright.sync_api import expect

from tests.server import Server
from tests.slow.console.churn import COSTS, customers
from tests.slow.console.steps import press, upload

KEY, PREFIX = "open-sesame", "/ml/bunrui"


def workbook(frame, name):
    frame.to_excel(content := io.BytesIO(), index=False)
    return upload(content.getvalue(), name)


def test_from_a_spreadsheet_to_live_accuracy(page, visit, tmp_path):
    with Server(tmp_path, api_key=KEY, root_path=PREFIX) as server:
        visit(server, "train")
        page.wait_for_url(f"**{PREFIX}/#/train")
        sent = []
        page.on("request", lambda request: sent.append(request.url))
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")

        table = workbook(customers(600), "churn.xlsx")
        page.get_by_label("Drop a file here").set_input_files(table)
        page.get_by_label("Target").select_option(label="status (likely)")
        page.get_by_text("What mistakes cost").click()
        page.get_by_label("“left” taken for “stayed”").fill("120")
        page.get_by_label("“stayed” taken for “left”").fill("30")
        page.get_by_label("Method").select_option("logistic")
        press(page, "Train")
        verdict = page.get_by_role("region", name="Verdict")
        expect(verdict).to_contain_text("Its mistakes cost less than guessing")
        expect(page.locator("output")).to_have_text("20%")  # 30 / (30 + 120)

        page.get_by_role("slider", name="Threshold").press("ArrowRight")
        chosen = float(page.locator("output").inner_text().rstrip("%")) / 100
        press(page, "Make a version with this threshold")
        page.get_by_label("Drop the training file").set_input_files(table)
        press(page, "Train")
        expect(page.locator("h1")).to_contain_text("version 2")
        second = server.get("/models/churn/versions/2")
        assert (round(second["threshold"], 3), second["settings"]["costs"]) == (chosen, COSTS)
        assert chosen > 0.2 and server.get("/models/churn")["serving_version"] == 1

        press(page, "Promote")
        expect(page.get_by_role("dialog")).to_contain_text("2 will serve, in place of version 1")
        page.get_by_role("dialog").get_by_role("button", name="Promote").click()
        expect(page.locator("h1")).to_contain_text("production")

        new = customers(200, 1)
        page.get_by_role("link", name="churn", exact=True).click()
        page.get_by_role("link", name="Score a file with ids").click()
        page.get_by_label("Column of ids").fill("id")
        with page.expect_download() as download:
            unlabelled = upload(new.drop(columns="status"))
            page.get_by_label("Drop a file to score").set_input_files(unlabelled)
        said = pd.read_csv(download.value.path())["label"]

        page.go_back()
        page.get_by_label("Drop a file of outcomes").set_input_files(upload(new[["id", "status"]]))
        press(page, "Record outcomes")
        expect(page.get_by_text("Recorded 200 outcomes.")).to_be_visible()
        wrong = new.status[said != new.status]
        cost = wrong.map({"left": 120, "stayed": 30}).sum() / 200
        for name, text in [("accuracy", f"{1 - len(wrong) / 200:.1%}"), ("cost", f"{cost:.3g}")]:
            expect(page.locator(".stats div", has_text=f"Live {name}")).to_contain_text(text)
        expect(page.get_by_text("Version 2: No fall beyond chance")).to_be_visible()
        assert [url for url in sent if PREFIX not in url and not url.startswith("blob:")] == []
