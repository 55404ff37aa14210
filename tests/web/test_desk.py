"""The desk stores only what a person meant, shows the whole item, and says what really happened."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from crowdwise.client import Client
from crowdwise.db.tables import Task
from tests.support.api import ago, ok
from tests.support.browser import NARROW, WIDE, check, click, expect_item, item, press, snap, visit

MANY = [f"card_problem_{number}" for number in range(76)] + ["surcharge"]


def labels(project):
    return [answer["label"] for answer in project.listed("answers")]


def await_second_me(desk):
    """The invite page asks for /me again after its first item, and would see a change too soon."""
    desk.wait_for_function("""() => performance.getEntriesByType("resource")
        .filter((each) => each.name.endsWith("/me")).length >= 2""")


def add_line_art(project, item_id="pics/cat/1.png", size=(300, 300)):
    drawing = Image.new("RGBA", size)
    ImageDraw.Draw(drawing).ellipse((5, 5, size[0] - 5, size[1] - 5), outline="black", width=6)
    with Client(project.url, project.token) as manager, TemporaryDirectory() as folder:
        drawing.save(path := Path(folder, "art.png"))
        digest = manager.upload_picture(project.id, path).digest
    project.add({"id": item_id, "picture": digest})


def test_space_after_a_click_scrolls(queued, sit):
    project = queued("Short", "A long text. " * 900, "Third")
    desk = sit(project.hire())
    click(desk, "spam")
    expect(item(desk)).to_contain_text("A long text")

    press(desk, "Space")

    desk.wait_for_function("() => scrollY > 100")
    assert labels(project) == ["spam"]


def test_a_key_tapped_twice_answers_one_item(queued, sit):
    project = queued("First", "Second")
    desk = sit(project.hire())
    expect_item(desk, "First")
    # The second tap lands just after the next item is drawn, however slow the machine is.
    desk.evaluate("""() => new MutationObserver((_, observer) => {
        observer.disconnect();
        const tap = new KeyboardEvent("keydown", { key: "1", bubbles: true });
        setTimeout(() => document.body.dispatchEvent(tap), 30);
    }).observe(document.getElementById("item"), { childList: true })""")

    press(desk, "1")
    expect_item(desk, "Second")
    press(desk, "2")

    expect(desk.get_by_role("status")).to_contain_text("All done")
    assert labels(project) == ["spam", "ham"]


def test_a_picture_that_failed_cannot_be_answered_and_can_be_loaded_again(queued, new_page):
    project = queued()
    add_line_art(project)
    desk = new_page(project.url)
    desk.route("**/pictures/*", lambda route: route.fulfill(status=404), times=1)
    desk.goto(f"{project.url}/invite#{project.hire().token}")
    expect(item(desk)).to_contain_text("did not load")

    press(desk, "1")
    expect(desk.get_by_role("button", name="spam")).to_be_hidden()
    click(desk, "Load it again")

    expect(item(desk).get_by_role("img")).to_be_visible()
    assert labels(project) == []


@pytest.mark.parametrize("path", ["invite", "audit"])
def test_the_page_stops_when_the_classes_change(queued, sit, path):
    project = queued("First", "Second", classes=list("abcde"))
    annotator = project.hire()
    if path == "audit":
        ok(project.post("audits", annotator_id=annotator.id), 201)
    desk = sit(annotator, path=path)
    expect(item(desk)).to_be_visible()
    if path == "invite":
        await_second_me(desk)
    press(desk, "Shift")
    ok(project.post("class-merges", name="b", into="a"))

    press(desk, "4")

    expect(desk.get_by_role("dialog")).to_contain_text("Gone: b")
    for key in ("4", "Space", "Enter"):
        press(desk, key)
    check(desk, "classes-changed")
    assert ok(annotator.get("/me"))["earned"] == "1.00"
    click(desk, "Carry on")
    press(desk, "4")
    expect(desk.get_by_role("status")).to_be_visible()
    assert labels(project) == (["d", "e"] if path == "invite" else [])


def test_the_page_stops_when_the_instructions_change(queued, sit):
    project = queued("First", "Second")
    desk = sit(project.hire())
    expect(item(desk)).to_be_visible()
    await_second_me(desk)
    ok(project.patch(instructions="Adverts are spam."))

    press(desk, "1")

    expect(desk.get_by_role("dialog")).to_contain_text("The instructions have changed")
    press(desk, "1")
    click(desk, "Read them")
    expect(desk.get_by_text("Adverts are spam.")).to_be_visible()
    assert len(labels(project)) == 1


def join_link(project, **fields):
    usual = {"name": "Study", "price": "0.1", "places": 3, "max_tasks": 5}
    return ok(project.post("join-links", **usual | fields), 201)["url"]


def join(desk, link, name):
    desk.goto(link)
    desk.get_by_label("Your name").fill(name)
    click(desk, "Start")
    expect(desk.get_by_role("banner")).to_contain_text(f"{name} · 0 answers")


def test_a_recruit_is_told_the_tests_rules_and_its_verdict(queued, new_page):
    project = queued(*[{"text": "You won", "gold": "spam"}] * 2, "Real work")
    link, desk = join_link(project, test_size=2), new_page(project.url, NARROW)
    desk.goto(link)
    expect(desk.get_by_text("2 right to go on, and a skip counts as wrong")).to_be_visible()
    desk.get_by_label("Your name").fill("Ann")
    click(desk, "Start")
    expect(desk.get_by_text("A skip or a flag counts as a wrong answer")).to_be_visible()

    press(desk, "1")
    press(desk, "2")

    expect(desk.get_by_role("status")).to_contain_text("You did not pass the entry test")
    expect(desk.get_by_role("status")).to_contain_text("still paid 0.20 for your 2 answers")
    check(desk, "failed-test")
    press(desk, "u")
    press(desk, "1")
    expect_item(desk, "Real work")
    expect(desk.get_by_text("entry test")).to_be_hidden()


def test_two_people_in_one_browser_have_an_account_each(queued, new_page):
    project = queued("First", "Second")
    link, desk = join_link(project), new_page(project.url, NARROW)
    join(desk, link, "Ann")
    press(desk, "1")
    expect(desk.get_by_role("banner")).to_contain_text("1 answer")

    join(desk, link, "Bob")

    desk.goto(link)
    expect(desk.get_by_role("link", name="Carry on as Bob")).to_be_visible()
    check(desk, "returning")
    click(desk, "Carry on as Ann")
    expect(desk.get_by_role("banner")).to_contain_text("Ann · 1 answer")


def test_an_empty_project_and_a_daily_quota_are_not_called_done(queued, sit, clock):
    project = queued()
    desk = sit(project.hire(max_tasks_per_day=1))
    expect(desk.get_by_role("status")).to_contain_text("Nothing to label yet")

    project.add({"id": "a"}, {"id": "b"})
    click(desk, "Check for more")
    click(desk, "spam")

    expect(desk.get_by_role("status")).to_contain_text("That is all for today")
    expect(desk.get_by_role("status")).to_contain_text("You can go on from")


@pytest.mark.parametrize("size", [(390, 720), (375, 553), (1200, 600)])
@pytest.mark.parametrize("classes", [2, 10, 77])
def test_the_whole_picture_shows_above_the_classes(queued, sit, size, classes):
    project = queued(classes=MANY[:classes], instructions="Choose one.")
    add_line_art(project)
    desk = sit(project.hire(), {"width": size[0], "height": size[1]})
    expect(item(desk).get_by_role("img")).to_be_visible()
    press(desk, "Shift")
    snap(desk, f"picture-{classes}-{size[0]}")

    picture = item(desk).get_by_role("img").bounding_box()
    controls = desk.locator("#controls").bounding_box()
    assert (
        0 <= picture["y"] < picture["y"] + 140 < picture["y"] + picture["height"] <= controls["y"]
    )
    expect(desk.get_by_text("Instructions", exact=True)).to_be_in_viewport()
    assert controls["y"] + controls["height"] <= size[1] + 1
    overflows = desk.locator(".class-list").evaluate("(it) => it.scrollHeight > it.clientHeight")
    expect(desk.get_by_text("Scroll the list for")).to_be_visible(visible=overflows)


@pytest.mark.parametrize("viewport", [WIDE, NARROW])
def test_a_long_guide_scrolls_by_itself_and_a_match_is_described(queued, sit, viewport):
    project = queued("A fee?", classes=MANY)
    ok(project.patch(class_descriptions={name: f"About {name}. " * 9 for name in MANY}))
    desk = sit(project.hire(), viewport)
    expect_item(desk, "A fee?")
    if viewport is NARROW:
        desk.get_by_text("Instructions", exact=True).click()

    desk.get_by_role("definition").last.scroll_into_view_if_needed()
    assert desk.evaluate("document.documentElement.scrollHeight") < 1.5 * viewport["height"]
    shown, controls = item(desk).bounding_box(), desk.locator("#controls").bounding_box()
    assert shown["y"] + shown["height"] <= controls["y"]
    press(desk, "s")
    desk.keyboard.type("ur")

    expect(desk.locator("#controls").get_by_text("About surcharge")).to_be_visible()
    check(desk, "guide")


def test_refusals_are_sentences_for_a_person(queued, sit):
    project = queued("First", "Second", max_answers_per_item=1)
    annotator = project.hire()
    desk = sit(annotator)
    expect_item(desk, "First")
    await_second_me(desk)

    ok(project.patch("classes/spam", name="junk"))
    press(desk, "1")
    expect(desk.get_by_role("alert")).to_contain_text("That class has just been renamed or merged")
    click(desk, "Load it again")
    click(desk, "Carry on")
    # The dialog opens before the page asks for its task, which must come before the lease ends.
    press(desk, "Shift")

    project.rewrite(Task, annotator.take()["id"], expires_at=ago(1))
    project.hire().label("ham")
    press(desk, "1")
    expect(desk.get_by_role("alert")).to_contain_text("no longer held for you, and someone else")
    click(desk, "Next task")
    expect_item(desk, "Second")
    press(desk, "Shift")

    ok(project.post(f"{annotator.path}/token"), 201)
    press(desk, "1")
    expect(desk.get_by_role("status")).to_contain_text("was not saved. Ask the person who invited")


@pytest.mark.parametrize(("path", "button"), [("", "Retrain now"), ("review", "spam")])
def test_a_manager_who_was_signed_out_is_told_so(queued, page, path, button):
    project = queued("First")
    ok(project.bring(("0", "a", "spam"), ("0", "b", "ham")), 201)
    visit(page, project, path)
    if not path:
        page.get_by_label("Keep this page up to date").uncheck()
    page.context.clear_cookies()

    click(page, button)

    expect(page.get_by_text("You have been signed out")).to_be_visible()


def test_a_line_runs_the_way_that_most_of_its_words_do(queued, sit, page):
    arabic = "@user_1 هذا هاتف iPhone 15 ممتاز جدا!"
    project = queued(f"{arabic}\nשלום is a greeting\n\n{arabic}")

    desk = sit(project.hire())

    expect(item(desk).get_by_text(arabic).first).to_have_css("direction", "rtl")
    expect(item(desk).get_by_text("greeting")).to_have_css("direction", "ltr")
    snap(desk, "right-to-left")
    visit(page, project, "item?id=0")
    expect(page.get_by_text("greeting")).to_have_css("direction", "ltr")


def test_line_art_shows_in_the_dark_and_its_id_never_reaches_the_page(queued, new_page):
    project = queued()
    add_line_art(project)
    desk, replies = new_page(project.url, NARROW), []
    desk.emulate_media(color_scheme="dark")
    desk.on("response", lambda reply: "/pictures/" not in reply.url and replies.append(reply))
    desk.goto(f"{project.url}/invite#{project.hire().token}")
    press(desk, "Shift")

    shot = Image.open(io.BytesIO(item(desk).get_by_role("img").screenshot())).convert("L")
    assert shot.getpixel((shot.width // 2, shot.height // 2)) > 150
    snap(desk, "line-art")
    for key in "1u2":
        press(desk, key)
    expect(desk.get_by_role("status")).to_contain_text("All done")
    assert labels(project) == ["spam", "ham"]
    assert not [reply.url for reply in replies if "pics/cat" in reply.text()]


def test_letter_keys_work_on_a_russian_layout(queued, sit):
    desk = sit(queued("First", "Second", "Third").hire())

    def type_at(code, key):
        press(desk, "Shift")
        desk.dispatch_event("body", "keydown", {"key": key, "code": code})

    press(desk, "1")
    type_at("KeyU", "\N{CYRILLIC SMALL LETTER GHE}")
    expect(desk.get_by_text("You answered")).to_be_visible()
    press(desk, "Escape")
    type_at("KeyS", "\N{CYRILLIC SMALL LETTER YERU}")
    expect_item(desk, "Third")


def test_the_overview_says_when_only_a_paused_annotator_is_cheap_enough(queued, page):
    project = queued("First", "Second", budget="1.5")
    project.hire("1").work()
    ok(project.patch(project.hire("0.1").path, paused=True))

    visit(page, project)

    expect(page.get_by_text("The budget is spent")).to_contain_text("someone who is paused")
