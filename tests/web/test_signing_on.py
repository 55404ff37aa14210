"""Single sign-on and personal links, in a browser."""

import json
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.api import Caller, Project, ok
from tests.support.browser import MARKUP, check, click, expect_item, press, sign_in, visit
from tests.support.identity_provider import someone
from tests.support.processes import free_port
from tests.support.proxy import under_a_path
from tests.support.servers import serve_in_thread
from tests.support.visitors import Visitor


@pytest.fixture
def company(http, identity_provider, tmp_path):
    """A server with single sign-on, and its address under a proxy's path."""

    @contextmanager
    def company(**more):
        port = free_port()
        settings = identity_provider.settings(public_url=f"http://127.0.0.1:{port}/labels", **more)
        with (
            serve_in_thread(f"sqlite:///{tmp_path}/db", **settings) as server,
            under_a_path(http, server.url, port) as url,
        ):
            yield server, url

    return company


@pytest.fixture
def arrive(new_page, identity_provider):
    def arrive(url, path=""):
        page = new_page(url, also=[identity_provider.issuer])
        page.goto(f"{url}/{path}")
        return page

    return arrive


def sign_on(page, who, button="Continue with single sign-on"):
    click(page, button)
    page.get_by_label("Account", exact=True).fill(json.dumps(who))
    page.get_by_role("button", name="Go on").click()


def heading(page, name):
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def test_a_company_without_passwords_goes_from_its_first_admin_to_an_answer(company, arrive, http):
    with company(passwords="off") as (server, url):
        project = Project(http, server, items=[{"id": "a", "text": "Win a prize"}])
        operator, colleague = someone(), someone()
        admin = arrive(url, "join")
        expect(admin.get_by_label("Password")).to_have_count(0)
        check(admin, "join-by-sign-on")
        admin.get_by_label("Manager token").fill(server.token)
        sign_on(admin, operator)
        heading(admin, "Projects")

        admin = arrive(url, f"projects/{project.id}/annotators")
        expect(admin.get_by_label("Password")).to_have_count(0)
        sign_on(admin, operator)
        form = admin.locator("#colleague")
        form.get_by_label("Address").fill(colleague["email"])
        form.get_by_label("Called here").fill("annotator-1")
        form.get_by_label("Price of an answer").fill("0.25")
        check(admin, "add-by-address")
        click(admin, "Add")
        expect(admin.locator("#toast")).to_contain_text("no link to send")

        page = arrive(url)
        sign_on(page, colleague)
        heading(page, "Your work")
        click(page, "Open Mail")
        expect_item(page, "Win a prize")
        press(page, "1")
        expect(page.locator("#tally")).to_contain_text("1 answer")
        click(page, "Your projects")
        expect(page.get_by_role("row", name="Mail")).to_contain_text("0.25")
        click(page, "Sign out")
        expect(page.get_by_role("button", name="Continue with single sign-on")).to_be_visible()

        outsider = arrive(url)
        sign_on(outsider, someone(email="a@<b>example.net"))
        expect(outsider.get_by_role("alert")).to_contain_text("'<b>example.net' may not sign in")
        check(outsider, "sign-on-refused")


def test_an_account_with_a_password_moves_to_single_sign_on(company, arrive, http):
    with company() as (server, url):
        visitor = Visitor(server.url).join(Caller(http, server.url, server.token), "veteran")
        visitor.http.close()
        page = arrive(url)
        check(page, "sign-in-both-ways")
        sign_in(page, f"{url}/managers", "veteran")
        sign_on(page, someone(), "Use single sign-on")
        expect(page.get_by_text("You sign in through your organisation")).to_be_visible()
        expect(page.get_by_label("Present password")).to_have_count(0)


def test_one_personal_link_opens_a_project_that_is_added_later(page, new_page, http, site):
    first = Project(http, site, name="First")
    second = Project(http, site, name=MARKUP, items=[{"id": "a", "text": "Hello"}])
    annotator = first.hire(name=MARKUP)
    visit(page, first, annotator.path)
    click(page, "Make a personal link")
    link = page.locator("#secret input").input_value()
    person = new_page(site.url)
    person.goto(link)
    expect(person.get_by_role("row", name="First")).to_be_visible()
    assert person.url == f"{site.url}/work"

    visit(page, second, "annotators")
    page.get_by_label("Someone from your other projects").select_option(str(annotator.id))
    page.locator("#known").get_by_label("Price of an answer").fill("0.10")
    check(page, "add-known")
    click(page, "Add")
    expect(page.locator("#toast")).to_contain_text("no link to send")
    [added] = second.listed("annotators")
    visit(page, second, f"annotators/{added['id']}")
    check(page, "annotator-sign-in")

    person.reload()
    check(person, "own-work")
    click(person, f"Open {MARKUP}")
    expect_item(person, "Hello")
    ok(second.send("DELETE", f"annotators/{added['id']}/sign-in"))
    press(person, "1")
    expect(person.get_by_text("This desk has closed")).to_be_visible()
