"""Reads a few promising items by index. Nothing here scans a project's items."""

import threading
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
    union_all,
)

from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import TASK_IS_OPEN, Eligibility, ItemState, Stage, Task
from crowdwise.services.common import sharing
from crowdwise.services.selection import pairs
from crowdwise.services.selection.routing_context import RoutingContext

OPEN_STAGES: tuple[Stage, ...] = ("explore", "relabel", "busy")
# How many items to read from the top of each stage's queue. An item's score is that of its best
# pair, so few are needed when any annotator may be chosen.
_HEAD_FOR_ANYONE = 6
_HEAD_FOR_ONE = 16
_DRAWN_FROM_SHORTLIST = 32
_RELABEL_DEPTH = 100
_GOLD_DRAWN_FROM = 8
_GOLD_SAMPLE = 40
_SAMPLE = 400

# The columns that `PairScorer` and a lease read.
_CANDIDATE = select(
    *(ItemState.id, ItemState.stage, ItemState.rank, ItemState.need, ItemState.priority),
    *(ItemState.is_gold, ItemState.withdrawn, ItemState.places_taken, ItemState.open_tasks),
    *(ItemState.human_answers, ItemState.model_answers, ItemState.copied_answers),
    *(ItemState.confidence, ItemState.plan_stamp, ItemState.posterior, ItemState.profile),
    *(ItemState.shuffle_key, ItemState.least_places, ItemState.confidences),
)
_IN_PROJECT = ItemState.project_id == bindparam("project_id")
_IS_OPEN = or_(*(ItemState.stage == literal_column(f"'{stage}'") for stage in OPEN_STAGES))

Query = Select[*tuple[Any, ...]]
States = Prepared[ItemState]


def _first(query: Query, length: int) -> Query:
    # PostgreSQL keeps a plan only if it knows the limit. A bound one is planned at every call.
    return query.limit(literal_column(str(length)))


def _head(query: Query, stage: Stage, length: int) -> Query:
    order = (ItemState.rank.desc(), ItemState.score.desc(), ItemState.id.desc())
    in_stage = query.where(ItemState.stage == literal_column(f"'{stage}'"))
    return _first(in_stage.order_by(*order), length)


def _together(heads: Iterable[Query]) -> Prepared[Any]:
    return Prepared(union_all(*(select(head.subquery()) for head in heads)))


def _marked(query: Query, is_head: ColumnElement[bool]) -> Query:
    return query.add_columns(is_head.label("is_head"))


_ALL = _CANDIDATE.where(_IN_PROJECT)
_HEADS = _together(_head(_ALL, stage, _HEAD_FOR_ANYONE) for stage in OPEN_STAGES)
_LIST = select(Eligibility.item_id).where(Eligibility.annotator_id == bindparam("annotator_id"))
_SETTLED = select(ItemState.id).where(_IN_PROJECT, ItemState.stage == "settled").limit(1)
_SOME_GOLD = _first(
    _ALL.where(ItemState.is_gold).order_by(ItemState.shuffle_key), _GOLD_SAMPLE
).subquery()
# From the end of the shuffled order, since boot takes its items from the start.
_SOME = States(
    _first(_ALL.where(ItemState.is_gold == false()).order_by(ItemState.shuffle_key.desc()), _SAMPLE)
)
_SKIPPED_IT = pairs.has_row(
    Task,
    _SOME_GOLD.c,
    Task.annotator_id == bindparam("annotator_id"),
    Task.state == literal_column("'skipped'"),
)


class GoldStock(NamedTuple):
    left: float
    skipped: int


class _Queries:
    """The statements for one kind of annotator, built once."""

    def __init__(self, listed: bool, short_list: bool, excludes: bool, defers: bool) -> None:
        rule = partial(pairs.open_to_annotator, listed=listed, excludes=excludes, defers=defers)
        theirs = _CANDIDATE.where(*rule())
        # Which of the two conditions is there decides which index the database starts from.
        in_project = theirs.where(ItemState.id.in_(_LIST) if short_list else _IN_PROJECT)
        heads = {stage: _head(in_project, stage, _HEAD_FOR_ONE) for stage in OPEN_STAGES}
        self.any_relabel = States(heads["relabel"])
        if not listed:
            # Only the top `_RELABEL_DEPTH` items are searched, or the query would scan every item
            # that this annotator has answered. The subquery's order is kept; a second ORDER BY
            # would make SQLite sort all its rows.
            front = _head(_ALL, "relabel", _RELABEL_DEPTH).subquery()
            heads["relabel"] = _first(select(front).where(*rule(front.c)), _HEAD_FOR_ONE)
        self.heads = _together(heads.values())
        shortlisted = theirs.where(among(ItemState.id, "items"), _IS_OPEN)
        self.heads_and_shortlisted = _together(
            [*(_marked(head, true()) for head in heads.values()), _marked(shortlisted, false())]
        )
        gold = in_project.where(ItemState.is_gold).order_by(ItemState.shuffle_key)
        self.gold = States(_first(gold, 1))
        sides = (
            ItemState.shuffle_key >= bindparam("start"),
            ItemState.shuffle_key < bindparam("start"),
        )
        self.gold_from = _together(_first(gold.where(side), _GOLD_DRAWN_FROM) for side in sides)
        self.gold_sample: Prepared[tuple[bool, bool]] = Prepared(
            select(and_(*rule(_SOME_GOLD.c)), _SKIPPED_IT).select_from(_SOME_GOLD)
        )
        shuffled = _first(in_project.order_by(ItemState.shuffle_key), 1)
        urgent = ItemState.priority >= bindparam("priority")
        self.boot = States(shuffled.where(~ItemState.is_gold, _IS_OPEN, urgent))
        held = select(Task.item_id).where(Task.project_id == bindparam("project_id"), TASK_IS_OPEN)
        self.held = States(_first(theirs.where(ItemState.id.in_(held), ~ItemState.is_gold), 1))


