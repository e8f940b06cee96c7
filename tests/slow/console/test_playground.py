from playwright.sync_api import expect

from tests.slow.console.steps import PHONE, press


def test_the_playground_by_mouse_and_keyboard_on_a_narrow_screen(page, visit, server):
    page.set_viewport_size(PHONE)
    before = server.get("/jobs")
    visit(server, "playground")
    canvas, status = page.locator("canvas").first, page.get_by_role("status").first
    expect(status).to_contain_text("support vectors")
    press(page, "Clear")
    expect(status).to_contain_text("Add points of two classes")
    canvas.click(position={"x": 40, "y": 150})
    press(page, "B")
    canvas.focus()
    for key in ["ArrowRight"] * 24 + ["Enter"]:
        page.keyboard.press(key)
    expect(status).to_contain_text("100.0% of 2 points")
    colour = "(canvas, x) => [...canvas.getContext('2d').getImageData(x, 20, 1, 1).data]"
    left, right = (canvas.evaluate(colour, x) for x in (10, 700))
    assert left[2] > left[0] and right[0] > right[2]  # blue, then orange

    press(page, "XOR")
    page.get_by_label("Method").first.select_option("perceptron")
    page.get_by_label("Update by update").press("Home")
    expect(page.get_by_text("After update 1 of 500")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert server.get("/jobs") == before


def test_piecewise_linear_draws_and_adaline_finds_a_rate_that_works(page, visit, server):
    visit(server, "playground", refused=[422])
    left, right = (page.locator("section:has(canvas)").nth(at) for at in (0, 1))
    left.get_by_label("Method").select_option("piecewise_linear")
    expect(left.get_by_role("status")).not_to_contain_text("support vectors")
    expect(left.get_by_role("status")).to_contain_text("of 100 points right")
    corners = "c => [9, 700].map(y => [...c.getContext('2d').getImageData(360, y, 1, 1).data])"
    above, below = left.locator("canvas").evaluate(corners)
    assert above[2] > above[0] and below[0] > below[2]  # blue over orange, as the moons lie

    for panel in left, right:
        panel.get_by_label("Method").select_option("adaline")
        expect(panel.get_by_placeholder("default")).to_have_count(0)
    with page.expect_response("**/playground") as nudged:
        right.get_by_label("learning_rate slider").press("ArrowRight")
    assert nudged.value.ok
    right.get_by_label("learning_rate slider").press("End")
    expect(right.get_by_role("alert")).to_contain_text("is too high")
    right.get_by_role("button", name="Use").click()
    expect(right.get_by_role("status")).to_contain_text("of 100 points right")
    expect(left.get_by_label("learning_rate", exact=True)).to_have_value("")
