import hashlib
import re

import pytest
from sqlalchemy import select

from crowdwise.db.tables import Base
from tests.support.api import Caller, ok, refused

FOR_ANNOTATORS = {
    "get_picture",
    "render_texts",
    "next_task",
    "answer_task",
    "skip_task",
    "flag_task",
    "get_me",
    "correct_answer",
    "next_audit_item",
    "answer_audit",
    "next_certificate_item",
    "answer_certificate",
}
WITHOUT_TOKEN = {
    "sign_in",
    "sign_out",
    "accept_invitation",
    "change_password",
    "read_offer",
    "enrol",
    *("begin_single_sign_on", "finish_single_sign_on"),
    *("open_personal_link", "get_personal_session", "end_personal_session", "open_desk"),
}


@pytest.fixture
def routes(http, server):
    """Every route of the API, so that a new one is checked without being listed here."""
    paths = ok(http.get(f"{server.url}/openapi.json"))["paths"]
    return [
        (operation["operationId"], method, path.removeprefix("/api/v1"))
        for path, operations in paths.items()
        for method, operation in operations.items()
        if path.startswith("/api/v1") and operation["operationId"] not in WITHOUT_TOKEN
    ]


def statuses(caller, routes, project_id, body="{}"):
    def fill(path):
        return re.sub(r"{\w+}", "1", path.replace("{project_id}", str(project_id)))

    return {caller.send(method, fill(path), content=body).status_code for _, method, path in routes}


def test_every_route_needs_a_token_before_its_body_is_looked_at(project, routes):
    stranger = Caller(project.http, project.url, "guess")
    assert statuses(stranger, routes, project.id, body="not JSON") == {401}


@pytest.mark.parametrize("header", [None, "Bearer", "Basic YTpi", b"Bearer \xff"])
def test_a_missing_or_malformed_token_is_challenged(http, server, header):
    headers = {"Authorization": header} if header else {}
    response = http.get(f"{server.url}/api/v1/projects", headers=headers)
    assert refused(response, 401, "token")
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_health_needs_no_token(http, server):
    assert ok(http.get(f"{server.url}/health")) == {"status": "ok"}


def test_annotators_are_refused_on_every_manager_route(project, routes):
    managers = [route for route in routes if route[0] not in FOR_ANNOTATORS]
    assert statuses(project.hire(), managers, project.id) == {403}
    beyond_review = [route for route in managers if not route[2].endswith("/review")]
    assert statuses(project.hire(reviewer=True), beyond_review, project.id) == {403}


def test_annotators_are_refused_in_every_other_project(project, new_project, routes):
    in_projects = [route for route in routes if "{project_id}" in route[2]]
    assert statuses(project.hire(reviewer=True), in_projects, new_project(items=1).id) == {403}


def test_a_project_that_does_not_exist_is_not_found(manager, routes):
    bodiless = [r for r in routes if "{project_id}" in r[2] and r[1] in ("get", "patch", "delete")]
    renaming = [route for route in bodiless if route[0] == "rename_class"]
    asked = {
        (name, method, f"{path}?model=m" if name == "delete_predictions" else path)
        for name, method, path in set(bodiless) - set(renaming)
    }
    assert statuses(manager, asked, 2**63 - 1) == {404}
    assert statuses(manager, renaming, 2**63 - 1, body='{"name": "x"}') == {404}


def test_a_task_does_not_show_gold_answers_or_predictions(new_project):
    project = new_project(items=[{"id": "a", "text": "x", "gold": "ham", "tags": ["gold"]}])
    project.add({"id": "b", "text": "y"})
    project.hire("7").work()
    annotator = project.hire()

    for _ in range(2):
        reply = annotator.next()
        assert reply.keys() == {"status", "task"}
        assert reply["task"].keys() == {"id", "annotator_id", "item", "price", "expires_at"}
        assert reply["task"]["item"].keys() == {"id", "text"}
        assert ok(annotator.answer(reply["task"], "spam"))["label"] == "spam"
    assert ok(annotator.get("/me")) == {
        "id": annotator.id,
        "name": "annotator-2",
        "project_id": project.id,
        "project_name": "Mail",
        "instructions": "",
        "classes": ["spam", "ham"],
        "questions": ok(project.get())["questions"],
        "class_descriptions": {},
        "currency": "",
        "reviewer": False,
        "audit_id": None,
        "certificate_id": None,
        "hourly_rate": None,
        "paid_seconds": 0,
        "price": "1.00",
        "answer_count": 2,
        "earned": "2.00",
    }


def test_tokens_are_stored_only_as_hashes(project, server):
    secrets = [project.hire().token, ok(project.post("/tokens", name="nightly"), 201)["token"]]
    with server.database.read() as db:
        tables = [Base.metadata.tables[name] for name in ("tokens", "annotators")]
        stored = repr([[tuple(row) for row in db.execute(select(table))] for table in tables])

    for secret in secrets:
        assert secret not in stored
        assert hashlib.sha256(secret.encode()).hexdigest() in stored


def test_a_manager_token_works_until_it_is_revoked(project):
    issued = ok(project.post("/tokens", name="nightly"), 201)
    colleague = Caller(project.http, project.url, issued["token"], project.home)
    ok(colleague.get())

    revoked = ok(project.send("DELETE", f"/tokens/{issued['id']}"))

    assert refused(colleague.get(), 401, "revoked")
    assert ok(project.send("DELETE", f"/tokens/{issued['id']}")) == revoked
    assert revoked in project.listed("/tokens")


def test_a_new_invitation_revokes_the_old_one_and_keeps_the_task(project):
    old = project.hire()
    task = old.take()
    token = ok(project.post(f"{old.path}/token"), 201)["token"]

    assert refused(old.get("/me"), 401)
    assert Caller(project.http, project.url, token, project.home).take() == task


@pytest.mark.parametrize("asks", ["next", "answer", "bad answer", "elsewhere", "odd query"])
def test_a_token_that_was_at_work_is_refused_once_revoked(project, new_project, asks):
    old = project.hire()
    task = old.take()
    ok(project.post(f"{old.path}/token"), 201)
    send = {
        "next": lambda: old.post("next-task"),
        "answer": lambda: old.answer(task),
        "bad answer": lambda: old.post(f"/tasks/{task['id']}/answer", colour="red"),
        "elsewhere": lambda: old.post(f"/projects/{new_project().id}/next-task"),
        "odd query": lambda: old.post("next-task?colour=red"),
    }[asks]

    assert refused(send(), 401, "revoked")
    assert refused(send(), 401, "revoked")
    assert project.state("spent") == ("0.00",)