_queries = cache(_Queries)


@cached(
    LRUCache(4096),
    key=lambda _, context, roster_index: (context.project.roster_stamp, roster_index),
    lock=threading.Lock(),
)
def _list_length(db: Connection, context: RoutingContext, roster_index: int) -> int:
    theirs = {"annotator_id": int(context.roster.ids[roster_index])}
    return db.scalar(_LIST.with_only_columns(func.count()), theirs) or 0


def _is_short(list_length: int, context: RoutingContext) -> bool:
    """Whether to start the query from the annotator's list of eligible items.

    That reads L rows for a list of length L. Finding k of them by scanning a queue of N items
    reads about kN / L.
    """
    return list_length**2 < _HEAD_FOR_ONE * context.project.item_count


class ForAnnotator:
    """Items that one annotator may be given."""

    def __init__(self, db: Connection, context: RoutingContext, roster_index: int) -> None:
        roster = context.roster
        self._db, self._context, self._roster_index = db, context, roster_index
        listed = bool(roster.listed[roster_index])
        short_list = listed and _is_short(_list_length(db, context, roster_index), context)
        defers = bool(context.project.min_human_answers and roster.is_model[roster_index])
        self._queries = _queries(listed, short_list, roster_index in roster.excluded_tags, defers)
        self._values: dict[str, Any] = {
            "project_id": context.project.id,
            "annotator_id": int(roster.ids[roster_index]),
            "excluded_tags": roster.excluded_tags.get(roster_index, []),
            "spare": pairs.spare_places(context.project),
        }

    def best(self) -> list[ItemState]:
        """The top of each stage's queue, and a random sample of the annotator's shortlist.

        Empty only if no item is open to them.
        """
        if drawn := self._draw_from_shortlist():
            found = self._queries.heads_and_shortlisted.every(self._db, items=drawn, **self._values)
            found += [] if any(state.is_head for state in found) else self._deeper()
        else:
            found = list(self._heads())
        taken = share.taken if (share := sharing.of(self._db)) else ()
        return [state for state in _distinct(found) if state.id not in taken]

    def next_gold(self) -> ItemState | None:
        """In the same order for everyone."""
        return self._queries.gold.first(self._db, **self._values)

    def draw_gold(self, rng: np.random.Generator) -> ItemState | None:
        """One of the few that follow a random point in the shuffled order, taken as a circle."""
        start = rng.random()
        found = self._queries.gold_from.every(self._db, start=start, **self._values)
        near = sorted(found, key=lambda state: ((state.shuffle_key - start) % 1, state.id))
        return near[rng.integers(min(len(near), _GOLD_DRAWN_FROM))] if near else None

    def gold_stock(self) -> GoldStock:
        """Exact for a small gold set. Of a large one a fixed sample is read: `left` is then an
        estimate, and `skipped` counts within the sample.
        """
        sample = self._queries.gold_sample.every(self._db, **self._values)
        left = sum(bool(is_open) for is_open, _ in sample)
        unread = self._context.project.gold_count - len(sample)
        skipped = sum(bool(was_skipped) for _, was_skipped in sample)
        return GoldStock(left + unread * (left + 1) / (len(sample) + 1), skipped)

    def next_boot(self) -> ItemState | None:
        """Everyone takes the most urgent items in the same random order, so newcomers overlap."""
        if not (heads := self._heads()):
            return None
        priority = max(heads, key=lambda state: (state.rank, -state.priority)).priority
        return self._queries.boot.first(self._db, priority=priority, **self._values)

    def any_held_by_others(self) -> bool:
        return self._queries.held.first(self._db, **self._values) is not None

    def _heads(self) -> Sequence[ItemState]:
        return self._queries.heads.every(self._db, **self._values) or self._deeper()

    def _deeper(self) -> Sequence[ItemState]:
        return self._queries.any_relabel.every(self._db, **self._values)

    def _draw_from_shortlist(self) -> list[int]:
        context = self._context
        places = ((each.plan.shortlists, each.columns[self._roster_index]) for each in context.each)
        if not (theirs := [lists[column] for lists, column in places if column < len(lists)]):
            return []
        shuffled = context.rng(self._roster_index).permutation(np.hstack(theirs))
        return list(shuffled[:_DRAWN_FROM_SHORTLIST].tolist())


def for_anyone(db: Connection, context: RoutingContext) -> list[ItemState]:
    return _distinct(_HEADS.every(db, project_id=context.project.id))


def sample(db: Connection, context: RoutingContext) -> tuple[list[ItemState], float]:
    """The open ones among some random items, and how many of the project's each stands for."""
    project = context.project
    drawn = [each for each in _SOME.every(db, project_id=project.id) if not each.withdrawn]
    scale = (project.item_count - project.gold_count) / max(len(drawn), 1)
    return [state for state in drawn if state.stage in OPEN_STAGES], scale


def any_settled(db: Connection, project_id: int) -> bool:
    return db.scalar(_SETTLED, {"project_id": project_id}) is not None


def _distinct(states: Sequence[ItemState]) -> list[ItemState]:
    """In a fixed order, so that both databases lead to the same choice."""
    return sorted({state.id: state for state in states}.values(), key=lambda state: state.id)
