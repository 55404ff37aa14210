"""Two teams on one server."""

from playwright.sync_api import expect

from crowdwise.client import Client
from tests.support.api import Caller, ok
from tests.support.browser import MARKUP, PASSWORD, check, click, press, sign_in
from tests.support.servers import serve_in_thread


def invited(new_page, admin, url, role, name):
    admin.goto(f"{url}/managers")
    admin.locator("#invited-role").select_option(role)
    click(admin, "Invite a manager")
    link = admin.locator("#secret input").input_value()
    page = new_page(url)
    page.goto(link)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    return page


def token_of(page, http, url):
    click(page, "Account")
    page.get_by_label("What it is for").fill("nightly")
    click(page, "Make a token")
    return Caller(http, url, page.locator("#secret input").input_value())


def test_two_teams_work_and_see_nothing_of_each_other(new_page, http, new_database_url):
    with serve_in_thread(new_database_url()) as server:
        url = server.url
        with Client(url, server.token) as client:
            client.add_manager("admin", PASSWORD)
        admin = new_page(url)
        sign_in(admin, url, "admin")
        expect(admin.get_by_role("heading", name="Projects")).to_be_visible()
        leads, homes = {}, {}
        for team in ("red", "blue"):
            page = leads[team] = invited(new_page, admin, url, "manager", f"{team}-lead")
            program = token_of(page, http, url)
            settings = {"name": f"{team} project", "classes": ["a", "b"], "budget": "5"}
            program.home = f"/projects/{ok(program.post('/projects', **settings), 201)['id']}"
            ok(program.post("items", items=[{"id": "1", "text": f"{team} secret"}]), 201)
            desk = new_page(url)
            desk.goto(ok(program.post("annotators", name=MARKUP, price="1"), 201)["invite_url"])
            expect(desk.get_by_role("article")).to_have_text(f"{team} secret")
            with desk.expect_response("**/answer"):
                press(desk, "1")
            homes[team] = url + program.home

        red, blue = leads.values()
        for page, theirs in ((red, "blue"), (blue, "red")):
            for path in ("/", "/managers"):
                page.goto(url + path)
                expect(page.locator("body")).not_to_contain_text(theirs)
            assert page.goto(f"{homes[theirs]}/items").status == 404
            assert page.goto(f"{url}/log").status == 403
        check(red, "refused")

        viewer = invited(new_page, admin, url, "viewer", "reader")
        expect(viewer.get_by_text("You are in no project yet")).to_be_visible()
        red.goto(f"{homes['red']}/team")
        red.get_by_label("Name of their account").fill("Reader")
        red.get_by_label("Role").select_option("viewer")
        click(red, "Add member")
        expect(red.get_by_role("status")).to_have_text("reader is a viewer of this project.")
        check(red, "team")
        for path in (
            "",
            "/annotators",
            "/item?id=1",
            "/audit",
            "/certificates",
            "/payouts",
            "/team",
        ):
            viewer.goto(homes["red"] + path)
            expect(viewer.locator("main [data-call]:visible")).to_have_count(0)
            expect(viewer.get_by_role("link", name="Settings")).to_have_count(0)
        check(viewer, "viewer")

        red.goto(f"{homes['red']}/item?id=1")
        click(red, "Erase")
        expect(red.get_by_role("status")).to_have_text("The item's content is erased.")
        expect(red.locator("main")).not_to_contain_text("red secret")
        click(red, "Team")
        click(red, "Who did what")
        expect(red.locator("#log li").first).to_contain_text("Items erased by red-lead")
        expect(red.locator("#log")).to_contain_text(MARKUP)
        check(red, "log")
        admin.goto(f"{url}/managers")
        check(admin, "accounts")
