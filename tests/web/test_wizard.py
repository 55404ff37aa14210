"""Choosing a file and classes for a new project, and naming classes later."""

import pytest
from playwright.sync_api import expect

from crowdwise.client import Client
from tests.support.api import Project
from tests.support.browser import MARKUP, PASSWORD, check, click, visit
from tests.support.files import picture, zipped

TICKETS = f"""Ticket ID,Internal notes,Message,Plan,Correct answer
T-1,Called twice and was rather upset about the wait,My card is lost {MARKUP},Basic,cards
T-2,Gave the usual reply and closed it the same day,Where is my refund?,Plus,refunds
"""


def open_wizard(page):
    click(page, "New project")
    # Its script marks the step, once it is listening.
    expect(page.locator("#steps [aria-current]")).to_be_visible()


@pytest.fixture
def choose(manager_page, tmp_path):
    open_wizard(manager_page)

    def choose(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        manager_page.get_by_label("Choose a file").set_input_files(tmp_path / name)
        expect(manager_page.locator("#preview")).to_be_visible()

    return choose


def test_a_file_chosen_before_the_script_arrives_is_previewed(manager_page, tmp_path):
    page, held = manager_page, []
    (tmp_path / "mail.csv").write_text("id,text\n1,Hello\n")
    page.route("**/preview.js", lambda route: held.append(route))

    with page.expect_request("**/preview.js"):
        page.get_by_role("link", name="New project").click()
    page.get_by_label("Choose a file").set_input_files(tmp_path / "mail.csv")
    held[0].continue_()

    expect(page.get_by_text("Found 1 item.")).to_be_visible()


def test_no_button_is_offered_where_it_will_not_stay(manager_page, tmp_path):
    page, held = manager_page, []
    open_wizard(page)
    onward = page.locator("#data button.primary")
    (tmp_path / "mail.csv").write_text("id,text,plan\n1,Hello,Basic\n")
    page.route("**/previews", lambda route: held.append(route))

    with page.expect_request("**/previews"):
        page.get_by_label("Choose a file").set_input_files(tmp_path / "mail.csv")
    expect(onward).to_be_hidden()
    held[0].continue_()
    expect(onward).to_be_visible()
    place = onward.evaluate("(button) => button.offsetTop")
    page.get_by_label("Use plan as").select_option("ignore")

    expect(page.get_by_role("progressbar")).to_be_visible()
    assert onward.evaluate("(button) => button.offsetTop") == place
    check(page, "wizard-reading")


def test_guesses_are_told_and_a_task_is_shown_without_its_answer(manager_page, choose):
    page = manager_page
    choose("tickets.csv", TICKETS)
    guesses = page.get_by_text("We guessed")
    expect(guesses).to_contain_text("“Ticket ID” is each item's id and “Message” is the text")

    page.get_by_text("How the file is read").click()
    page.get_by_label("Other columns").select_option("feature")
    expect(guesses).to_contain_text("“Correct answer” would give the class away")
    page.get_by_label("Use Internal notes as").select_option("extra")
    check(page, "wizard-guesses")
    click(page, "Continue")
    page.get_by_label("Classes").fill("cards\nrefunds")
    page.get_by_label("Instructions").fill("Which team should answer?")

    task = page.get_by_role("group", name="The file's first item")
    shown = f"Which team should answer? My card is lost {MARKUP} Plan Basic 1 cards 2 refunds"
    expect(task).to_have_text(shown, use_inner_text=True)
    check(page, "wizard-sample")

    click(page, "Back")
    page.get_by_label("Use Correct answer as").select_option("feature")
    click(page, "Continue")
    expect(page.get_by_text("Annotators will see classes in “Correct answer”")).to_be_visible()


def test_choosing_another_text_takes_the_place_of_the_guess(manager_page, choose):
    choose("tickets.csv", TICKETS)
    manager_page.get_by_label("Use Internal notes as").select_option("text")
    expect(manager_page.get_by_label("Use Message as")).to_have_value("extra")
    expect(manager_page.get_by_text("We guessed")).not_to_contain_text("Message")


def test_another_file_after_back_brings_its_own_name_classes_and_picture(manager_page, choose):
    page = manager_page
    choose("mail.csv", "id,text,gold\n1,You won,spam\n2,Lunch?,ham\n")
    page.get_by_text("How the file is read").click()
    page.get_by_label("Header row").fill("1")
    page.keyboard.press("Enter")
    page.get_by_label("Classes").fill("ham\nspam\nunclear")
    click(page, "Back")

    choose("pets.zip", zipped({"a.png": picture(), "pets.csv": "id,gold\na,cat\n"}))
    expect(page.get_by_label("Header row")).to_have_value("")
    expect(page.locator("#preview")).not_to_contain_text("no content")
    click(page, "Continue")

    expect(page.get_by_label("Project name")).to_have_value("pets")
    expect(page.get_by_label("Classes")).to_have_value("unclear\ncat")
    expect(page.get_by_alt_text("The picture to label")).to_be_visible()

    page.get_by_label("Project name").fill("Mine")
    click(page, "Back")
    click(page, "Add items later")
    expect(page.get_by_label("Project name")).to_have_value("Mine")
    expect(page.get_by_label("Classes")).to_have_value("unclear")
    expect(page.get_by_text("What an annotator will see")).to_be_hidden()


def test_a_file_that_is_swapped_after_a_failed_try_leaves_nothing_behind(manager_page, choose):
    page = manager_page

    def create_from(name, content):
        choose(name, content)
        click(page, "Continue")
        expect(page.get_by_label("Project name")).to_be_visible()
        click(page, "Continue")
        page.get_by_label("Budget").fill("1")
        click(page, "Continue")
        page.get_by_role("textbox", name="Name").first.fill("Ann")
        page.get_by_label("Price of an answer").first.fill("0.10")
        click(page, "Create the project")

    page.route("**/annotators", lambda route: route.abort(), times=1)
    create_from("mail.csv", "id,text,gold\n1,You won,spam\n2,Lunch?,ham\n")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.evaluate("history.go(-3)")
    expect(page.get_by_label("Choose a file")).to_be_visible()
    create_from("pets.csv", "id,text,gold\n1,Purrs,cat\n3,Barks,dog\n")

    click(page, "Open the project")
    click(page, "Items")
    expect(page.get_by_role("table")).to_contain_text("Purrs")
    expect(page.get_by_role("table")).not_to_contain_text("Lunch?")


def finish(page, goal=None):
    """From the step after the task's. Returns the project's id."""
    page.get_by_label("Budget").fill("1")
    if goal:
        page.get_by_label("Goal").select_option(label=goal)
    click(page, "Continue")
    click(page, "Create the project")
    link = page.get_by_role("link", name="Open the project")
    return int(link.get_attribute("href").rpartition("/")[2])


def card(page, number):
    return page.get_by_role("group", name=f"Question {number}", exact=True).first


def test_a_template_is_edited_and_tried_before_the_project_is_made(page, site):
    open_wizard(page)
    click(page, "Add items later")
    page.get_by_label("Project name").fill("Tickets")
    page.get_by_label("Classes").fill("spam\nham")
    check(page, "wizard-one-class")
    for title in ("Tags and a severity for tickets", "One class for each item"):
        page.get_by_label("Start from").select_option(title)
    expect(page.get_by_label("Classes")).to_have_value("spam\nham")
    page.get_by_label("Start from").select_option("Tags and a severity for tickets")
    card(page, 1).get_by_label("Tags", exact=True).fill(f"bug\n{MARKUP}")
    click(page, "Add a question")
    card(page, 3).get_by_label("Name in exports").fill("topics")
    card(page, 3).get_by_label("Kind").select_option("Free text")
    card(page, 3).get_by_label("May be left unanswered").check()

    click(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("Question 3, “topics”: another question has")
    expect(card(page, 3).get_by_label("Name in exports")).to_be_focused()
    page.keyboard.type("-note")
    card(page, 2).get_by_role("button", name="Move up").click()
    page.locator("#sample").get_by_role("textbox").fill("Trying it")
    click(page, MARKUP)
    expect(page.locator("#sample").get_by_role("textbox")).to_have_value("Trying it")
    check(page, "wizard-questions")
    click(page, "Continue")
    expect(page.get_by_role("option", name="Rank the systems")).to_have_count(0)

    with Client(site.url, site.token) as client:
        made = client.get_project(finish(page)).questions
    assert [(each.name, each.kind, each.classes, each.required) for each in made] == [
        ("severity", "rating", list("12345"), True),
        ("topics", "tags", ["bug", MARKUP], True),
        ("topics-note", "text", [], False),
    ]


def test_a_files_questions_are_taken_and_may_be_renamed(manager_page, choose, embedded_server):
    page = manager_page
    rows = ["item,annotator,topics,severity", "1,ann,bug;login,4", "1,bob,bug,2", "2,ann,login,1"]
    choose("answers.csv", "\n".join(rows))
    click(page, "Continue")
    expect(card(page, 1).get_by_label("Tags", exact=True)).to_have_value("bug\nlogin")
    card(page, 2).get_by_label("Name in exports").fill("urgency")
    click(page, "Continue")

    with Client(embedded_server.url, embedded_server.token) as client:
        answers = client.get_item(finish(page), "2").answers
    assert [each.values for each in answers] == [{"topics": ["login"], "urgency": "1"}]


def test_two_models_are_compared_for_a_ranking(manager_page, choose, embedded_server):
    page = manager_page
    choose("mail.csv", "id,text\n1,Hello\n")
    click(page, "Continue")
    page.get_by_label("Start from").select_option("Compare two models")
    click(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("the file has no two texts to compare")
    click(page, "Back")

    choose("pairs.csv", "id,prompt,model_a,answer_a,model_b,answer_b\n1,Hi?,m1,Hello,m2,Go away\n")
    click(page, "Continue")
    expect(page.locator("#sample").get_by_role("button", name="A is better")).to_be_visible()
    expect(page.locator("#sample")).to_contain_text("Go away")
    expect(page.locator("#sample")).not_to_contain_text("m2")
    check(page, "wizard-pair")
    click(page, "Continue")

    with Client(embedded_server.url, embedded_server.token) as client:
        made = client.get_project(finish(page, "Rank the systems"))
    assert (made.goal, [each.kind for each in made.questions]) == ("ranking", ["pair"])


@pytest.mark.parametrize("arrives", [True, False])
def test_a_form_that_is_submitted_before_its_script_waits(new_page, site, account, arrives):
    page, held = new_page(site.url), []
    page.route("**/entry.js", lambda route: held.append(route))
    with page.expect_request("**/entry.js"):
        page.goto(f"{site.url}/sign-in", wait_until="commit")
    page.get_by_label("Name").fill(account)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    held[0].continue_() if arrives else held[0].abort()

    outcome = "New project" if arrives else "a part of this page did not load"
    expect(page.get_by_text(outcome).first).to_be_visible()


def test_the_wizard_refuses_a_class_that_is_spelled_twice(page):
    open_wizard(page)
    click(page, "Add items later")
    page.get_by_label("Project name").fill("Trips")
    for twin in ("Travel", "travel.", "ｔｒａｖｅｌ"):
        page.get_by_label("Classes").fill(f"travel\nwork\n{twin}")
        click(page, "Continue")
        expect(page.get_by_role("alert")).to_contain_text(f"the second time as “{twin}”")


def test_settings_refuse_a_near_twin_and_trim_a_new_class(page, http, site):
    project = Project(http, site, classes=["travel", 'say "work"'])
    visit(page, project, "settings")

    def complaint(label, typed):
        page.get_by_label(label).fill(typed)
        return page.get_by_label(label).evaluate("(field) => field.validationMessage")

    assert "“travel”" in complaint("New class", "Travel")
    assert "“travel”" in complaint("New class", "travel ")
    assert "work" in complaint("Its new name", 'Say  "work"')
    assert not complaint("Its new name", "Travel")
    page.get_by_label("New class").fill(" food ")
    click(page, "Add")
    expect(page.get_by_text("The class is added")).to_be_visible()
    assert project.state("classes")[0][-1] == "food"


@pytest.mark.parametrize("dots", [".", ".."])
def test_an_id_or_a_class_of_dots_can_be_changed(page, http, site, dots):
    project = Project(http, site, [{"id": dots, "gold": "a"}], classes=["a", "b", dots])

    visit(page, project, f"item?id={dots}")
    click(page, "Clear the gold")
    expect(page.get_by_role("button", name="Clear the gold")).to_have_count(0)
    visit(page, project, "settings")
    page.get_by_label("Unused class to remove").select_option(dots)
    click(page, "Remove")
    expect(page.get_by_text("The class is removed")).to_be_visible()

    with Client(site.url, site.token) as client:
        assert client.get_item(project.id, dots).gold is None
        assert client.get_project(project.id).classes == ["a", "b"]
