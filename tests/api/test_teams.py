"""Every route and page against every kind of manager, and what teams can learn of each other."""

import re
from datetime import timedelta

import pytest
from fastapi.routing import iter_route_contexts

from crowdwise.api.app import create_app
from crowdwise.api.guard import GuardedRoute
from crowdwise.db import tables
from crowdwise.jobs.runner import run_pending
from crowdwise.settings import Settings
from crowdwise.web.visits import PageRoute
from tests.support.api import ago, await_footprints, ok, refused
from tests.support.teams import Account, program

# These lists repeat the policy on purpose: a change there must be meant here too.
UNGUARDED = {"health", "ready", "openapi", "follow_media_link", "read_offer", "enrol"}
UNGUARDED |= {"api_page", "description_for_api_page", "get_swagger_ui_oauth2_redirect_html"}
UNGUARDED |= {"sign_in", "sign_out", "accept_invitation", "change_password"}
UNGUARDED |= {"begin_single_sign_on", "finish_single_sign_on", "open_personal_link"}
# These need a personal session.
UNGUARDED |= {"get_personal_session", "end_personal_session", "open_desk"}
PUBLIC_PAGES = {"/sign-in", "/join", "/reset", "/invite", "/review", "/audit", "/judge", "/enrol"}
PUBLIC_PAGES |= {"/signed-in", "/work"}
NOT_FOR_VIEWERS = {"download_archive", "list_join_links", "list_webhooks", "list_deliveries"}
NOT_FOR_VIEWERS |= {"list_project_log", "next_audit_item", "next_certificate_item"}
NOT_FOR_VIEWERS |= {"settings_page", "import_page", "review_page", "recruiting_page"}
NOT_FOR_VIEWERS |= {"webhook_page", "project_log_page"}
NOT_FOR_VIEWERS |= {"list_known_people", "get_annotator_sign_in"}
# They look for the project of what they name, and find none here.
FOR_ANYONE = {"list_projects", "render_texts", "get_job", "correct_answer"}
FOR_FOUNDERS = {"create_project", "preview_file", "restore_archive", "get_media", "new_project"}
WHEN_SIGNED_IN = {"create_token", "list_tokens", "revoke_token", "project_list", "manager_list"}
FOR_ANNOTATORS = {"answer_task", "skip_task", "flag_task", "get_me"}


@pytest.fixture(scope="module")
def table(server):
    app = create_app(Settings(), server.database)
    return [each for each in iter_route_contexts(app.routes) if each.methods]


def of_class(table, kind):
    return [each for each in table if isinstance(each.original_route, kind)]


def ask(caller, route, project_id):
    """With ids that name nothing and a body that is no JSON, so that nothing is changed."""
    path = route.path_format.replace("{project_id}", str(project_id))
    path = re.sub(r"{\w+}", "99999999", path)
    if isinstance(route.original_route, PageRoute):
        return caller.open(path)
    if not path.startswith("/api/v1"):
        headers = getattr(caller, "headers", {"Authorization": f"Bearer {caller.token}"})
        return caller.http.get(caller.url + path, headers=headers)
    path += "?refused=1" if "GET" not in route.methods else ""
    return caller.send(min(route.methods), path.removeprefix("/api/v1"), content="?")


def routes_for(caller, table):
    pages = [each for each in of_class(table, PageRoute) if each.path not in PUBLIC_PAGES]
    return of_class(table, GuardedRoute) + pages * isinstance(caller, Account)


def admitted(caller, table, project, *, in_project):
    routes = [r for r in routes_for(caller, table) if ("{project_id}" in r.path) == in_project]
    statuses = {route.name: ask(caller, route, project.id).status_code for route in routes}
    assert max(statuses.values()) < 500
    return {name for name, status in statuses.items() if status not in (401, 403)}, routes


def test_only_the_ways_in_need_no_token_and_no_session(table, http, server):
    guarded = of_class(table, GuardedRoute | PageRoute)
    others = {each.name for each in table if each not in guarded}
    assert others == UNGUARDED
    for page in of_class(table, PageRoute):
        status = http.get(server.url + re.sub(r"{\w+}", "1", page.path_format)).status_code
        assert status == (200 if page.path in PUBLIC_PAGES else 303), page.path


@pytest.mark.parametrize("kind", ["account", "token", "admins token"])
def test_each_role_in_a_project_gets_its_routes_and_pages(table, project, kind):
    def caller(role):
        if kind == "admins token":
            return program(project, role=role, project_ids=[project.id])
        account = Account(project, "viewer").join(project, role)
        return account if kind == "account" else program(account)

    allowed, routes = admitted(caller("manager"), table, project, in_project=True)
    assert allowed == {route.name for route in routes}
    allowed, _ = admitted(caller("viewer"), table, project, in_project=True)
    reads = {route.name for route in routes if "GET" in route.methods}
    assert allowed == reads - NOT_FOR_VIEWERS | {"predict"}


