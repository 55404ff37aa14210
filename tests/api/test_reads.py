"""Reads take no lock, and still show what lapsed leases have left."""

import re

import httpx2
import pytest
from fastapi.routing import iter_route_contexts

from crowdwise import policy
from crowdwise.api.app import create_app
from crowdwise.services.common import lookup
from crowdwise.services.work import leases
from crowdwise.settings import Settings
from tests.support import audits, certificates
from tests.support.api import await_footprints, ok, secret_of
from tests.support.teams import Account, program

# It leases the item to the judge, and reserves the verdict's pay.
WRITES = {"next_certificate_item"}
# The project has no bucket, picture, pair or study.
FIND_NOTHING = {"get_media", "follow_media_link", "get_picture", "get_ranking", "ranking_page"}
FIND_NOTHING |= {"export_prolific_bonuses"}
QUERIES = {"item_page": "?id=0", "estimate_certificate": "?target=0.9"}


def test_every_get_answers_while_the_project_is_locked(new_project, http, server):
    texts = [{"id": str(n), "text": f"{certificates.truth(n)} offer {n}"} for n in range(40)]
    project = new_project(items=texts)
    annotator = project.hire()
    for _ in range(12):
        task = annotator.take()
        ok(annotator.answer(task, certificates.truth(task["item"]["id"])))
    project.bring(*((each["id"], "b", certificates.truth(each["id"])) for each in texts))
    project.retrain()
    project.lapse(annotator.take())
    ids = {
        "project_id": project.id,
        "annotator_id": annotator.id,
        "item_id": "0",
        "audit_id": audits.draw(project, 2).split("/")[1],
        "certificate_id": certificates.start(project).split("/")[1],
        "payout_id": ok(project.post("payouts", reference="May"), 201)["id"],
        "job_id": ok(project.post("retrain"), 202)["id"],
    }
    project.lapse(annotator.take())
    link = secret_of(ok(project.post(f"{annotator.path}/personal-link"), 201))
    person = http.post(f"{server.url}/api/v1/personal-session", json={"link": link})
    http.cookies.clear()
    admin, token = Account(project, "admin"), program(project)
    cookies = f"{admin.headers['Cookie']}; {person.headers['set-cookie'].partition(';')[0]}"
    if server.database.is_sqlite:
        # Changed labels are stored before they are given, and SQLite has one writer.
        ok(project.get("label-changes"))
    await_footprints()
    logged_before = len(project.listed("log"))
    table = iter_route_contexts(create_app(Settings(), server.database).routes)
    routes = [each for each in table if "GET" in (each.methods or ()) and each.name not in WRITES]

    def get(route):
        path = re.sub(r"{(\w+)}", lambda name: str(ids.get(name[1], 1)), route.path_format)
        bearer = annotator if route.name in policy.ANNOTATORS_ONLY else token
        headers = {"Cookie": cookies, "Authorization": f"Bearer {bearer.token}"}
        try:
            return http.get(
                server.url + path + QUERIES.get(route.name, ""), headers=headers, timeout=20
            )
        except httpx2.ReadTimeout:
            pytest.fail(f"{route.name} waits for the lock")

    with server.database.write() as db:
        lookup.project(db, project.id, lock=True)
        replies = {route.name: get(route) for route in routes}

    assert {name for name, reply in replies.items() if not reply.is_success} == FIND_NOTHING
    assert max(reply.status_code for reply in replies.values()) < 500
    files = {name for name, reply in replies.items() if "content-disposition" in reply.headers}
    await_footprints()
    logged = [entry["detail"]["what"] for entry in project.listed("log")[logged_before:]]
    assert sorted(logged) == sorted(policy.EXPORTS[each] for each in {*files, "get_label_changes"})


@pytest.mark.parametrize("out_of_money", [False, True])
def test_reads_show_a_lapsed_lease_as_freeing_it_would(new_project, server, out_of_money):
    project = new_project(items=2, budget="2", max_answers_per_item=1)
    leaver, dear = project.hire("1"), project.hire("5")
    ok(project.limit(leaver, ["0"]))
    ok(project.limit(dear, ["0" if out_of_money else "1"]))
    task = leaver.take()
    assert project.item()["state"] == "with_annotator"
    if out_of_money:
        ok(project.limit(project.hire("1"), []))
        ok(project.patch(leaver.path, price="5"))
    project.lapse(task)

    def shown():
        paths = ("", "tasks", "items", "overview", "standings")
        estimate = ok(project.get("certificate-estimate", target=0.9))
        return {path: ok(project.get(path)) for path in paths} | estimate

    before = shown()
    with server.database.write() as db:
        assert lookup.project(db, project.id).reserved
        leases.lock_and_expire(db, project.id)

    assert before == shown()
    assert before["overview"]["out_of_money"] == out_of_money
    assert (before[""]["reserved"], before["tasks"]["results"][0]["state"]) == ("0.00", "expired")
