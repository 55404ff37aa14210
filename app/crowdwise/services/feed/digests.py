"""What counts as a change of label: whatever changes an item's digest."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Text, case, cast, func, select
from sqlalchemy.orm import aliased

from crowdwise.db import rows
from crowdwise.db.tables import ITEMS_IN_ORDER, Item, ItemState, Project
from crowdwise.questions.form import Codes, Filled, overlaid
from crowdwise.services.common import lookup
from crowdwise.services.projects import item_status

UNLABELLED, WITHDRAWN, REMOVED = "unlabelled", "withdrawn", "removed"
# A retrain alone can move a label between the other sources.
_BY_PEOPLE = ("gold", "review", "crowd")


def of_items(
    db: Connection, project: Project, item_ids: Sequence[int] | None = None
) -> Iterator[tuple[str, str]]:
    """The name and the digest of these items, or of all, in the order added."""
    columns = (Item.name, Item.withdrawn, Item.gold, ItemState.codes, item_status.SOURCE)
    query: Select[*tuple[Any, ...]] = select(*columns).join(ItemState).order_by(Item.id)
    if item_ids is None:
        query = query.where(Item.project_id == project.id, ITEMS_IN_ORDER)
    else:
        query = query.where(Item.id.in_(item_ids))
    digest = _digester(project)
    for some in db.execute(query).partitions(rows.IN_LIST_SIZE):
        for name, withdrawn, gold, codes, source in some:
            yield name, WITHDRAWN if withdrawn else digest(gold, codes, source)


def _digester(project: Project) -> Callable[[Codes | None, Codes | None, str], str]:
    form = lookup.form(project)

    @cache
    def digest(gold: Codes | None, codes: Codes | None, source: str) -> str:
        # By the classes' names, since a rename keeps the codes and a merge renumbers them.
        values = form.values(Filled(overlaid(codes, gold)))
        return _hashed(values, source in _BY_PEOPLE and source) if values else UNLABELLED

    return digest


def checksum(db: Connection, project: Project) -> str:
    """Changes when any item's digest does, and is much quicker to read than they are.

    A counter would be quicker still, but every writer would have to wait its turn to update it.
    """
    # Only a gold item's wide row is read. Gold for some of the questions is in the state's codes.
    wide = aliased(Item)
    gold = select(_text(wide.reviewed) + _text(wide.gold)).where(wide.id == ItemState.id)
    said = case(
        (ItemState.withdrawn, WITHDRAWN),
        (ItemState.is_gold, "gold " + gold.scalar_subquery()),
        (ItemState.human_answers > 0, "crowd " + _text(ItemState.codes)),
        # Until the retrain after a change of classes, such gold may be in no code.
        (ItemState.codes.is_(None), "revision " + _text(ItemState.revision)),
        else_=_text(ItemState.codes),
    )
    each = select(_text(Item.id) + " " + said).select_from(Item).join(ItemState)
    # PostgreSQL's parallel workers would give them in another order each time.
    each = each.where(Item.project_id == project.id, ITEMS_IN_ORDER).order_by(Item.id)
    together = db.scalar(select(func.aggregate_strings(each.subquery().c[0], ",")))
    return _hashed(project.questions, project.items_stamp, together)


def _text(column: Any) -> ColumnElement[str]:
    return func.coalesce(cast(column, Text), "")


def _hashed(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()
