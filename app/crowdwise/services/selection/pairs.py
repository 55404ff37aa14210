"""Which (item, annotator) pairs may be bought, and what they are worth.

The rule is written twice, because it is asked in two directions: as SQL, to find items for one
annotator, and as a matrix, for a few items and every annotator. A test holds the two together.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, cast

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    case,
    false,
    literal,
    literal_column,
    null,
    select,
    union_all,
)

from crowdwise.core.arrays import Bools, Floats, Votes
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import (
    ANSWERS_BY_AUTHOR,
    TASK_IS_OPEN,
    Answer,
    Eligibility,
    Item,
    ItemState,
    ItemTag,
    Project,
    Task,
)
from crowdwise.questions.base import Question
from crowdwise.questions.form import Codes
from crowdwise.services.selection.routing_context import RoutingContext

_HELD_OR_SKIPPED = TASK_IS_OPEN | (Task.state == literal_column("'skipped'"))
# The kinds of row that relate an annotator to an item.
_ANSWER, _COPY, _TASK, _LISTING, _REJECTED = range(5)
# Nobody is asked again where their answer was rejected.
_LIVE_OR_REJECTED = Answer.live | (Answer.set_aside == literal_column("'rejected'"))
_NO_VALUES = null(), false()
_USED = (
    select(
        Answer.item_id,
        Answer.annotator_id,
        case((~Answer.live, _REJECTED), (Answer.source == "knowledge_base", _COPY), else_=_ANSWER),
        Answer.codes,
        Answer.swapped,
    ).where(among(Answer.item_id, "items"), _LIVE_OR_REJECTED),
    select(Task.item_id, Task.annotator_id, literal(_TASK), *_NO_VALUES).where(
        among(Task.item_id, "items"), _HELD_OR_SKIPPED
    ),
)
_LISTED = select(
    Eligibility.item_id, Eligibility.annotator_id, literal(_LISTING), *_NO_VALUES
).where(among(Eligibility.item_id, "items"))
_Relation = tuple[int, int, int, Codes | None, bool]
_USED_ONLY: Prepared[_Relation] = Prepared(union_all(*_USED))
_USED_AND_LISTED: Prepared[_Relation] = Prepared(union_all(*_USED, _LISTED))


def _kept_for_people(state: Any) -> Any:
    return ~state.is_gold & (state.places_taken - state.human_answers >= bindparam("spare"))


_KEPT: Prepared[int] = Prepared(
    select(ItemState.id).where(among(ItemState.id, "items"), _kept_for_people(ItemState))
)
_GOLD: Prepared[tuple[int, Codes]] = Prepared(
    select(Item.id, Item.gold).where(among(Item.id, "items"), Item.gold.is_not(None))
)
_TAGS: Prepared[tuple[int, str]] = Prepared(
    select(ItemTag.item_id, ItemTag.tag).where(among(ItemTag.item_id, "items"))
)


def has_row(model: Any, state: Any, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Looked up item by item.

    The offset keeps PostgreSQL from making a join of it, which would read the whole table if that
    was small when the plan was made.
    """
    its = select(model.item_id).where(model.item_id == state.id, *conditions)
    return its.correlate_except(model).suffix_with("OFFSET 0", dialect="postgresql").exists()


def open_to_annotator(
    state: Any = ItemState, *, listed: bool, excludes: bool, defers: bool = False
) -> list[ColumnElement[bool]]:
    """Conditions on `state`, with the parameters `annotator_id` and `excluded_tags`.

    A language model `defers` to people: it is not given an item whose remaining places are needed
    for `min_human_answers`. That takes the parameter `spare`.
    """
    annotator_id: Any = bindparam("annotator_id")
    conditions: list[ColumnElement[bool]] = [
        ~has_row(Answer, state, Answer.annotator_id == annotator_id, _LIVE_OR_REJECTED),
        ~has_row(Task, state, Task.annotator_id == annotator_id, _HELD_OR_SKIPPED),
    ]
    if listed:
        conditions.append(has_row(Eligibility, state, Eligibility.annotator_id == annotator_id))
    if excludes:
        conditions.append(~has_row(ItemTag, state, among(ItemTag.tag, "excluded_tags")))
    if defers:
        conditions.append(~_kept_for_people(state))
    return conditions


