"""Giving stored items their states, which is when anyone first sees them."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple, cast

from sqlalchemy import Connection, bindparam, func, select

from crowdwise.db import bulk, rows
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import ImportedPrediction, ItemState
from crowdwise.services.selection import assessment
from crowdwise.services.selection.beliefs import Beliefs
from crowdwise.services.selection.routing_context import RoutingContext

_PREDICTIONS: Prepared[tuple[int, int]] = Prepared(
    select(ImportedPrediction.item_id, func.count())
    .where(ImportedPrediction.item_id.between(bindparam("first"), bindparam("last")))
    .group_by(ImportedPrediction.item_id)
)


class Newcomers(NamedTuple):
    """The columns of their states that no assessment gives."""

    priority: list[int]
    is_gold: list[bool]
    shuffle_key: list[float]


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


def shuffle_keys(seed: int, names: Iterable[str]) -> list[float]:
    """Each depends on the id alone, so that the order of a file decides nothing."""
    digests = (blake2b(f"{seed}:{name}".encode(), digest_size=6).digest() for name in names)
    return [int.from_bytes(digest) / 2**48 for digest in digests]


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
    counts = dict(_PREDICTIONS.every(db, first=ids[0], last=ids[-1]))
    return [counts.get(each, 0) for each in ids]
