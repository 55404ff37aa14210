"""Which two systems each item compares, in a project with a pair."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from crowdwise.core.arrays import Ints
from crowdwise.core.ranking import sampling
from crowdwise.core.ranking.sampling import Pairing
from crowdwise.db.tables import ITEMS_IN_ORDER, Item, ItemState

_SYSTEMS = [Item.candidates[side, "system"].as_string() for side in (0, 1)]


class Matchups(NamedTuple):
    item_ids: Ints
    """Ascending."""
    systems: list[str]
    pairing: Pairing


def read(db: Connection, project_id: int) -> Matchups:
    """Of the items that are not withdrawn, and whose candidates come from different systems."""
    query = select(Item.id, *_SYSTEMS).where(Item.project_id == project_id, ITEMS_IN_ORDER)
    found = db.execute(query.where(~Item.withdrawn).order_by(Item.id))
    met = [(item_id, first, second) for item_id, first, second in found if first != second]
    systems = sorted({name for _, *both in met for name in both})
    index = {name: position for position, name in enumerate(systems)}
    numbered = [(item_id, index[first], index[second]) for item_id, first, second in met]
    item_ids, first, second = np.array(numbered, dtype=int).reshape(-1, 3).T
    return Matchups(item_ids, systems, Pairing(first, second, len(systems)))


def changed_emphasis(db: Connection, project_id: int) -> dict[int, float]:
    """By item id, where it differs from what is stored."""
    met = read(db, project_id)
    wanted = dict(zip(met.item_ids.tolist(), sampling.emphasis(met.pairing).tolist(), strict=True))
    # A system that meets itself tells a ranking nothing, but the item still wants its label.
    least = min(wanted.values(), default=1)
    stored = db.execute(select(ItemState.id, ItemState.emphasis).filter_by(project_id=project_id))
    return {id_: new for id_, old in stored if (new := wanted.get(id_, least)) != old}