def test_another_teams_project_is_as_one_that_does_not_exist(table, project, new_project):
    ours = new_project()
    account = Account(ours, "manager").join(ours, "manager")
    for caller in (account, program(account), program(ours, project_ids=[ours.id])):
        for route in routes_for(caller, table):
            if "{project_id}" in route.path:
                theirs = ask(caller, route, project.id)
                assert theirs.status_code == 404, route.name
                assert f"there is no project {project.id}" in theirs.text.lower(), route.name
        assert [each["id"] for each in caller.listed("/projects")] == [ours.id]
    for spelling in (f"{project.id}.0", f"0{project.id}", f"%20{project.id}", f"+{project.id}"):
        assert refused(account.get(f"/projects/{spelling}"), 404, "there is no project")


def test_outside_projects_each_kind_of_caller_gets_only_what_is_listed(table, project):
    founder, viewer = Account(project, "manager"), Account(project, "viewer")
    for caller, expected in [
        (founder, FOR_ANYONE | FOR_FOUNDERS | WHEN_SIGNED_IN),
        (viewer, FOR_ANYONE | WHEN_SIGNED_IN),
        (program(founder), FOR_ANYONE | FOR_FOUNDERS - {"new_project"}),
        (program(viewer), FOR_ANYONE),
        (program(project, project_ids=[project.id]), FOR_ANYONE),
        (program(project, role="viewer"), FOR_ANYONE - {"correct_answer"} | {"metrics"}),
    ]:
        assert admitted(caller, table, project, in_project=False)[0] == expected
    for admin in (Account(project, "admin"), program(project)):
        allowed, routes = admitted(admin, table, project, in_project=False)
        assert allowed == {route.name for route in routes} - FOR_ANNOTATORS


def test_jobs_previews_answers_and_repeated_keys_stay_with_their_team(project):
    ours, theirs = Account(project, "manager").join(project, "manager"), Account(project, "manager")
    ok(project.bring(("0", "a", "spam")), 201)
    [answer], file = project.listed("answers"), {"file": ("a.csv", b"text\nsecret\n")}
    retrain, preview = (
        ok(ours.post("retrain"), 202),
        ok(ours.send("POST", "/previews", files=file), 202),
    )

    for job in (retrain, preview):
        assert ok(ours.get(f"/jobs/{job['id']}"))
        assert refused(theirs.get(f"/jobs/{job['id']}"), 404, f"there is no job {job['id']}")
    limited = program(ours, project_ids=[project.id])
    assert refused(limited.get(f"/jobs/{preview['id']}"), 404)
    correction = f"/answers/{answer['id']}/correction"
    assert refused(theirs.post(correction, label="ham"), 404, "no answer")
    assert refused(program(ours, role="viewer").post(correction, label="ham"), 403, "role manager")
    assert refused(theirs.post("/tokens", name="x", project_ids=[project.id]), 404, "no project")
    same = {"json": {"name": "x", "classes": ["a", "b"], "budget": 1}}
    same["headers"] = {"Idempotency-Key": "1"}
    made = [ok(each.send("POST", "/projects", **same), 201)["id"] for each in (ours, theirs, ours)]
    assert made[0] == made[2] != made[1]


def test_whoever_restores_a_project_manages_it_and_can_follow_its_deletion(project):
    founder, archive = Account(project, "manager"), {"file": project.get("archive").content}
    job = ok(founder.send("POST", "/restores", files=archive), 202)
    run_pending(project.server.database)
    copy = ok(founder.get(f"/jobs/{job['id']}"))["result"]["project_id"]

    job = ok(founder.send("DELETE", f"/projects/{copy}"), 202)
    run_pending(project.server.database)

    assert ok(founder.get(f"/jobs/{job['id']}"))["state"] == "succeeded"


def test_a_token_follows_its_owners_rights_and_ends_with_them(project):
    Account(project, "admin")
    owner = Account(project, "admin")
    token = program(owner)
    child = program(token)
    assert ok(child.get("/managers"))

    ok(project.patch(f"/managers/{owner.id}", role="manager"))
    assert refused(child.post("/invitations", role="admin"), 403, "the role admin")
    assert refused(token.get(), 404)
    assert refused(owner.post("/tokens", name="x", role="admin"), 403, "only an admin")
    assert [each["id"] for each in owner.listed("/tokens")] == [token.id, child.id]
    assert refused(owner.send("DELETE", f"/tokens/{program(project).id}"), 404)
    owner.join(project, "viewer")
    assert refused(token.patch(budget="1"), 403, "needs the role manager")

    ok(project.send("DELETE", f"/managers/{owner.id}"))
    Account(project, "admin")
    assert [each.get().status_code for each in (owner, token, child)] == [401] * 3


def test_a_token_expires_with_those_that_it_made_and_its_use_is_noted(project):
    soon = (tables.now() + timedelta(hours=1)).isoformat()
    token = program(project, expires_at=soon)

    def listed(caller):
        await_footprints()
        return next(each for each in project.listed("/tokens") if each["id"] == caller.id)

    assert listed(token)["last_used_at"] is None
    assert listed(program(token))["expires_at"] == listed(token)["expires_at"] is not None
    assert listed(token)["last_used_at"]
    project.rewrite(tables.Token, token.id, expires_at=ago(1))
    assert refused(token.get(), 401, "expired at")
    assert refused(project.post("/tokens", name="x", expires_at=ago(9).isoformat()), 422, "passed")
    assert refused(project.post("/tokens", name="x", role="admin", project_ids=[]), 422, "every")
