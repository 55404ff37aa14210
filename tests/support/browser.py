"""What the browser tests share."""

import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page, expect

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PASSWORD = "a long enough password"
TABS = ("", "annotators", "items", "review", "agreement", "exports", "payouts", "settings")
TABS += ("forecast", "audit", "certificates", "recruiting", "webhooks", "team", "log")
WIDE, NARROW = {"width": 1200, "height": 800}, {"width": 390, "height": 700}

expect.set_options(timeout=30_000)


def item(page: Page):
    return page.get_by_role("article")


def expect_item(page: Page, text: str) -> None:
    expect(item(page)).to_have_text(text)


def press(page: Page, key: str) -> None:
    """At the desk, which ignores keys while it loads."""
    expect(page.locator("#controls")).to_have_attribute("aria-busy", "false")
    page.keyboard.press(key)


def click(page: Page, name: str) -> None:
    """The one visible button or link of this name."""
    named = page.get_by_role("button", name=name, exact=True)
    target = named.or_(page.get_by_role("link", name=name, exact=True))
    # A page shows before its scripts are listening: this one, and the one that the click opens.
    target.wait_for()
    page.wait_for_load_state()
    target.click()
    page.wait_for_load_state()


def sign_in(page: Page, url: str, name: str, password: str = PASSWORD) -> None:
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    click(page, "Sign in")


def visit(page, project, path=""):
    reply = page.goto(f"{project.url}{project.home}/{path}".removesuffix("/"))
    assert reply.status == 200
    if path == "review":
        expect(page.locator("#controls")).to_have_attribute("aria-busy", "false")


def snap(page: Page, name: str, **options) -> None:
    """With SCREENSHOTS set to a folder, saves the view there."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), **options)


def check(page: Page, name: str) -> None:
    """The page passes axe and does not scroll sideways: wide and light, then narrow and dark.

    With SCREENSHOTS set to a folder, both views are saved there.
    """
    before = page.viewport_size
    for size, scheme in ((WIDE, "light"), (NARROW, "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.evaluate("document.getAnimations().forEach((each) => each.finish())")
        snap(page, f"{name}-{scheme}", full_page=True)
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
        assert found.violations_count == 0, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
    page.set_viewport_size(before)
