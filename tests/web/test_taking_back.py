"""A manager takes back a file, a spammer's answers, old answers and at last the project."""

import re

from playwright.sync_api import expect

from crowdwise.client import Client
from tests.support.api import Project, ok
from tests.support.browser import MARKUP, PASSWORD, check, click, sign_in, visit
from tests.support.files import import_file
from tests.support.servers import serve_in_thread


def test_every_mistake_is_taken_back_on_screen(new_page, http, new_database_url):
    with serve_in_thread(new_database_url()) as server:
        with Client(server.url, server.token) as client:
            client.add_manager("undoer", PASSWORD)
        items = [{"id": str(n), "text": f"Message {n}"} for n in range(3)]
        project = Project(http, server, items=items, name=MARKUP, instructions="Old")
        spammer, honest = project.hire(name="Sam"), project.hire(name="Hana")
        spammer.work("spam")
        honest.label("ham")
        import_file(project, "id,text\nwrong,Nonsense\n", "wrong.csv")
        import_file(project, f"id,gold\n9,{MARKUP}\n", "refused.csv")
        page = new_page(server.url)
        sign_in(page, server.url, "undoer")
        click(page, MARKUP)
        for step in (undo_the_import, sort_and_review, reject, reopen, archive_and_delete):
            step(page, project)


def test_a_project_is_restored_from_its_archive(manager_page, http, embedded_server, tmp_path):
    project = Project(http, embedded_server, items=3, name="Kept in an archive")
    (tmp_path / "kept.zip").write_bytes(project.get("archive").content)

    manager_page.get_by_text("Restore a project from its archive").click()
    manager_page.get_by_label("Archive", exact=True).set_input_files(tmp_path / "kept.zip")
    click(manager_page, "Restore")

    says(manager_page, "The project is restored")
    expect(manager_page.get_by_role("link", name="Kept in an archive")).to_have_count(2)


def says(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def undo_the_import(page, project):
    click(page, "Items")
    click(page, "Undo an import")
    says(page, "The last import added nothing: refused.csv, line 2")
    check(page, "undo-imports")
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        click(page, "Undo wrong.csv")
    other_tab = page.context.new_page()
    visit(other_tab, project, "items")
    says(other_tab, "“wrong.csv” is being removed: 0% done.")
    other_tab.close()
    project.run_jobs()
    says(page, "What the file added is removed.")
    expect(page.get_by_role("row", name="wrong.csv")).to_contain_text("Undone")


def sort_and_review(page, project):
    [disputed] = [item["id"] for item in project.listed("items") if item["disputed"]]
    visit(page, project, "items")
    page.get_by_label("Order").select_option(label="Least sure first")
    with page.expect_navigation():
        click(page, "Search")
    expect(page.get_by_role("heading", name="3 items")).to_be_visible()
    expect(page.get_by_role("row").nth(1)).to_contain_text(f"Message {disputed}")
    visit(page, project, "review")
    click(page, "Open the item")
    expect(page).to_have_url(re.compile(f"item\\?id={disputed}$"))


def reject(page, project):
    click(page, "Reject unpaid Sam")
    expect(page.get_by_role("row", name="Sam")).to_contain_text("1.00 taken back")
    check(page, "undo-item")
    click(page, "Count again Sam")
    expect(page.get_by_role("row", name="Sam")).not_to_contain_text("Rejected")
    click(page, "Sam")
    click(page, "Reject unpaid")
    says(page, "Answers rejected: 3. Taken back: 3.00. Already in a payout: 0.00.")
    check(page, "undo-annotator")
    click(page, "Count their answers again")
    says(page, "Answers that count again: 3. Paid again: 3.00.")


def reopen(page, project):
    ok(project.patch(instructions="New"))
    visit(page, project, "settings")
    click(page, "items answered under earlier instructions")
    page.get_by_text("Change all 3 items in this list").click()
    check(page, "undo-items")
    with page.expect_event("dialog") as question:
        click(page, "Do it")
    assert question.value.message.startswith("Reopen, but keep")
    says(page, "Items changed: 3 of 3.")
    assert project.export("answers") == []
    visit(page, project, "items")
    page.get_by_text("Change all 3 items in this list").click()
    page.get_by_label("What to do").select_option("tag")
    click(page, "Do it")
    expect(page.get_by_role("alert")).to_have_text("This action needs a tag.")


def archive_and_delete(page, project):
    visit(page, project, "settings")
    says(page, "Annotators are still owed 4.00")
    click(page, "Archive")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Archived")
    check(page, "undo-settings")
    page.goto(project.url)
    page.get_by_text("1 archived project").click()
    click(page, MARKUP)
    click(page, "Settings")
    click(page, "Delete the project")
    says(page, "The project is deleted.")
    assert project.get().status_code == 404
