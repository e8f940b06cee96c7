"""What all pages share: messages, dialogs and tables."""

import re

from playwright.sync_api import expect

from tests.slow.console.steps import PHONE, choose, orders, press, upload, workbook

API_TALK = re.compile(
    r"[a-z]_[a-z]|=|PUT|\b(?:in (?:ignore|types)|[Ss]et (?:sheet|header|decimal|encoding|target))"
    r"|^(?:costs|types|ignore|positive|Invalid)|[Tt]he request|\bdmy\b"
)
SHOW = """async (problems) => {
  const { asError } = await import("./console/api.js");
  const { failure, warnings } = await import("./console/widgets.js");
  const shown = (one) => (one.detail ? failure(asError(one)) : warnings([one])[0]);
  return problems.map((one) => shown(one).textContent);
}"""


def test_the_servers_own_messages_come_to_name_controls(page, visit, server, name):
    """It fails when the server rewords a message that the console has words of its own for."""
    table, leaky = (upload(f)["buffer"] for f in (orders(), orders().eval("told = label")))

    def train(file=table, **fields):
        return server.post("/train", file, name=name, **{"algorithm": "fisher"} | fields).json()

    def preview(file, **fields):
        return server.post("/datasets/preview", file, **fields).json()

    held, promoted = train(promote="never"), train(promote="always", split="random")
    unserved = server.post("/train", table, name=f"{name}-held", algorithm="knn", promote="never")
    leaking = train(leaky)
    problems = [
        held["promotion"]["reason"],
        promoted["promotion"]["reason"],
        promoted["model"]["metrics"]["split"]["reason"],
        leaking["promotion"]["reason"],
        leaking["model"]["warnings"][0],
        server.set_alias(name, 3).json(),
        server.http.delete(f"/models/{name}").json(),
        server.post("/predict", model=unserved.json()["name"], rows=[[1, 1]]).json(),
        server.post(f"/models/{name}/versions/1/evaluate", b"rooms,price,label\n1,1,z\n").json(),
        train(b"a,b\n1,x\n2,y\n3,x\n4,y\n"),
        train(costs={"yes": {"no": 0}, "no": {"yes": 0}}),
        train(costs={"maybe": {"no": 2}}),
        train(types={"absent": "text"}),
        train(algorithm="svm", params={"kernel": {"type": "rbf", "gamma": -1}}),
        preview(workbook(one=orders(), two=orders())),
        *preview(b"day,size\n01/02/2025,1\n03/04/2025,2\n")["warnings"],
        *preview("town;size\nMünchen;1\nKöln;2\n".encode("cp1252"))["warnings"],
    ]
    visit(server)
    shown = page.evaluate(SHOW, problems)
    assert len(shown) == 17
    assert [text for text in shown if API_TALK.search(text)] == []
    for problem, text in zip(problems, shown, strict=True):
        assert text != (problem if isinstance(problem, str) else problem["detail"])


def test_a_fix_is_a_button_and_a_users_words_are_left_alone(page, visit, server):
    column = "it's <b> set decimal to say"
    visit(server, "train", refused=[422])
    choose(page, orders().assign(**{column: ["01/02/2025", "03/04/2025"] * 20}))
    expect(page.locator(".notice.warning")).to_contain_text(f'column "{column}": ')
    press(page, "Read dates month first")
    expect(page.locator(".notice.warning")).to_have_count(0)
    expect(page.get_by_label("Dates")).to_have_value("mdy")

    page.get_by_label("Method").select_option("svm")
    page.get_by_label("C", exact=True).fill("-1")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("“C” should be greater than")
    press(page, "Go to “C”")
    expect(page.get_by_label("C", exact=True)).to_be_focused()


def test_a_confirmation_closes_on_back(page, visit, server, name):
    server.train(name, "knn", rows=[[0], [1], [8], [9]], labels=[*"aabb"])
    visit(server)
    page.get_by_role("link", name=name).click()
    press(page, "Delete model")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.get_by_role("link", name=name)).to_be_visible()


def test_nothing_is_cut_off_on_a_phone(page, visit, server, name):
    long = "a_column_with_a_name_that_goes_on_and_on_without_a_space"
    server.train(name, "knn", file=upload(orders().rename(columns={"price": long}))["buffer"])
    page.set_viewport_size(PHONE)
    visit(server, "train")
    choose(page, orders().assign(**{long: long}))
    cut_off = """() => [document.documentElement, ...document.querySelectorAll(".scroll, .clip")]
      .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent)"""
    for place, title in [
        ("train", "Train a model"),
        ("", "Models"),
        (f"models/{name}", name),
        (f"models/{name}/versions/1", f"{name} version 1"),
    ]:
        visit(server, place)
        expect(page.locator("h1")).to_contain_text(title)
        expect(page.get_by_role("cell").first).to_be_attached()
        assert page.evaluate(cut_off) == []
