"""docs/how-to/tag-tickets.md, followed as it is written."""

import csv
import re
from pathlib import Path
from textwrap import dedent

from playwright.sync_api import expect

from tests.support.browser import click, item, press
from tests.web.test_wizard import open_wizard

GUIDE = (Path(__file__).parents[2] / "docs/how-to/tag-tickets.md").read_text()
TICKETS, LABELS = map(dedent, re.findall(r"```csv\n(.*?) *```", GUIDE, re.DOTALL))
KEYS = {
    "Charged twice": ["1", "2", "Enter", "3"],
    "Locked out": ["3", "Enter", "5"],
    "Thank you": "01",
}


def choose_file(page, path, content):
    path.write_text(content)
    page.get_by_label("Choose a file").set_input_files(path)


def test_tickets_go_from_a_file_to_an_export(manager_page, new_page, embedded_server, tmp_path):
    page = manager_page
    open_wizard(page)
    choose_file(page, tmp_path / "tickets.csv", TICKETS)
    for column in ("subject", "body"):
        with page.expect_response("**/previews"):
            page.get_by_label(f"Use {column} as").select_option("Text, shown apart")
        expect(page.get_by_role("progressbar")).to_be_hidden()
    click(page, "Continue")
    page.get_by_label("Start from").select_option("Tags and a severity for tickets")
    expect(page.get_by_label("Tags", exact=True)).to_have_value("billing\nbug\nlogin")
    expect(page.locator("#sample")).to_contain_text("Charged twice")
    click(page, "Continue")
    page.get_by_label("Budget").fill("5")
    click(page, "Continue")
    page.locator("#people").get_by_label("Name").first.fill("a")
    page.locator("#people [name=price]").first.fill("0.05")
    click(page, "Create the project")

    desk = new_page(embedded_server.url)
    desk.goto(page.locator("#links input").input_value())
    waiting = dict(KEYS)
    while waiting:
        expect(item(desk)).to_contain_text(re.compile("|".join(waiting)))
        subject = next(each for each in waiting if each in item(desk).inner_text())
        for key in waiting.pop(subject):
            press(desk, key)
        with desk.expect_response(
            lambda reply: reply.request.method == "POST" and "answer" in reply.url
        ):
            press(desk, "Enter")

    click(page, "Open the project")
    click(page, "Exports")
    with page.expect_download() as download:
        click(page, "CSV of labels")
    expected = list(csv.DictReader(LABELS.splitlines()))
    rows = csv.DictReader(Path(download.value.path()).read_text().splitlines())
    assert [{column: row[column] for column in expected[0]} for row in rows] == expected
    assert {"topics_confidence", "probability.topics.bug"} <= set(rows.fieldnames)

    click(page, "Items")
    click(page, "Add items")
    choose_file(page, tmp_path / "known.csv", "id,topics,severity\nT-1,billing;bug,4\n")
    page.get_by_role("group", name="the known truth").get_by_label("Yes").check()
    click(page, "Add to the project")
    expect(page.get_by_text("Set the gold of 1 item.")).to_be_visible()
