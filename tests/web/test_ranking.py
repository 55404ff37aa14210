"""The how-to for comparing two models, as it is written."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.services.reports.test_rankings import pairs
from tests.support.api import Project, ok
from tests.support.browser import MARKUP, check, click, item, press, visit
from tests.support.questions import BETTER

HOW_TO = Path(__file__).parents[2] / "docs/how-to/compare-two-models.md"


def test_two_models_are_compared(manager_page, new_page, embedded_server, tmp_path):
    page, file = manager_page, tmp_path / "pairs.csv"
    file.write_text(re.search(r"```text\n(.*?)```", HOW_TO.read_text(), re.DOTALL)[1])
    click(page, "New project")
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.get_by_text("Found 3 items")).to_be_visible()
    click(page, "Continue")
    page.get_by_label("Instructions").fill("The right answer is better.")
    click(page, "Continue")
    page.get_by_label("Budget").fill("1")
    page.get_by_label("Goal").select_option(label="Rank the systems")
    click(page, "Continue")
    page.get_by_role("textbox", name="Name").first.fill("Ann")
    page.get_by_label("Price of an answer").first.fill("0.10")
    click(page, "Create the project")
    desk = new_page(embedded_server.url)
    desk.goto(page.locator("#links").get_by_role("textbox").first.input_value())

    for _ in range(3):
        expect(desk.locator("#controls")).to_have_attribute("aria-busy", "false")
        shown = item(desk).inner_text()
        assert not re.search(r"\b(new|old)\b", shown)
        first = re.search(r"Canberra|Sydney|144|124|23|21", shown)[0]
        press(desk, "a" if first in ("Canberra", "144", "23") else "b")
        expect(item(desk).filter(has_text=first, visible=True)).to_have_count(0)

    click(page, "Open the project")
    click(page, "Ranking")
    expect(page.get_by_text("people's answers to 3 of 3 items")).to_be_visible()
    expect(page.locator("#systems tbody tr").first).to_contain_text(re.compile(r"new\s+100%"))
    expect(page.locator("#head-to-head")).to_contain_text("Too close to call")


def test_a_judges_ranking_is_marked_as_such_until_people_correct_it(page, http, site):
    questions = [BETTER, BETTER | {"name": "safer", "required": False}]
    project = Project(http, site, pairs(200, MARKUP), classes=None, questions=questions)
    judged = [(str(n), "a" if n % 8 else "b") for n in range(200)]
    verdicts = [{"item_id": id_, "question": "better", "label": side} for id_, side in judged]
    ok(project.post("predictions", model=MARKUP, predictions=verdicts), 201)
    visit(page, project, "ranking")
    expect(page.locator(".note.warn")).to_contain_text("alone")

    said = [(str(n), {"better": "a" if n % 4 else "b"}) for n in range(64)]
    answers = [{"item_id": id_, "annotator": "Ann", "values": values} for id_, values in said]
    ok(project.post("answers", answers=answers), 201)
    click(page, "old")
    expect(page.locator("#systems tbody tr").first).to_contain_text(f"{MARKUP} 75%")
    expect(page.locator("#head-to-head")).to_contain_text("Behind")
    check(page, "ranking")
    click(page, "safer")
    expect(page.get_by_text("No ranking yet")).to_be_visible()

    visit(page, Project(http, site))
    expect(page.get_by_role("link", name="Ranking")).to_have_count(0)
