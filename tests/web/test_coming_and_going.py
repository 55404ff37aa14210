"""Two people and a mock language model finish a project under the wizard's defaults."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from playwright.sync_api import expect

from tests.support.api import Annotator, Project, ok
from tests.support.browser import NARROW, check, click, item, visit
from tests.support.endpoints import completion

ITEMS = [{"id": str(n), "features": {"n": n}} for n in range(60)]


def open_desk(new_page, project: Project, annotator: Annotator, today: datetime):
    desk = new_page(project.url, NARROW)
    # The desk names a time's day unless it is today, so midnight must not pass there.
    desk.clock.set_fixed_time(today)
    desk.goto(f"{project.url}/invite#{annotator.token}")
    return desk


def work(desk, most=1000):
    """Answers while there are tasks."""
    for _ in range(most):
        expect(desk.locator("#controls")).to_have_attribute("aria-busy", "false")
        if not item(desk).is_visible():
            return
        with desk.expect_response(re.compile("next-task")):
            desk.keyboard.press("1")


def test_nobody_is_left_waiting(page, new_page, http, site, new_endpoint):
    began = datetime.now(UTC)
    defaults = {"routing": "best", "goal": "best_value"}
    project, api = Project(http, site, ITEMS, budget="2.03", **defaults), new_endpoint()
    api.reply = lambda _: completion("spam")
    project.hire_model(api, "0.0005")
    cheap, dear = project.hire("0.05"), project.hire("0.25")
    project.run_jobs()

    dear_desk = open_desk(new_page, project, dear, began)
    work(dear_desk)
    expect(dear_desk.get_by_text("kept for people who have not started yet")).to_contain_text(
        re.compile(r"You need not stay.*look again after \w+day.*\d:\d\d")
    )
    check(dear_desk, "sent-home")

    cheap_desk = open_desk(new_page, project, cheap, began)
    work(cheap_desk, 5)
    click(dear_desk, "Check for more")
    expect(dear_desk.get_by_text("going to others, who are at it now")).to_be_visible()

    visit(page, project)
    expect(page.get_by_text("1 annotator asked for work and got none")).to_be_visible()
    check(page, "finish-now")
    click(page, "Finish now")
    expect(page.get_by_text("Whoever asks is served")).to_be_visible()
    click(dear_desk, "Check for more")
    expect(item(dear_desk)).to_be_visible()
    work(dear_desk)
    work(cheap_desk)

    expect(cheap_desk.get_by_text("All done, thank you")).to_be_visible()
    assert Decimal(ok(project.get("overview"))["left"]) < Decimal("0.05")
    assert len(api.received) == len(ITEMS)


def test_the_goal_and_the_deadline_are_set_and_cleared(page, http, site):
    project = Project(http, site, 1, goal="best_value")
    visit(page, project, "settings")
    page.get_by_label("Goal").select_option(label="Use the whole budget")
    page.get_by_label("Deadline (UTC)").fill("2040-05-01T17:30")
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        page.locator("#save-money").click()
    assert project.state("goal", "deadline") == (None, "2040-05-01T17:30:00Z")

    visit(page, project, "settings")
    expect(page.get_by_label("Deadline (UTC)")).to_have_value("2040-05-01T17:30")
    page.get_by_label("Deadline (UTC)").fill("")
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        page.locator("#save-money").click()
    assert project.state("deadline") == (None,)
