"""Several questions on an item: at the desk, in review and for a judge."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browser import WIDE, check, click, expect_item, item, press, snap, visit
from tests.support.questions import BETTER, EVERY_KIND, SEVERITY, TOPICS, USUAL, WHY, compared

PHONE = {"width": 360, "height": 640}


def stored(project):
    return [answer["values"] for answer in project.listed("answers")]


def keys(desk, *pressed):
    for key in pressed:
        press(desk, key)


def key_for(desk, text):
    """The side on which this candidate is shown."""
    return "ab"[text not in desk.locator(".candidate").first.inner_text()]


def chosen(desk):
    return desk.get_by_role("button", pressed=True).locator("bdi")


def test_every_kind_is_answered_and_corrected_by_keyboard(queued, sit):
    asked = [TOPICS | {"prompt": "What is it <b>about</b>?"}, *EVERY_KIND[1:]]
    project = queued(compared(0), compared(1), questions=asked, instructions="Read it all.")
    desk = sit(project.hire(), WIDE)
    topics = desk.get_by_role("group", name="What is it <b>about</b>?")
    expect(topics).to_be_focused()

    keys(desk, "1", "1", "Enter")
    expect(desk.get_by_role("alert")).to_contain_text("about</b>?”: choose some tags, or “None")
    keys(desk, "3", "2", "Control+Enter")
    expect(desk.get_by_role("alert")).to_have_text("“severity”: choose one.")
    expect(desk.get_by_role("group", name="severity")).to_be_focused()
    check(desk, "questions")
    keys(desk, "4", key_for(desk, "second"))
    desk.keyboard.type("sufficient 1")
    keys(desk, "Shift+Enter", "a", "Enter")

    expect(item(desk)).to_contain_text("ticket 1")
    first = {"topics": ["bug", "login"], "severity": "4", "better": "b", "why": "sufficient 1\na"}
    assert stored(project) == [first]
    keys(desk, "1", "u")
    expect(item(desk)).to_contain_text("ticket 0")
    side = key_for(desk, "second").upper()
    expect(chosen(desk)).to_have_text(["bug", "login", "4", f"{side} is better"])
    keys(desk, "0", "Control+Enter")
    expect(item(desk)).to_contain_text("ticket 1")
    expect(chosen(desk)).to_have_text(["billing"])
    assert stored(project)[-1] == first | {"topics": []}


@pytest.mark.parametrize(
    ("question", "key", "value"),
    [(BETTER, "t", "tie"), (SEVERITY | {"classes": ["0", "1", "2"]}, "2", "2")],
    ids=["pair", "rating"],
)
def test_a_lone_question_takes_one_key(queued, sit, question, key, value):
    project = queued(compared(0), questions=[question])
    desk = sit(project.hire())
    expect(item(desk)).to_be_visible()
    check(desk, f"lone-{question['kind']}")

    press(desk, key)

    expect(desk.get_by_role("status")).to_contain_text("All done")
    assert stored(project) == [{question["name"]: value}]


def test_many_tags_are_typed_and_an_optional_value_is_cleared(queued, sit):
    tags = TOPICS | {"classes": [f"topic {letter}" for letter in "abcdefghijklmnopqrst"] + ["fees"]}
    project = queued("First", questions=[tags, SEVERITY | {"required": False}])
    desk = sit(project.hire())

    keys(desk, "f", "e", "Enter", "2")
    check(desk, "many-tags")
    keys(desk, "Enter", "5", "Shift+Tab", "Delete", "Enter")

    expect(desk.get_by_role("status")).to_contain_text("All done")
    assert stored(project) == [{"topics": ["topic b", "fees"]}]


def test_what_was_typed_outlasts_a_reload_a_refusal_and_a_lost_connection(queued, sit):
    project = queued("First", questions=[TOPICS, WHY])
    desk = sit(project.hire())
    keys(desk, "1", "Enter")
    why = desk.get_by_role("textbox", name="why")
    why.fill("Twice\0")

    desk.reload()
    press(desk, "Control+Enter")
    expect(desk.get_by_role("alert")).to_contain_text("“why”: ")
    expect(why).to_be_focused()
    press(desk, "Backspace")

    ok(project.patch("classes/billing", name="money"))
    press(desk, "Enter")
    expect(desk.get_by_role("alert")).to_contain_text("class of “topics” has just been renamed")
    click(desk, "Load it again")
    click(desk, "Carry on")
    expect(desk.get_by_role("group", name="topics")).to_be_focused()

    desk.route("**/answer", lambda route: route.abort())
    keys(desk, "1", "Control+Enter")
    expect(desk.get_by_role("alert")).to_contain_text("keeps trying")
    desk.reload()
    desk.unroute("**/answer")
    press(desk, "Control+Enter")
    expect(desk.get_by_role("status")).to_contain_text("All done")
    assert stored(project) == [{"topics": ["money"], "why": "Twice"}]


def test_a_phone_answers_by_touch(queued, browser):
    project = queued(compared(0), compared(1), questions=EVERY_KIND)
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as phone:
        desk = phone.new_page()
        desk.goto(f"{project.url}/invite#{project.hire().token}")
        for name in ("bug", "4", "Tie", "Submit"):
            button = desk.get_by_role("button", name=name, exact=True)
            assert min(button.bounding_box()[side] for side in ("width", "height")) >= 44
            snap(desk, f"phone-{name}")
            button.tap()

        expect(item(desk).get_by_text("ticket 1")).to_be_in_viewport()
        assert desk.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert stored(project) == [USUAL]


def test_a_review_starts_from_the_present_labels(queued, page):
    project = queued(compared(0), questions=EVERY_KIND)
    other = USUAL | {"severity": "1", "why": "Minor"}
    ok(project.bring(("0", "ann", USUAL), ("0", "bob", other)), 201)
    visit(page, project, "review")

    expect(page.get_by_text("topics now is “bug”")).to_be_visible()
    expect(page.get_by_role("list", name="Answers")).to_contain_text(
        "bob topics: bug · severity: 1 · better: Tie · why: Minor"
    )
    check(page, "review-questions")
    keys(page, "Enter", "2", "ArrowRight", "Enter")

    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert project.item()["gold_values"] == {"topics": ["bug"], "severity": "2", "better": "b"}


def test_a_judge_answers_only_the_question_that_is_audited(queued, sit):
    project = queued("First", questions=[SEVERITY, TOPICS])
    ok(project.bring(("0", "ann", {"severity": "1", "topics": ["bug"]})), 201)
    judge = project.hire()
    audit = ok(project.post("audits", size=1, question="topics", annotator_id=judge.id), 201)
    desk = sit(judge, path="audit")
    expect_item(desk, "First")
    expect(desk.get_by_text("severity")).to_be_hidden()

    keys(desk, "2", "3", "Enter")

    expect(desk.get_by_text("The audit is finished")).to_be_visible()
    [wrong] = ok(project.get(f"audits/{audit['id']}"))["result"]["disagreements"]
    assert wrong["audited"] == ["bug", "login"]
