"""The manager's pages of a project with several questions."""

import pytest
from playwright.sync_api import expect

from tests.support.api import Project, ok
from tests.support.browser import check, click, visit
from tests.support.questions import EVERY_KIND, USUAL, compared


@pytest.fixture
def project(http, site):
    project = Project(http, site, [compared(n) for n in range(12)], questions=EVERY_KIND)
    others = {"topics": ["billing", "login"], "severity": "2", "better": "b"}
    said = [(str(n), who, others if n % 2 else USUAL) for n in range(12) for who in "ab"]
    ok(project.bring(*said, ("0", "c", others | {"why": "It is about\na refund."})), 201)
    project.hire()
    project.retrain()
    return project


def switch(page, question):
    page.get_by_role("navigation", name="Question").get_by_role("link", name=question).click()
    expect(page.locator(".switcher [aria-current]")).to_have_text(question)
    page.wait_for_load_state()


def test_the_chosen_question_is_kept_from_page_to_page(page, project):
    visit(page, project)
    expect(page.locator("#questions")).to_contain_text("only if the whole set is")
    check(page, "questions-overview")
    switch(page, "severity")

    for tab in ("Annotators", "c", "Forecast", "Show", "Agreement", "Certificates", "Exports"):
        click(page, tab)
        expect(page.locator(".switcher [aria-current]")).to_have_text("severity")
    click(page, "Overview")
    click(page, "2")
    expect(page.get_by_role("heading", name="6 items", exact=True)).to_be_visible()
    check(page, "questions-items")
    visit(page, project, "exports?question=severity")
    click(page, "Check 12 items at random")
    expect(page.get_by_role("heading", name="Audit of severity")).to_be_visible()


def test_gold_is_set_and_cleared_for_each_question(page, project):
    visit(page, project, "item?id=0")
    expect(page.get_by_role("heading", name="B: m2")).to_be_visible()
    expect(page.get_by_role("row", name="a refund")).to_contain_text("better: b (m2)")
    check(page, "questions-item")

    page.get_by_label("login").check()
    click(page, "Make gold topics")
    expect(page.get_by_text("This is gold")).to_have_count(1)
    page.locator("#decision-2").select_option("5")
    click(page, "Make gold severity")
    expect(page.get_by_text("This is gold")).to_have_count(2)
    assert project.item()["gold_values"] == {"topics": ["bug", "login"], "severity": "5"}
    click(page, "Clear the gold topics")
    expect(page.get_by_text("This is gold")).to_have_count(1)
    assert project.item()["gold_values"] == {"severity": "5"}


def test_classes_are_changed_for_the_chosen_question(page, project):
    visit(page, project, "settings")
    switch(page, "severity")
    page.get_by_label("New class").fill("6")
    click(page, "Add")
    expect(page.get_by_text("The class is added.")).to_be_visible()
    page.get_by_label("Unused class to remove").select_option("1")
    click(page, "Remove")
    expect(page.get_by_text("The class is removed.")).to_be_visible()

    assert ok(project.get())["questions"][1]["classes"] == list("23456")


def test_a_prompt_is_changed_and_a_question_added(page, project):
    visit(page, project, "settings")
    page.get_by_label("Prompt for why").fill("Say why")
    click(page, "Save why")
    expect(page.get_by_text("This is version 2")).to_be_visible()
    page.get_by_text("Add a question").click()
    page.get_by_label("Its name").fill("team")
    page.get_by_label("Its classes").fill("sales, support")
    click(page, "Add the question")
    expect(page.get_by_label("Prompt for team (choice)")).to_be_visible()

    *_, why, team = ok(project.get())["questions"]
    assert (why["prompt"], why["required"]) == ("Say why", False)
    assert team["classes"] == ["sales", "support"]
    check(page, "questions-settings")
