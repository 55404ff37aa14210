"""Trying a language model on a few items before it is saved. Only the cost is kept."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from crowdwise import outbound
from crowdwise.db import rows
from crowdwise.db.tables import Item, ItemState, Project
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import written
from crowdwise.schemas.language_models import TRIAL_ITEMS, TrialCreate
from crowdwise.services.common import jobs, lanes, lookup
from crowdwise.services.money import budget, ledger
from crowdwise.services.work import leases

KIND = lanes.MODEL_TRIAL


def request(db: Connection, project_id: int, body: TrialCreate) -> int:
    """The id of the job. Workers hold the keys, so the server cannot make the calls itself."""
    lookup.project(db, project_id, lock=True)
    outbound.check_endpoint(body.llm.base_url)
    if not items_for(db, project_id, body):
        raise ConflictError("add some items first, to try the model on")
    return jobs.add(db, project_id, KIND, arguments=body.model_dump(mode="json"))


def items_for(db: Connection, project_id: int, body: TrialCreate) -> Sequence[Item]:
    """The same ones each time, so that trials compare. Gold comes first, to check the reply by."""
    if body.item_ids:
        ids = lookup.item_ids(db, project_id, body.item_ids)
        return [rows.load(db, Item, ids[name]) for name in body.item_ids]
    present = select(Item).join(ItemState, ItemState.id == Item.id).where(~Item.withdrawn)
    some = present.where(ItemState.project_id == project_id).order_by(ItemState.shuffle_key)
    gold, others = (
        rows.every(db, some.where(ItemState.is_gold == wanted).limit(TRIAL_ITEMS))
        for wanted in (True, False)
    )
    return [*gold, *others][:TRIAL_ITEMS]


def reserve(db: Connection, project_id: int, amount: int) -> None:
    free = budget.free(leases.lock_and_expire(db, project_id).project)
    if amount > free:
        most, left = map(written, (amount, free))
        raise ConflictError(f"a call can cost up to {most}, and the budget has {left} left")
    budget.reserving(project_id, amount, add={"trial_reserved": amount}).run(db)


def settle(db: Connection, project_id: int, cost: int) -> int:
    """Ends the reservation, if there is one, and charges as much of `cost` as the budget has."""
    budget.release(db, project_id, lookup.project(db, project_id, lock=True).trial_reserved)
    rows.change(db, Project, project_id, trial_reserved=0)
    return ledger.pay_nobody_within_budget(db, project_id, cost)
