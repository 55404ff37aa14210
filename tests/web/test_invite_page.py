from dataclasses import dataclass

import pytest
from playwright.sync_api import expect

from crowdwise.client import Client
from crowdwise.schemas.annotators import AnnotatorCreate, InvitedAnnotator
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.projects import ProjectCreate, ProjectUpdate
from tests.support.browser import MARKUP, NARROW, check, expect_item, item, press
from tests.support.files import picture


@pytest.fixture
def page(new_page, site):
    return new_page(site.url, viewport=NARROW)


@dataclass
class Invitation:
    manager: Client
    project_id: int
    annotator: InvitedAnnotator

    @property
    def url(self):
        return self.annotator.invite_url

    def answers(self):
        return [(row["item_id"], row["label"]) for row in self.manager.answer_rows(self.project_id)]

    def change(self, **settings):
        self.manager.update_project(self.project_id, ProjectUpdate(**settings))


@pytest.fixture
def invite(site):
    def invite(*contents, name="Mail", classes=("spam", "ham"), budget="1"):
        """Items get the ids 1, 2, ... and are offered in that order."""
        settings = ProjectCreate(name=name, classes=list(classes), budget=budget, strategy="random")
        project = manager.create_project(settings)
        items = [
            ItemCreate(id=str(number), priority=len(contents) - number, **content)
            for number, content in enumerate(contents, 1)
        ]
        manager.add_items(project.id, items)
        annotator = manager.add_annotator(project.id, AnnotatorCreate(name=name, price="0.05"))
        return Invitation(manager, project.id, annotator)

    with Client(site.url, site.token) as manager:
        yield invite


def test_an_annotator_works_from_the_link_to_the_end(page, invite):
    invitation = invite({"text": "You won"}, {"text": "Lunch?"}, {"text": "Hm"}, {})
    page.goto(invitation.url)

    expect_item(page, "You won")
    press(page, "1")
    expect_item(page, "Lunch?")
    page.get_by_role("button", name="ham").click()
    expect_item(page, "Hm")
    press(page, "s")
    expect_item(page, "4")
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()
    page.get_by_role("button", name="Skip").click()

    expect(page.get_by_role("status")).to_contain_text("no more items")
    expect(page.get_by_role("banner")).to_contain_text("2 answers · earned 0.10")
    check(page, "all-done")
    assert invitation.answers() == [("1", "spam"), ("2", "ham")]


def test_an_uploaded_picture_is_shown_and_a_missing_one_is_said_to_be(page, invite, site, tmp_path):
    invitation = invite({"image_url": f"{site.url}/static/none.png"})
    (tmp_path / "red.png").write_bytes(picture(size=(30, 20)))
    uploaded = invitation.manager.upload_picture(invitation.project_id, tmp_path / "red.png")
    invitation.manager.add_items(
        invitation.project_id, [ItemCreate(id="cats/1", picture=uploaded.digest, priority=1)]
    )
    page.goto(invitation.url)

    expect(item(page).get_by_role("img")).to_have_js_property("naturalWidth", 30)
    expect_item(page, "")
    press(page, "1")
    expect(item(page)).to_contain_text("picture did not load")


def test_the_token_leaves_the_address_bar_and_survives_a_reload(page, invite, site):
    page.goto(invite({"text": "You won"}).url)
    expect_item(page, "You won")
    assert page.url == f"{site.url}/invite"

    page.reload()

    expect_item(page, "You won")


def test_another_link_in_the_same_tab_changes_the_annotator(page, invite):
    page.goto(invite({"text": "First project"}).url)
    expect_item(page, "First project")

    page.goto(invite({"text": "Second project"}).url)

    expect_item(page, "Second project")


