from collections import Counter
from decimal import Decimal

from sqlalchemy import func, select

from crowdwise.db.tables import Annotator, Answer, AuditItem, LedgerEntry, Task
from crowdwise.schemas.common import to_millionths
from crowdwise.services.common import lookup
from crowdwise.services.money import invariants
from crowdwise.services.selection import routing_context, stages
from crowdwise.services.work import leases
from tests.support.api import Project, ok

MONEY = {"budget", "spent", "reserved", "price", "amount", "earned"}
LISTINGS = {
    "tasks": (Task, ["id", "state", "price"]),
    "ledger": (LedgerEntry, ["id", "amount", "task_id", "annotator_id"]),
    "answers": (Answer, ["id", "live", "task_id"]),
    "annotators": (Annotator, ["id", "earned"]),
}


def check_books(project: Project) -> None:
    """For a project at rest: the rows pass `crowdwise check`, and the API shows those rows."""
    totals = ok(project.get())
    listed = {route: project.listed(route) for route in (*LISTINGS, "audits")}
    # Only now, so that what reads make of lapsed leases is compared with freeing them.
    with project.server.database.write() as db:
        leases.lock_and_expire(db, project.id)
    with project.server.database.snapshot() as db:
        stored = lookup.project(db, project.id)
        assert list(invariants.breaches(db, stored)) == []
        for name in ("budget", "spent", "reserved", "answer_count"):
            assert _as_stored(totals, name) == getattr(stored, name)
        _check_listings(db, project.id, listed)
    with project.server.database.write() as db:
        assert stages.Rule(routing_context.reload(db, project.id)).restage_all(db) == 0
    _check_counts(listed, totals["max_answers_per_item"])


def _as_stored(shown, name):
    return to_millionths(Decimal(shown[name])) if name in MONEY else shown[name]


def _check_listings(db, project_id, listed):
    for route, (table, names) in LISTINGS.items():
        query = select(*(getattr(table, name) for name in names)).filter_by(project_id=project_id)
        if table is Annotator:
            query = query.where(table.id.in_([each["id"] for each in listed[route]]))
        shown = [tuple(_as_stored(each, name) for name in names) for each in listed[route]]
        assert shown == [tuple(row) for row in db.execute(query.order_by(table.id))]
    for audit in listed["audits"]:
        counts = select(func.count(), func.count(AuditItem.answered_at))
        size, answered = db.execute(counts.where(AuditItem.audit_id == audit["id"])).one()
        assert (audit["size"], audit["answered"]) == (size, answered)


def _check_counts(listed, max_answers_per_item):
    """What the invariants, which compare sums, leave open."""
    held = [task for task in listed["tasks"] if task["state"] == "open"]
    paid = [task for task in listed["tasks"] if task["state"] == "answered"]
    charged = [e["task_id"] for e in listed["ledger"] if e["task_id"] and e["annotator_id"]]
    assert sorted(charged) == [task["id"] for task in paid]
    live = [answer for answer in listed["answers"] if answer["live"]]
    assert len({(answer["item_id"], answer["annotator"]) for answer in live}) == len(live)
    assert len({task["annotator_id"] for task in held}) == len(held)
    counting = {answer["task_id"] for answer in live}
    placed = held + [task for task in paid if task["id"] in counting]
    places = Counter(t["item_id"] for t in placed if t["why"]["purpose"] != "gold_check")
    assert max(places.values(), default=0) <= max_answers_per_item
