"""The pages as the server sends them, which needs no browser."""

import re

import httpx2
import pytest
from markupsafe import escape

from tests.support import audits, certificates
from tests.support.api import Project, connect, ok
from tests.support.browser import MARKUP, PASSWORD, TABS
from tests.support.questions import EVERY_KIND, TEAM, TOPICS, USUAL, WHY, compared


@pytest.fixture
def signed_in(site, account):
    with connect() as visitor:
        visitor.base_url = site.url
        credentials = {"name": account, "password": PASSWORD}
        visitor.post("/api/v1/session", json=credentials).raise_for_status()
        yield visitor


def test_a_manager_gets_every_page_of_a_project_with_users_text_escaped(signed_in, http, site):
    project = Project(http, site, items=[{"id": "0", "text": MARKUP}], name=MARKUP)
    annotator = project.hire(name=MARKUP)
    annotator.label()
    project.retrain()
    pages = [*TABS, "import", "item?id=0", annotator.path]

    for path in ["/", *(f"{project.home}/{page}".removesuffix("/") for page in pages)]:
        reply = signed_in.get(path)
        assert reply.status_code == 200, path
        assert escape(MARKUP) in reply.text, path
        assert MARKUP not in reply.text, path


MARKED = {"name": MARKUP, "kind": "tags", "classes": [MARKUP, "other"]}


@pytest.mark.parametrize(
    ("asked", "answers"),
    [
        (EVERY_KIND, [USUAL | {"why": MARKUP}, USUAL | {"topics": [], "better": "a"}]),
        ([MARKED], [{MARKUP: [MARKUP]}, {MARKUP: []}]),
        ([WHY, TEAM | {"required": False}, TOPICS | {"required": False}], [{"why": "x"}] * 2),
        ([WHY], [{"why": MARKUP}] * 2),
    ],
    ids=["every kind", "tags alone", "unanswered", "text alone"],
)
def test_every_page_puts_any_questions_values_in_words(signed_in, http, site, asked, answers):
    project = Project(http, site, [compared(n) for n in range(3)], questions=asked)
    annotator = project.hire()
    annotator.label(answers[0])
    ok(project.bring(*((n, who, answers[at]) for n in "01" for at, who in enumerate("ab"))), 201)
    project.retrain()
    last = [each for each in asked if each != WHY][-1:]
    pages = [*TABS, "item?id=0", "item?id=2", annotator.path]
    for question in last:
        verdict = "a" if question["kind"] == "pair" else question["classes"]
        audit = audits.draw(project, question=question["name"])
        audits.judge(project, audit, lambda _, verdict=verdict: verdict)
        pages.append(certificates.start(project, 0.5, question=question["name"]))
        ok(project.post(f"{pages[-1]}/close"))

    for page in pages:
        address = httpx2.URL(f"{project.home}/{page}".removesuffix("/"))
        about = {"question": last[0]["name"]} if last else {}
        reply = signed_in.get(address.copy_merge_params(about))
        assert reply.status_code == 200, page
        assert MARKUP not in reply.text, page
        words = re.sub("<[^>]*>|None yet", "", reply.text.replace("<b>None</b>", ""))
        assert not re.search(r"None\b(?! of)|\[(&#39;|\])", words), page