def test_users_text_is_never_markup_and_fits_a_phone(page, invite):
    content = {"text": MARKUP, "features": {MARKUP: MARKUP, "long": "x" * 300, "no": None, "n": 0}}
    reply = page.goto(invite(content, name=MARKUP, classes=[MARKUP, "y" * 100]).url)

    expect(item(page).get_by_role("cell")).to_have_text([MARKUP, "x" * 300, "blank", "0"])
    expect(page.get_by_role("button", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    assert page.locator("img, b").count() == 0
    check(page, "features")
    assert "default-src 'none'" in reply.headers["content-security-policy"]


def test_a_failed_save_keeps_the_item_and_is_tried_again(page, invite):
    invitation = invite({"text": "You won"}, {"text": "Lunch?"})
    page.goto(invitation.url)
    expect_item(page, "You won")

    page.context.set_offline(True)
    press(page, "1")

    expect(page.get_by_role("alert")).to_contain_text("not saved")
    expect_item(page, "You won")
    assert invitation.answers() == []
    check(page, "failed-save")

    page.context.set_offline(False)

    expect_item(page, "Lunch?")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert invitation.answers() == [("1", "spam")]


def test_an_answer_whose_reply_was_lost_is_paid_once(page, invite):
    invitation = invite({"text": "You won"}, {"text": "Lunch?"})
    # Or the page would try again by itself, and take the button away.
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.goto(invitation.url)
    page.route("**/answer", lambda route: route.fetch() and route.abort(), times=1)

    press(page, "1")
    page.get_by_role("button", name="Try again now").click()
    page.clock.resume()

    expect_item(page, "Lunch?")
    assert invitation.answers() == [("1", "spam")]
    expect(page.get_by_role("banner")).to_contain_text("1 answer · earned 0.05")


def test_undo_changes_the_last_answer_at_no_second_charge(page, invite):
    invitation = invite({"text": "You won"}, {"text": "Lunch?"})
    page.goto(invitation.url)
    press(page, "2")
    expect_item(page, "Lunch?")

    press(page, "u")
    expect_item(page, "You won")
    check(page, "undo")
    press(page, "1")

    expect_item(page, "Lunch?")
    assert invitation.answers() == [("1", "spam")]
    assert str(invitation.manager.get_project(invitation.project_id).spent) == "0.05"


def test_a_flag_takes_its_comment_to_the_review_queue(page, invite):
    invitation = invite({"text": "???"}, {"text": "Lunch?"})
    page.goto(invitation.url)

    press(page, "f")
    page.keyboard.type("1 sentence, unfinished")
    check(page, "flag")
    page.keyboard.press("Enter")

    expect_item(page, "Lunch?")
    [queued] = invitation.manager.list_review_queue(invitation.project_id)
    assert [flag.comment for flag in queued.flags] == ["1 sentence, unfinished"]
    assert invitation.answers() == []


def test_many_classes_are_filtered_by_typing(page, invite):
    classes = [f"card_problem_{number}" for number in range(75)] + ["top_up_failed", "surcharge"]
    invitation = invite({"text": "It bounced"}, {"text": "A fee?"}, classes=classes)
    invitation.change(instructions="Choose one.", class_descriptions={"surcharge": "Any fee"})
    page.goto(invitation.url)
    expect_item(page, "It bounced")
    check(page, "many-classes")

    press(page, "f")
    page.keyboard.type("ail top")
    expect(page.get_by_role("group", name="Classes").get_by_role("button")).to_have_count(1)
    page.keyboard.press("Enter")
    expect_item(page, "A fee?")
    press(page, "s")
    page.keyboard.press("Enter")

    expect(page.get_by_role("status")).to_contain_text("All done")
    assert invitation.answers() == [("1", "top_up_failed"), ("2", "surcharge")]


def test_a_refused_answer_says_why_and_leads_on(page, invite):
    invitation = invite({"text": "You won"}, {"text": "Lunch?"})
    page.goto(invitation.url)
    expect_item(page, "You won")
    other_tab = invitation.manager.with_token(invitation.annotator.token)
    other_tab.answer(other_tab.next_task(invitation.project_id).task.id, "ham")

    press(page, "1")

    expect(page.get_by_role("alert")).to_contain_text("already answered")
    expect_item(page, "You won")
    page.get_by_role("button", name="Next task").click()
    expect_item(page, "Lunch?")


def test_a_held_key_answers_one_item(page, invite):
    invitation = invite({"text": "You won"}, {"text": "Lunch?"})
    page.goto(invitation.url)
    expect_item(page, "You won")

    page.keyboard.down("1")
    expect_item(page, "Lunch?")
    press(page, "Shift")
    page.keyboard.down("1")
    press(page, "2")

    expect(page.get_by_role("status")).to_contain_text("All done")
    assert invitation.answers() == [("1", "spam"), ("2", "ham")]


def test_waiting_resumes_by_itself(page, invite):
    invitation = invite({"text": "You won"})
    invitation.change(paused=True)
    page.goto(invitation.url)
    expect(page.get_by_role("status")).to_contain_text("paused")
    check(page, "waiting")

    invitation.change(paused=False)

    expect_item(page, "You won")


def test_more_money_reopens_a_finished_project(page, invite):
    invitation = invite({"text": "You won"}, budget="0.01")
    page.goto(invitation.url)
    expect(page.get_by_role("status")).to_contain_text("budget")

    invitation.change(budget="1")
    page.get_by_role("button", name="Check for more").click()

    expect_item(page, "You won")


@pytest.mark.parametrize(
    ("fragment", "advice"), [("", "Open your invite link"), ("#cw_revoked", "does not work")]
)
def test_without_a_valid_token_the_page_says_what_to_do(page, site, fragment, advice):
    page.goto(f"{site.url}/invite{fragment}")

    expect(page.get_by_role("status")).to_contain_text(advice)


def test_the_home_page_leads_to_an_api_page_that_needs_no_cdn(page, site):
    page.goto(site.url)

    page.get_by_role("link", name="API page").click()

    expect(page.get_by_text("/api/v1/me", exact=True)).to_be_visible()
