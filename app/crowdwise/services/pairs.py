"""Which (item, annotator) pairs may be bought, and what they are worth.

The rule is written twice, because it is asked in two directions: as SQL, to find items for one
annotator, and as a matrix, for a few items and every annotator. A test holds the two together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, bindparam, exists, literal, select, union_all

from crowdwise.core.arrays import Bools, Floats
from crowdwise.db.tables import Answer, Eligibility, ItemState, ItemTag, Project, Task
from crowdwise.services.situation import Situation

# Posteriors are stored in single precision, so probabilities that agree this far are equal.
PLACES = 6

_HELD_OR_SKIPPED = (Task.state == "open") | (Task.state == "skipped")
_ITEMS: Any = bindparam("items", expanding=True)
_USED = (
    select(Answer.item_id, Answer.annotator_id, literal(False)).where(
        Answer.item_id.in_(_ITEMS), Answer.live
    ),
    select(Task.item_id, Task.annotator_id, literal(False)).where(
        Task.item_id.in_(_ITEMS), _HELD_OR_SKIPPED
    ),
)
_LISTED = select(Eligibility.item_id, Eligibility.annotator_id, literal(True)).where(
    Eligibility.item_id.in_(_ITEMS)
)
_USED_ONLY, _USED_AND_LISTED = union_all(*_USED), union_all(*_USED, _LISTED)
_KEPT_FOR_PEOPLE = ~ItemState.is_gold & (
    ItemState.places_taken - ItemState.human_answers >= bindparam("spare")
)
_KEPT = select(ItemState.id).where(ItemState.id.in_(_ITEMS), _KEPT_FOR_PEOPLE)
_TAGS = select(ItemTag.item_id, ItemTag.tag).where(ItemTag.item_id.in_(_ITEMS))


def open_to_annotator(
    *, listed: bool, excludes: bool, yields: bool = False
) -> list[ColumnElement[bool]]:
    """Conditions on `ItemState`, with the parameters `annotator_id` and `excluded_tags`.

    A language model `yields` the places that people need, which takes the parameter `spare`.
    """
    annotator_id: Any = bindparam("annotator_id")
    answered = (Answer.item_id == ItemState.id) & (Answer.annotator_id == annotator_id)
    offered = (Task.item_id == ItemState.id) & (Task.annotator_id == annotator_id)
    conditions: list[ColumnElement[bool]] = [
        ~exists().where(answered, Answer.live),
        ~exists().where(offered, _HELD_OR_SKIPPED),
    ]
    if listed:
        theirs = Eligibility.annotator_id == annotator_id
        conditions.append(exists().where(theirs, Eligibility.item_id == ItemState.id))
    if excludes:
        excluded = ItemTag.tag.in_(bindparam("excluded_tags", expanding=True))
        conditions.append(~exists().where(ItemTag.item_id == ItemState.id, excluded))
    if yields:
        conditions.append(~_KEPT_FOR_PEOPLE)
    return conditions


def spare_places(project: Project) -> int:
    return project.max_answers_per_item - project.min_human_answers


def allowed(db: Connection, situation: Situation, item_ids: Sequence[int]) -> Bools:
    """(items, seats): eligible, not excluded, and not already answered, held or skipped."""
    roster = situation.roster
    row_of = {item_id: row for row, item_id in enumerate(item_ids)}
    eligible = np.tile(~roster.listed, (len(item_ids), 1))
    barred = np.zeros_like(eligible)
    query = _USED_AND_LISTED if roster.listed.any() else _USED_ONLY
    for item_id, annotator_id, is_listing in db.execute(query, {"items": item_ids}).all():
        if (seat := roster.seats.get(annotator_id)) is not None:
            (eligible if is_listing else barred)[row_of[item_id], seat] = True
    if roster.excluded_tags:
        for item_id, tag in db.execute(_TAGS, {"items": item_ids}):
            seats = [seat for seat, tags in roster.excluded_tags.items() if tag in tags]
            barred[row_of[item_id], seats] = True
    if situation.project.min_human_answers and roster.is_model.any():
        for item_id in db.scalars(
            _KEPT, {"items": item_ids, "spare": spare_places(situation.project)}
        ):
            barred[row_of[item_id], roster.is_model] = True
    return eligible & ~barred


def pack(row: Floats) -> bytes:
    return row.astype("<f4").tobytes()


def unpack(stored: Sequence[bytes | None], width: int, missing: float) -> Floats:
    """Stacks packed rows, with a row of `missing` for each that is absent."""
    filler = pack(np.full(width, missing))
    joined = b"".join(row or filler for row in stored)
    return np.frombuffer(joined, dtype="<f4").reshape(len(stored), width).astype(float)


@dataclass(frozen=True)
class Beliefs:
    """The stored arrays of some items."""

    prior: Floats
    posterior: Floats
    profiles: Floats

    @classmethod
    def of(cls, situation: Situation, states: Sequence[ItemState]) -> "Beliefs":
        classes, stamp = situation.class_count, situation.project.plan_stamp
        profiles = [state.profile if state.plan_stamp == stamp else None for state in states]
        width = situation.skill.profile_width
        return cls(
            prior=unpack([state.prior for state in states], classes, 1 / classes),
            posterior=unpack([state.posterior for state in states], classes, 1 / classes),
            profiles=unpack(profiles, width, np.nan) if width else np.zeros((len(states), 0)),
        )
