from typing import Annotated

from fastapi import APIRouter, Depends

from crowdwise.api.access import Id, NameInQuery, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import BATCH_BODY_LIMIT, documented
from crowdwise.schemas.common import ItemId, Page
from crowdwise.schemas.items import (
    BulkAction,
    BulkOutcome,
    Item,
    ItemBatch,
    ItemCount,
    ItemDetail,
    ItemFilter,
    ItemOrder,
    ItemsAdded,
    ItemUpdate,
    Withdrawal,
    Withdrawn,
)
from crowdwise.services.projects import bulk_actions, item_batches, item_changes, labels

router = APIRouter(prefix="/projects/{project_id}", tags=["items"], route_class=GuardedRoute)


async def _item_id(item_id: ItemId, name: NameInQuery = None) -> str:
    return name or item_id


NamedItem = Annotated[str, Depends(_item_id)]


@router.post("/items", status_code=201, responses=documented(409), max_body_size=BATCH_BODY_LIMIT)
def add_items(project_id: Id, body: ItemBatch, store: Store) -> ItemsAdded:
    """Adds all of the items or none. A known id with other content is a conflict, by default."""
    with store.write() as db:
        return item_batches.take(db, project_id, body.items, body.on_change)


@router.get("/items")
def list_items(
    project_id: Id,
    window: Paging,
    store: Store,
    wanted: Annotated[ItemFilter, Depends()],
    sort: ItemOrder = "added",
) -> Page[Item]:
    """The items that meet every condition that is given. `search` looks in the id and the text."""
    with store.snapshot() as db:
        return labels.page(db, project_id, window, wanted, sort)


@router.get("/item-count")
def count_items(
    project_id: Id, store: Store, wanted: Annotated[ItemFilter, Depends()]
) -> ItemCount:
    with store.snapshot() as db:
        return ItemCount(count=labels.count(db, project_id, wanted))


@router.post("/item-actions", responses=documented(409), max_body_size=BATCH_BODY_LIMIT)
def act_on_items(project_id: Id, body: BulkAction, store: Store) -> BulkOutcome:
    """Does one thing to every item that is listed and meets the filter, or to none."""
    with store.write() as db:
        return bulk_actions.apply(db, project_id, body)


@router.get("/items/{item_id:any_text}")
def get_item(project_id: Id, item_id: NamedItem, store: Store) -> ItemDetail:
    """The item as stored, its answers and its label."""
    with store.snapshot() as db:
        return labels.detail(db, project_id, item_id)


@router.patch("/items/{item_id:any_text}")
def update_item(project_id: Id, item_id: NamedItem, body: ItemUpdate, store: Store) -> ItemDetail:
    with store.write() as db:
        item_changes.update(db, project_id, item_id, body)
        return labels.detail(db, project_id, item_id)


@router.post("/withdrawals", max_body_size=BATCH_BODY_LIMIT)
def withdraw_items(project_id: Id, body: Withdrawal, store: Store) -> Withdrawn:
    """Takes items out of the work, the training and the exported labels, or puts them back."""
    with store.write() as db:
        changed = item_changes.set_withdrawn(db, project_id, body.item_ids, body.withdrawn)
    return Withdrawn(changed=changed)