def latest_answers(most: int, *conditions: ColumnElement[bool]) -> Any:
    """A subquery, with the parameter `annotator_id`.

    With a plain equality, PostgreSQL would go back through everyone's answers to find theirs.
    """
    theirs = Answer.annotator_id.between(bindparam("annotator_id"), bindparam("annotator_id"))
    return (
        select(Answer.task_id, Answer.item_id, Answer.codes, Answer.live, Answer.created_at)
        .where(theirs, ANSWERS_BY_AUTHOR, *conditions)
        .order_by(Answer.annotator_id.desc(), Answer.id.desc())
        .limit(literal_column(str(most)))
        .subquery()
    )


def gold_of(answers: Any) -> ColumnElement[Codes | None]:
    return select(Item.gold).where(Item.id == answers.c.item_id).scalar_subquery().label("gold")


def spare_places(project: Project) -> int:
    return project.max_answers_per_item - project.min_human_answers


class Pairs:
    """Who has answered, holds, has skipped or is listed for each of some items."""

    def __init__(self, db: Connection, context: RoutingContext, item_ids: Sequence[int]) -> None:
        self._db, self._context, self._item_ids = db, context, item_ids
        self._row_of = {item_id: row for row, item_id in enumerate(item_ids)}
        query = _USED_AND_LISTED if context.roster.listed.any() else _USED_ONLY
        self._relations = query.every(db, items=item_ids)

    @cached_property
    def _live(self) -> list[_Relation]:
        return sorted(each for each in self._relations if each[2] in (_ANSWER, _COPY))

    @cached_property
    def answers(self) -> Votes:
        """Who has answered, by item and annotator id. It has no labels."""
        numbers = [(self._row_of[item], who, kind, turn) for item, who, kind, _, turn in self._live]
        row, annotator, kind, swapped = np.array(numbers, dtype=int).reshape(-1, 4).T
        by_model = (annotator[:, None] == self._context.roster.model_ids).any(axis=1)
        return Votes(row, annotator, np.zeros_like(row), kind == _COPY, by_model, swapped > 0)

    def votes(self, question: Question, *, without: int | None = None) -> Votes:
        """On the question's variables. `without` is an annotator to leave out."""
        given, skill = self.answers, self._context.plans[question.position].skill
        votes = replace(given, annotator=skill.columns(given.annotator))
        codes = [question.code_of(each[3]) for each in self._live]
        if None in codes or without is not None:
            kept = np.array([each is not None for each in codes], dtype=bool)
            kept &= given.annotator != without
            votes, codes = votes.where(kept), list(compress(codes, kept))
        return votes.on_variables(question.split(cast(list[int], codes)))

    @cached_property
    def gold(self) -> dict[int, Codes]:
        """By row. A lone question's gold closes its item, so only with several is it read."""
        found = [] if self._context.question.alone else _GOLD.every(self._db, items=self._item_ids)
        return {self._row_of[item_id]: gold for item_id, gold in found}

    def allowed(self) -> Bools:
        """(items, roster): eligible, not excluded, and not already answered, held or skipped."""
        project, roster, row_of = self._context.project, self._context.roster, self._row_of
        eligible = np.tile(~roster.listed, (len(self._item_ids), 1))
        barred = np.zeros_like(eligible)
        for item_id, annotator_id, kind, *_ in self._relations:
            if (roster_index := roster.index_of.get(annotator_id)) is not None:
                (eligible if kind == _LISTING else barred)[row_of[item_id], roster_index] = True
        if roster.excluded_tags:
            for item_id, tag in _TAGS.every(self._db, items=self._item_ids):
                excluding = [index for index, tags in roster.excluded_tags.items() if tag in tags]
                barred[row_of[item_id], excluding] = True
        if project.min_human_answers and roster.is_model.any():
            kept = _KEPT.scalars(self._db, items=self._item_ids, spare=spare_places(project))
            for item_id in kept:
                barred[row_of[item_id], roster.is_model] = True
        return eligible & ~barred


def allowed(db: Connection, context: RoutingContext, item_ids: Sequence[int]) -> Bools:
    return Pairs(db, context, item_ids).allowed()


def pack(row: Floats) -> bytes:
    return row.astype("<f4").tobytes()


def pack_each(table: Floats) -> list[bytes]:
    packed, size = pack(table), 4 * table.shape[1]
    return [packed[row * size : (row + 1) * size] for row in range(len(table))]


def unpack(stored: Sequence[bytes | None], width: int, missing: float) -> Floats:
    """Stacks packed rows, with a row of `missing` for each that is absent."""
    filler = b"" if all(stored) else pack(np.full(width, missing))
    joined = b"".join(row or filler for row in stored)
    return np.frombuffer(joined, dtype="<f4").reshape(len(stored), width).astype(float)
