"""The site behind a proxy that serves it under /labels, and nothing else."""

import pytest
from playwright.sync_api import expect

from tests.support.api import Project, refused
from tests.support.browser import click, sign_in
from tests.support.proxy import under_a_path


@pytest.fixture
def proxied(http, site):
    with under_a_path(http, site.url) as url:
        yield url


def test_a_final_slash_and_every_link_stay_under_the_path(new_page, proxied, http, site, account):
    project, page = Project(http, site), new_page(proxied)
    sign_in(page, f"{proxied}/", account)
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()

    page.goto(f"{proxied}{project.home}/?a=%2F")

    assert page.url == f"{proxied}{project.home}?a=%2F"
    links = page.evaluate("[...document.links].map((link) => link.href)")
    assert f"{proxied}/ready" in links
    assert all(link.startswith(f"{proxied}/") for link in links)


def test_the_api_page_is_drawn_and_calls_the_api_under_the_path(new_page, proxied):
    page = new_page(proxied)
    page.goto(f"{proxied}/docs")
    page.locator('[data-path="/api/v1/me"]').click(timeout=60_000)
    click(page, "Try it out")
    with page.expect_response(f"{proxied}/api/v1/me") as reply:
        click(page, "Execute")
    assert reply.value.status == 401


def test_a_program_is_still_redirected_to_a_route_and_only_to_one(http, site):
    project = Project(http, site)
    reply = project.send("PATCH", f"{project.home}//", json={"name": "New"}, follow_redirects=True)
    assert reply.json()["name"] == "New"
    assert refused(project.get("/nowhere/"), 404, "no route")
    assert refused(project.get("/projects%2F"), 404, "no route")
    assert http.get(f"{site.url}/docs/oauth2-redirect").status_code == 200
