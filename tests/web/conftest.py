import secrets
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from crowdwise.client import Client
from tests.support.api import Project
from tests.support.browser import NARROW, PASSWORD, WIDE, sign_in
from tests.support.processes import find_program
from tests.support.servers import serve_in_thread


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium-browser") or find_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serve_in_thread(f"sqlite:///{tmp_path_factory.mktemp('web') / 'db'}") as running:
        yield running


@pytest.fixture
def new_page(browser):
    """Another person's browser, for the site at `url`. It says yes to every question.

    The test fails on a script error, a breach of the policy, a 500, or a request to another host.
    """
    faults = []

    def new_page(url, viewport=WIDE, also=()):
        page = contexts.enter_context(browser.new_context(viewport=viewport)).new_page()
        page.on("dialog", lambda question: question.accept())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("response", lambda reply: reply.status == 500 and faults.append(reply))
        ours = (url, f"blob:{url}", *also)
        page.on("request", lambda sent: sent.url.startswith(ours) or faults.append(sent))
        return page

    with ExitStack() as contexts:
        yield new_page
    assert faults == []


@pytest.fixture
def account(site):
    name = f"manager-{secrets.token_hex(3)}"
    with Client(site.url, site.token) as client:
        client.add_manager(name, PASSWORD)
    return name


@pytest.fixture
def page(new_page, site, account):
    """A manager's, signed in."""
    page = new_page(site.url)
    sign_in(page, site.url, account)
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    return page


@pytest.fixture
def manager_page(new_page, embedded_server):
    """As `page`, on a server that runs its jobs."""
    name = f"manager-{secrets.token_hex(3)}"
    with Client(embedded_server.url, embedded_server.token) as client:
        client.add_manager(name, PASSWORD)
    page = new_page(embedded_server.url)
    sign_in(page, embedded_server.url, name)
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    return page


@pytest.fixture
def queued(http, site):
    def queued(*contents, **settings):
        """A project whose items are offered in this order."""
        project = Project(http, site, **{"strategy": "random"} | settings)
        for number, content in enumerate(contents):
            fields = {"text": content} if isinstance(content, str) else content
            project.add({"id": str(number), "priority": len(contents) - number} | fields)
        return project

    return queued


@pytest.fixture
def sit(new_page, site):
    def sit(annotator, viewport=NARROW, path="invite"):
        desk = new_page(site.url, viewport)
        desk.goto(f"{site.url}/{path}#{annotator.token}")
        return desk

    return sit
