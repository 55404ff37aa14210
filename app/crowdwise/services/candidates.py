"""Reads a few promising items by index. Nothing here scans a project's items."""

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

from sqlalchemy import Connection, Executable, Select, bindparam, or_, select, union_all

from crowdwise.db import rows
from crowdwise.db.tables import TASK_IS_OPEN, ItemState, Stage, Task
from crowdwise.services import pairs
from crowdwise.services.situation import Situation

OPEN_STAGES: tuple[Stage, ...] = ("explore", "relabel", "busy")
# An item's score is its best pair's, so for the best pair of all a short look is enough.
_HEAD_FOR_ANYONE = 6
_HEAD_FOR_ONE = 16
_DRAWN_FROM_SHORTLIST = 32

_IN_PROJECT = ItemState.project_id == bindparam("project_id")
_IS_OPEN = or_(*(ItemState.stage == stage for stage in OPEN_STAGES))


def _heads(query: Select[ItemState], length: int) -> Executable:
    order = (ItemState.rank.desc(), ItemState.score.desc(), ItemState.id.desc())
    heads = [query.where(ItemState.stage == s).order_by(*order).limit(length) for s in OPEN_STAGES]
    return union_all(*(select(head.subquery()) for head in heads))


_HEADS = _heads(select(ItemState).where(_IN_PROJECT), _HEAD_FOR_ANYONE)
_SETTLED = select(ItemState.id).where(_IN_PROJECT, ItemState.stage == "settled").limit(1)


class _Queries:
    """The statements for one kind of annotator, built once."""

    def __init__(self, listed: bool, excludes: bool) -> None:
        theirs = select(ItemState).where(*pairs.open_to_annotator(listed=listed, excludes=excludes))
        in_project = theirs.where(_IN_PROJECT)
        self.heads = _heads(in_project, _HEAD_FOR_ONE)
        drawn = ItemState.id.in_(bindparam("items", expanding=True))
        self.shortlisted = theirs.where(drawn, _IS_OPEN)
        shuffled = in_project.order_by(ItemState.shuffle_key).limit(1)
        self.gold = shuffled.where(ItemState.is_gold)
        self.boot = shuffled.where(
            ~ItemState.is_gold, _IS_OPEN, ItemState.priority >= bindparam("priority")
        )
        held = select(Task.item_id).where(Task.project_id == bindparam("project_id"), TASK_IS_OPEN)
        self.held = theirs.where(ItemState.id.in_(held), ~ItemState.is_gold).limit(1)


_queries = cache(_Queries)


class ForSeat:
    """Items that one annotator may be given."""

    def __init__(self, db: Connection, situation: Situation, seat: int) -> None:
        roster = situation.roster
        self._db, self._situation, self._seat = db, situation, seat
        self._queries = _queries(bool(roster.listed[seat]), seat in roster.excluded_tags)
        self._values: dict[str, Any] = {
            "project_id": situation.project.id,
            "annotator_id": int(roster.ids[seat]),
            "excluded_tags": roster.excluded_tags.get(seat, []),
        }

    def best(self) -> list[ItemState]:
        """The head of each queue and a draw from their shortlist. Empty only if nothing is left."""
        found = [*_run(self._db, self._queries.heads, self._values), *self._shortlisted()]
        return _distinct(found)

    def next_gold(self) -> ItemState | None:
        return rows.first(self._db, self._queries.gold, **self._values)

    def next_boot(self) -> ItemState | None:
        """Everyone takes the most urgent items in the same random order, so newcomers overlap."""
        heads = _run(self._db, self._queries.heads, self._values)
        if not heads:
            return None
        priority = max(heads, key=lambda state: (state.rank, -state.priority)).priority
        return rows.first(self._db, self._queries.boot, priority=priority, **self._values)

    def any_held_by_others(self) -> bool:
        return rows.first(self._db, self._queries.held, **self._values) is not None

    def _shortlisted(self) -> Sequence[ItemState]:
        situation = self._situation
        shortlists, column = situation.plan.shortlists, situation.columns[self._seat]
        if column >= len(shortlists):
            return []
        drawn = situation.rng(self._seat).permutation(shortlists[column])[:_DRAWN_FROM_SHORTLIST]
        return rows.every(self._db, self._queries.shortlisted, items=drawn.tolist(), **self._values)


def for_anyone(db: Connection, situation: Situation) -> list[ItemState]:
    return _distinct(_run(db, _HEADS, {"project_id": situation.project.id}))


def any_settled(db: Connection, project_id: int) -> bool:
    return db.scalar(_SETTLED, {"project_id": project_id}) is not None


def _run(db: Connection, query: Executable, values: dict[str, Any]) -> Sequence[ItemState]:
    return cast(Sequence[ItemState], db.execute(query, values).all())


def _distinct(states: Sequence[ItemState]) -> list[ItemState]:
    """In a fixed order, so that both databases lead to the same choice."""
    return sorted({state.id: state for state in states}.values(), key=lambda state: state.id)
