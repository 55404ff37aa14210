import pytest
from sqlalchemy import delete, update
from sqlalchemy.exc import DBAPIError

from crowdwise.db.tables import LogEntry
from tests.support.api import Caller, await_footprints, ok, refused
from tests.support.servers import serve_in_thread
from tests.support.teams import Account, program


def test_money_exports_access_and_deletions_are_logged_with_who_did_them(project):
    manager = Account(project, "viewer").join(project, "manager")
    annotator = project.hire("1", name="first")
    annotator.label()
    ok(manager.patch(budget="50"))
    assert refused(manager.patch(budget="0"), 409)
    ok(manager.patch(annotator.path, price="2"))
    ok(manager.post(f"{annotator.path}/rejection", pay=False))
    ok(project.reinstate(annotator.path))
    ok(manager.post("payouts", reference="May"), 201)
    assert program(manager, role="viewer").get("export/labels").is_success
    assert refused(manager.get("export/labels", certificate=9999), 404)
    ok(manager.patch(annotator.path, name="renamed"))

    await_footprints()
    entries = manager.listed("log")

    operator, about = (
        "the server's operator",
        {"annotator_id": annotator.id, "annotator": "renamed"},
    )
    payout_id = project.listed("payouts")[0]["id"]
    prices = {"before": {"price": "1.00"}, "after": {"price": "2.00"}}
    assert [(each["actor"], each["action"], each["detail"]) for each in entries] == [
        (operator, "project.created", {"budget": "100.00"}),
        (operator, "member.set", {"manager": manager.name, "role": "manager"}),
        (operator, "annotator.added", about | {"price": "1.00"}),
        (manager.name, "budget.changed", {"before": "100.00", "after": "50.00"}),
        (manager.name, "annotator.price_changed", about | prices),
        (manager.name, "answers.rejected", about | {"answers": 1, "withheld": "1.00"}),
        (operator, "answers.reinstated", about | {"answers": 1, "repaid": "1.00"}),
        (manager.name, "payout.recorded", {"payout_id": payout_id, "total": "1.00"}),
        (f"the token “nightly” of {manager.name}", "data.exported", {"what": "labels"}),
    ]
    ok(manager.send("DELETE"), 202)
    project.run_jobs()
    after = ok(project.get("/log", cursor=entries[-1]["id"]))["results"]
    assert [(each["actor"], each["action"]) for each in after] == [
        (manager.name, "project.deleted")
    ]


@pytest.mark.parametrize(
    "change", [update(LogEntry).values(actor="x"), delete(LogEntry)], ids=["update", "delete"]
)
def test_the_database_refuses_to_change_the_log(project, change):
    with (
        pytest.raises(DBAPIError, match="cannot be changed"),
        project.server.database.write() as db,
    ):
        db.execute(change)


def test_the_last_admin_stays_one(http, new_database_url):
    with serve_in_thread(new_database_url()) as server:
        operator = Caller(http, server.url, server.token)
        admin = Account(operator, "admin")
        Account(operator, "manager")

        assert refused(operator.send("DELETE", f"/managers/{admin.id}"), 409, "the last admin")
        assert refused(admin.patch(f"/managers/{admin.id}", role="viewer"), 409, "the last admin")
