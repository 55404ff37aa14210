"""What a page says has happened, when it is out of date or a reply is lost."""

from playwright.sync_api import expect

from tests.support.api import Caller, Project, ok
from tests.support.browser import check, click, expect_item, press, visit

ITEMS = [{"id": str(n), "text": f"Mail {n}"} for n in range(4)]


def save(page, button):
    with page.expect_response(lambda reply: reply.request.method == "PATCH") as reply:
        click(page, button)
    assert reply.value.ok, reply.value.text()
    expect(page.locator("form[aria-busy]")).to_have_count(0)


def test_a_reference_used_again_is_not_called_a_new_payout(page, http, site):
    project = Project(http, site, ITEMS)
    annotator = project.hire()
    for _ in range(2):
        annotator.label()
        visit(page, project, "payouts")
        page.get_by_label("Reference").fill("December")
        click(page, "Record payout")
        expect(page.get_by_role("heading", name="December")).to_be_visible()

    expect(page.get_by_role("alert")).to_contain_text("“December” below was there already")
    expect(page.get_by_text("The payout is recorded")).to_have_count(0)
    check(page, "payout-repeated")
    click(page, "Record payout")
    expect(page.get_by_text("The payout is recorded")).to_be_visible()
    assert [batch["total"] for batch in project.listed("payouts")] == ["1.00", "1.00"]


def test_a_payout_is_no_more_than_was_confirmed(page, http, site):
    project = Project(http, site, ITEMS)
    early, late = project.hire("0.12"), project.hire("0.10")
    early.label()
    visit(page, project, "payouts")
    early.label()
    late.label()

    click(page, "Record payout")

    expect(page.get_by_text("The payout is recorded")).to_be_visible()
    assert [batch["total"] for batch in project.listed("payouts")] == ["0.12"]
    expect(page.get_by_role("heading", name="Owed: 0.22")).to_be_visible()


def test_an_older_tab_saves_only_what_was_edited_in_it(page, http, site):
    project = Project(http, site, class_descriptions={"spam": "Junk", "ham": "Wanted"})
    visit(page, project, "settings")
    ok(project.patch(budget="5", routing="best"))
    page.get_by_label("Project name").fill("Renamed")
    save(page, "Save name and money")
    assert project.state("name", "budget") == ("Renamed", "5.00")

    ok(project.post("classes", name="eggs"), 201)
    ok(project.patch(instructions="New", class_descriptions={"spam": "Junk", "eggs": "Fresh"}))
    page.get_by_label("spam", exact=True).fill("Adverts")
    save(page, "Save what annotators read")
    described = {"spam": "Adverts", "eggs": "Fresh"}
    assert project.state("instructions", "class_descriptions") == ("New", described)

    ok(project.patch(lease_seconds=7))
    page.get_by_label("Who gets an item").select_option("open")
    save(page, "Save routing and learning")
    assert project.state("routing", "lease_seconds") == ("open", 7)


def test_an_older_tab_keeps_an_annotators_price_and_a_links_places(page, http, site):
    project = Project(http, site)
    annotator = project.hire("1")
    visit(page, project, annotator.path)
    ok(project.patch(annotator.path, price="0.5"))
    page.get_by_label("May also review").check()
    save(page, "Save")
    saved = ok(project.get(annotator.path))
    assert (saved["price"], saved["reviewer"]) == ("0.50", True)

    link = ok(project.post("join-links", name="Crowd", price="1", places=2, max_tasks=5), 201)
    visit(page, project, "recruiting")
    ok(project.patch(f"join-links/{link['id']}", places=9))
    save(page, "Set places of Crowd")
    expect(page.get_by_text("0 of 9 places")).to_be_visible()
    page.get_by_label("Places of Crowd").fill("30")
    save(page, "Set places of Crowd")
    expect(page.get_by_text("0 of 30 places")).to_be_visible()


def test_undo_in_review_takes_back_the_latest_step_of_any_kind(page, http, site):
    project = Project(http, site, ITEMS[:3])
    annotator = project.hire()
    for _ in range(3):
        ok(annotator.post(f"/tasks/{annotator.take()['id']}/flag", comment="Odd"))
    visit(page, project, "review")
    press(page, "1")
    expect_item(page, "Mail 1")
    click(page, "Withdraw item")
    expect_item(page, "Mail 2")
    press(page, "l")
    expect(page.get_by_text("You left 1 item for later")).to_be_visible()

    for text in ("Mail 2", "Mail 1", "Mail 0"):
        press(page, "u")
        expect(page.get_by_role("article").filter(has_text=text)).to_be_visible()

    expect(page.get_by_text("You decided “spam”")).to_be_visible()
    assert project.state("item_count") == (3,)


def lose_reply(route):
    route.fetch()
    route.abort()


