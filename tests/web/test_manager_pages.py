from playwright.sync_api import expect

from crowdwise.client import Client
from tests.support.api import Project, ok
from tests.support.browser import (
    MARKUP,
    PASSWORD,
    TABS,
    check,
    click,
    expect_item,
    item,
    press,
    sign_in,
    visit,
)


def disputed(http, site, **settings):
    """Two annotators disagree on the item "0", and one of them has flagged the item "1"."""
    project = Project(http, site, items=[{"id": "0", "text": "Free lunch"}], **settings)
    first, second = project.hire(), project.hire()
    first.label("spam")
    second.label("ham")
    project.add({"id": "1", "text": "???"})
    ok(first.post(f"/tasks/{first.take()['id']}/flag", comment="Unreadable"))
    return project


def test_an_empty_project_has_every_page(page, http, site):
    project = Project(http, site)

    for tab in (*TABS, "import"):
        visit(page, project, tab)
        check(page, f"empty-{tab or 'overview'}")

    visit(page, project)
    expect(page.get_by_text("No worker is running")).to_be_visible()


def test_users_text_is_text_on_every_page(page, http, site):
    content = {"text": MARKUP, "features": {MARKUP: MARKUP}, "extra": {MARKUP: MARKUP}}
    items = [{"id": f"{MARKUP}/{n}", "tags": [MARKUP], **content} for n in range(12)]
    settings = {"instructions": MARKUP, "class_descriptions": {MARKUP: MARKUP}, "currency": "<b>"}
    project = Project(http, site, items, name=MARKUP, classes=[MARKUP, "ham"], **settings)
    first, second = project.hire(name=MARKUP), project.hire()
    flagged = first.take()
    ok(first.post(f"/tasks/{flagged['id']}/flag", comment=MARKUP))
    first.work(MARKUP)
    second.work("ham")
    project.retrain()
    ok(project.post("payouts", reference=MARKUP), 201)

    def check_is_text(name):
        assert page.locator("img[src=x], b:text-is('bold')").count() == 0
        expect(page.get_by_role("heading", name=MARKUP).first).to_be_visible()
        check(page, f"full-{name}")

    for tab in (*TABS, first.path):
        visit(page, project, tab)
        check_is_text(tab.replace("/", "-") or "overview")
    visit(page, project, "items?flagged=true")
    page.get_by_role("table").get_by_role("link").click()
    expect(page.get_by_role("heading", name=flagged["item"]["id"])).to_be_visible()
    check_is_text("item")
    click(page, "Projects")
    check_is_text("projects")


def test_review_takes_one_key_an_item_and_makes_gold(page, http, site):
    project = disputed(http, site)
    visit(page, project, "review")

    expect_item(page, "???")
    expect(page.get_by_text("Unreadable")).to_be_visible()
    press(page, "2")
    expect_item(page, "Free lunch")
    check(page, "review")
    press(page, "1")

    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert [project.item(name)["gold"] for name in "01"] == ["spam", "ham"]


def test_a_reviewer_works_the_queue_without_an_account(new_page, http, site):
    project = disputed(http, site)
    page = new_page(site.url)
    page.goto(f"{site.url}/invite#{project.hire(reviewer=True).token}")
    expect(item(page)).to_be_visible()

    click(page, "Review queue")
    expect(page.get_by_text("Unreadable")).to_be_visible()
    check(page, "reviewer")
    press(page, "l")
    expect_item(page, "Free lunch")
    press(page, "2")

    expect(page.get_by_text("You left 1 item for later")).to_be_visible()
    assert project.item("0")["gold"] == "ham"
    page.goto(f"{site.url}{project.home}")
    expect(page.get_by_role("link", name="API page")).to_be_visible()


def test_an_annotator_is_invited_repriced_paused_and_given_a_new_link(page, new_page, http, site):
    project = Project(http, site, items=[{"id": "0", "text": "Free lunch"}])
    visit(page, project, "annotators")
    page.get_by_label("Name").fill("newcomer")
    page.get_by_label("Price of an answer").fill("0.2")
    click(page, "Invite")
    old_link = page.get_by_role("textbox", name="Link").input_value()
    check(page, "invite-link")
    click(page, "Close")

    click(page, "newcomer")
    page.get_by_label("Price of an answer").fill("0.3")
    click(page, "Save")
    expect(page.get_by_text("at 0.30 an answer")).to_be_visible()
    click(page, "Pause newcomer")
    expect(page.get_by_text("Paused by a manager")).to_be_visible()
    click(page, "Resume newcomer")
    expect(page.get_by_text("Paused by a manager")).to_be_hidden()
    click(page, "New link")
    new_link = page.get_by_role("textbox", name="Link").input_value()

    desk = new_page(site.url)
    desk.goto(old_link)
    expect(desk.get_by_role("status")).to_contain_text("does not work")
    desk.goto(new_link)
    expect(desk.get_by_text("Pays 0.30")).to_be_visible()


