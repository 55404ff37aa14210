"""What annotators are owed, and the batches in which it is recorded as paid."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection, func, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, Payout, PayoutLine
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.formats.writing.cells import Kind, Table
from crowdwise.schemas import payouts as shapes
from crowdwise.schemas.common import Page, from_millionths, to_millionths, written
from crowdwise.services.accounts import log
from crowdwise.services.common import lookup
from crowdwise.services.money import hourly

_COLUMNS: dict[str, Kind] = {
    "annotator": "text",
    "amount": "money",
    "annotator_id": "integer",
    "reference": "text",
    "created_at": "time",
}
_HOURS: dict[str, Kind] = {"hours": "number"}


def owed(db: Connection, project_id: int) -> shapes.Owed:
    lookup.project(db, project_id)
    earners = [annotator for annotator in _annotators(db, project_id) if annotator.earned]
    total = sum(annotator.earned - annotator.paid for annotator in earners)
    return shapes.Owed(total=from_millionths(total), annotators=list(map(_balance, earners)))


def record(db: Connection, project_id: int, body: shapes.PayoutCreate) -> shapes.RecordedPayout:
    # Under the lock, a duplicate request finds this batch, and any other finds nothing owed.
    lookup.project(db, project_id, lock=True)
    namesake = (Payout.project_id == project_id) & (Payout.reference == body.reference)
    if earlier := rows.first(db, select(Payout).where(namesake)):
        return shapes.RecordedPayout(**dict(_show(db, earlier)), repeated=True)

    chosen = {each.id: each for each in _chosen(_annotators(db, project_id), body.annotators)}
    due = _due(list(chosen.values()), body)
    payout_id = rows.create(db, Payout, project_id=project_id, reference=body.reference)
    for annotator_id, amount in due.items():
        rows.create(
            db,
            PayoutLine,
            payout_id=payout_id,
            annotator_id=annotator_id,
            amount=amount,
            milliseconds=_time_paid_by(db, chosen[annotator_id], amount),
        )
        rows.change(db, Annotator, annotator_id, add={"paid": amount})
    log.record(
        db, project_id, "payout.recorded", payout_id=payout_id, total=written(sum(due.values()))
    )
    return shapes.RecordedPayout(**dict(get(db, project_id, payout_id)), repeated=False)


def get(db: Connection, project_id: int, payout_id: int) -> shapes.Payout:
    payout = lookup.owned(db, Payout, project_id, payout_id, "payout")
    return _show(db, payout)


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.Payout]:
    lookup.project(db, project_id)
    query = select(Payout).where(Payout.project_id == project_id)
    return rows.page(db, query, Payout.id, window, partial(_show, db))


def table(db: Connection, project_id: int, payout_id: int) -> Table:
    payout = get(db, project_id, payout_id).model_dump(mode="json")
    lines = (payout | line for line in payout["lines"])
    kinds = _COLUMNS | _HOURS if any(line["hours"] for line in payout["lines"]) else _COLUMNS
    return Table(list(kinds), ([line[name] for name in kinds] for line in lines), kinds)


def _time_paid_by(db: Connection, annotator: Annotator, amount: int) -> int:
    if not annotator.paid_milliseconds:
        return 0
    theirs = PayoutLine.annotator_id == annotator.id
    earlier = int(db.scalar(select(func.sum(PayoutLine.milliseconds)).where(theirs)) or 0)
    return (annotator.paid_milliseconds - earlier) * amount // (annotator.earned - annotator.paid)


def _hours(milliseconds: int) -> float:
    return round(milliseconds / hourly.HOUR, 6)


def _annotators(db: Connection, project_id: int) -> Sequence[Annotator]:
    query = select(Annotator).where(Annotator.project_id == project_id)
    return rows.every(db, query.order_by(Annotator.id))


def _chosen(everyone: Sequence[Annotator], names: list[str] | None) -> Sequence[Annotator]:
    if names is None:
        return everyone
    by_name = {annotator.name: annotator for annotator in everyone}
    if unknown := [name for name in names if name not in by_name]:
        raise InvalidError(f"annotators: this project has nobody named {unknown[0]!r}")
    return [by_name[name] for name in names]


def _due(annotators: Sequence[Annotator], body: shapes.PayoutCreate) -> dict[int, int]:
    unit = to_millionths(body.unit) if body.unit else 1
    least = max(to_millionths(body.minimum), 1)
    payable = {each.id: each.earned - each.paid for each in annotators}
    if body.up_to is not None:
        caps = {annotator_id: to_millionths(cap) for annotator_id, cap in body.up_to.items()}
        payable = {who: min(amount, caps.get(who, 0)) for who, amount in payable.items()}
    amounts = {annotator_id: amount // unit * unit for annotator_id, amount in payable.items()}
    if due := {annotator_id: amount for annotator_id, amount in amounts.items() if amount >= least}:
        return due
    if any(payable.values()):
        cause = "what is owed is below the minimum or the unit"
    else:
        cause = "nothing is owed" if body.up_to is None else "none of these amounts is still owed"
    raise ConflictError(f"{cause}, so no payout was recorded")


def _balance(annotator: Annotator) -> shapes.Balance:
    return shapes.Balance(
        annotator_id=annotator.id,
        annotator=annotator.name,
        removed=annotator.removed,
        earned=from_millionths(annotator.earned),
        paid=from_millionths(annotator.paid),
        owed=from_millionths(annotator.earned - annotator.paid),
        hours=_hours(annotator.paid_milliseconds),
    )


def _show(db: Connection, payout: Payout) -> shapes.Payout:
    query = select(PayoutLine, Annotator.name).join(Annotator)
    found = db.execute(query.where(PayoutLine.payout_id == payout.id).order_by(Annotator.id)).all()
    return shapes.Payout(
        id=payout.id,
        reference=payout.reference,
        total=from_millionths(sum(line.amount for line in found)),
        lines=[
            shapes.PayoutLine(
                annotator_id=line.annotator_id,
                annotator=line.name,
                amount=from_millionths(line.amount),
                hours=_hours(line.milliseconds),
            )
            for line in found
        ],
        created_at=payout.created_at,
    )