def test_a_form_sent_again_after_a_lost_reply_makes_one_token_that_works(page, http, site):
    page.goto(f"{site.url}/managers")
    form = page.locator("[data-call='POST tokens']")
    page.route("**/api/v1/tokens", lose_reply, times=1)
    form.get_by_role("textbox").fill("Made once")
    form.get_by_role("button").click()
    expect(form.get_by_role("alert")).to_contain_text("cannot be reached")

    form.get_by_role("button").click()

    secret = page.get_by_role("textbox", name="Secret").input_value()
    names = [each["name"] for each in Caller(http, site.url, secret).listed("/tokens")]
    assert names.count("Made once") == 1


def test_lost_replies_in_the_wizard_make_nothing_twice(page, new_page, http, site):
    page.goto(f"{site.url}/new")
    page.locator("#no-file").click()
    page.locator("#name").fill("Made once")
    page.locator("#classes").fill("spam\nham")
    click(page, "Continue")
    page.locator("#budget").fill("10")
    click(page, "Continue")
    page.locator("#people [name=name]").first.fill("Ada")
    page.locator("#people [name=price]").first.fill("1")
    for path in ("projects", "projects/*/annotators"):
        page.route(f"**/api/v1/{path}", lose_reply, times=1)
        with page.expect_event("requestfailed"):
            click(page, "Create the project")
        expect(page.locator("#team .fault")).to_contain_text("cannot be reached")
    click(page, "Create the project")

    link = page.locator("#links input").input_value()
    names = [each["name"] for each in Project(http, site).listed("/projects")]
    assert names.count("Made once") == 1
    desk = new_page(site.url)
    desk.goto(link)
    expect(desk.get_by_role("banner")).to_contain_text("Ada")


def test_a_refusal_names_a_field_by_its_label_and_in_plain_words(page, http, site):
    project = Project(http, site)
    visit(page, project, "webhooks")
    page.get_by_label("Address").fill(f"{site.url}/unused")
    page.get_by_label("Thresholds").fill("half, 200")
    click(page, "Add the webhook")
    assert page.locator(".fault").text_content() == (
        "“Thresholds (% of the budget)”, entry 1: write a whole number; "
        "“Thresholds (% of the budget)”, entry 2: the most allowed is 100."
    )

    visit(page, project, "settings")
    page.get_by_label("Fewest answers from people").fill("11")
    click(page, "Save routing and learning")
    said = "“Fewest answers from people” (11) is more than “Most answers for an item” (10)."
    assert page.locator(".fault").text_content() == said


def test_a_webhooks_message_says_where_it_went(page, http, site, new_endpoint):
    project, urls = Project(http, site), [new_endpoint().url for _ in range(3)]
    for url in urls:
        webhook = ok(project.post("webhooks", url=url), 201)
        ping = ok(project.post(f"webhooks/{webhook['id']}/ping"), 202)
        if url == urls[1]:
            ok(project.send("DELETE", f"webhooks/{webhook['id']}"))

    visit(page, project, "webhooks")

    rows = page.locator("#deliveries li")
    expect(rows).to_contain_text([urls[2], "a removed webhook", urls[0]])
    assert ping["message"]["data"]["webhook_id"] == webhook["id"]


def test_the_label_studio_config_is_saved_and_the_page_stays(page, http, site):
    project = Project(http, site, ITEMS)
    visit(page, project, "exports")
    with page.expect_download() as download:
        click(page, "Config of Label Studio")
    assert download.value.suggested_filename.endswith(".xml")
    assert page.url.endswith("/exports")


def test_imported_answers_are_counted_for_their_annotator(page, http, site):
    project = Project(http, site, ITEMS)
    ok(project.bring(*((str(n), "Ada", "spam") for n in range(3))), 201)
    visit(page, project, "annotators")
    assert page.locator("[data-label=Answers]").text_content() == "3"
    click(page, "Ada")
    expect(page.get_by_text("3 imported")).to_be_visible()


def test_pages_of_very_many_classes_say_what_they_leave_out(page, http, site):
    classes = [f"class {n}" for n in range(120)]
    project = Project(http, site, [{"id": each, "gold": each} for each in classes], classes=classes)
    ok(project.bring(*((each, "Ada", each) for each in classes)), 201)
    visit(page, project, "annotators")
    click(page, "Ada")
    expect(page.get_by_text("span 120 classes")).to_be_visible()
    expect(page.locator(".matrix")).to_have_count(0)
    click(page, "Overview")
    expect(page.get_by_text("The commonest 100 of 120.")).to_be_visible()


def test_a_sole_manager_is_told_how_to_reset_their_password(new_page, site, account):
    page = new_page(site.url)
    page.goto(site.url)
    assert "crowdwise invite-manager --reset" in page.get_by_text("Lost your").text_content()
    check(page, "sign-in")