def test_a_refused_change_says_why_and_keeps_what_was_typed(page, http, site):
    project = disputed(http, site)
    visit(page, project, "settings")
    page.get_by_label("Instructions").fill("Not saved yet")

    page.get_by_label("Budget").fill("1")
    click(page, "Save name and money")
    expect(page.get_by_role("alert")).to_contain_text("spent")
    page.get_by_label("Its new name").fill("junk/bulk")
    click(page, "Rename")

    expect(page.get_by_text("The class is renamed")).to_be_visible()
    expect(page.get_by_label("Instructions")).to_have_value("Not saved yet")
    assert project.state("classes", "budget") == (["junk/bulk", "ham"], "100.00")


def test_items_are_searched_and_decided(page, http, site):
    project = disputed(http, site)
    visit(page, project, "items")

    page.get_by_label("Search ids and text").fill("LUNCH")
    click(page, "Search")
    expect(page.get_by_role("rowheader")).to_have_count(1)
    page.get_by_role("link", name="Free lunch").click()
    expect(page.get_by_text("Why each task went to whom")).to_be_visible()
    page.get_by_label("Decide it yourself").select_option("ham")
    click(page, "Make gold")

    expect(page.get_by_text("The item is now gold")).to_be_visible()
    assert project.item("0")["gold"] == "ham"


def test_a_payout_is_recorded_once(page, http, site):
    project = disputed(http, site)
    visit(page, project, "payouts")
    expect(page.get_by_role("heading", name="Owed: 2.00")).to_be_visible()

    click(page, "Record payout")

    expect(page.get_by_text("2.00 to 2 annotators")).to_be_visible()
    expect(page.get_by_role("button", name="Record payout")).to_be_disabled()


def test_an_import_names_a_fault_in_the_file_and_takes_the_mended_one(
    new_page, embedded_server, http, tmp_path
):
    project, page = Project(http, embedded_server), new_page(embedded_server.url)
    with Client(embedded_server.url, embedded_server.token) as client:
        client.add_manager("importer", PASSWORD)
    sign_in(page, f"{project.url}{project.home}/import", "importer")
    for name, gold in (("faulty.csv", "eggs"), ("mended.csv", "ham")):
        (tmp_path / name).write_text(f"id,text,gold\n1,Lunch?,{gold}\n2,Hm,\n")

    page.get_by_label("Choose a file").set_input_files(tmp_path / "faulty.csv")
    click(page, "Add to the project")
    expect(page.get_by_role("alert")).to_contain_text("eggs")
    check(page, "import-fault")
    page.get_by_label("Choose a file").set_input_files(tmp_path / "mended.csv")
    click(page, "Add to the project")

    expect(page.get_by_text("Added 2 items")).to_be_visible()


def test_a_manager_invites_another_who_signs_out_and_in(page, new_page, site):
    click(page, "Managers")
    click(page, "Invite a manager")
    link = page.get_by_role("textbox", name="Link").input_value()
    click(page, "Close")
    check(page, "managers")

    other = new_page(site.url)
    other.goto(link)
    other.get_by_label("Name").fill("colleague")
    other.get_by_label("Password").fill(PASSWORD)
    click(other, "Create account")
    click(other, "Sign out")
    expect(other.get_by_role("heading", name="Sign in")).to_be_visible()
    sign_in(other, f"{site.url}/managers", "colleague", "not the password")
    expect(other.get_by_role("alert")).to_contain_text("wrong")
    check(other, "sign-in")
    sign_in(other, f"{site.url}/managers", "Colleague")

    expect(other.get_by_role("heading", name="Account", exact=True)).to_be_visible()


def test_a_missing_project_gets_a_page_that_says_so(page, site):
    assert page.goto(f"{site.url}/projects/999999").status == 404
    expect(page.get_by_role("main")).to_contain_text("no project 999999")
    check(page, "not-found")
