"""Giving stored items their states, which is when anyone first sees them."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, cast

from sqlalchemy import Connection, func, select

from crowdwise.db import bulk, rows
from crowdwise.db.tables import ImportedPrediction, ItemState
from crowdwise.services.selection import assessment
from crowdwise.services.selection.beliefs import Beliefs
from crowdwise.services.selection.routing_context import RoutingContext


class Newcomers(NamedTuple):
    """The columns of their states that no assessment gives."""

    priority: Sequence[int]
    is_gold: Sequence[bool]
    shuffle_key: Sequence[float]


class _NewState(NamedTuple):
    id: int
    priority: int
    is_gold: bool
    shuffle_key: float
    withdrawn: bool = False
    predicted: bool = False
    places_taken: int = 0
    least_places: int = 0
    open_tasks: int = 0
    emphasis: float = 1


def shuffle_key(seed: int, name: str) -> float:
    """Depends on the id alone, so that the order of a file decides nothing."""
    digest = hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def reveal(db: Connection, context: RoutingContext, ids: Sequence[int], new: Newcomers) -> None:
    """Assessed before they are stored, which spares writing each row and its indexes twice."""
    for some, *given in zip(
        *(rows.chunks(column, assessment.CHUNK_SIZE) for column in (ids, *new)), strict=True
    ):
        states = cast(list[ItemState], list(map(_NewState, some, *given)))
        beliefs = [Beliefs.blank(each, len(some)) for each in context.each]
        columns = {
            "id": some,
            "project_id": [context.project.id] * len(some),
            "imported_predictions": _prediction_counts(db, some),
            **dict(zip(Newcomers._fields, given, strict=True)),
            **assessment.assess(db, context, states, beliefs),
        }
        bulk.insert(db, ItemState, columns)


def _prediction_counts(db: Connection, ids: Sequence[int]) -> list[int]:
    item_id = ImportedPrediction.item_id
    query = select(item_id, func.count()).where(item_id.between(ids[0], ids[-1])).group_by(item_id)
    counts = {row[0]: row[1] for row in db.execute(query)}
    return [counts.get(each, 0) for each in ids]
