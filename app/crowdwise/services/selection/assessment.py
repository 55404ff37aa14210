"""Keeps each item's posterior, and its place in the queue, in step with its answers."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from sqlalchemy import Connection, case, select, update

from crowdwise.core import annotator_selection
from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.ranking import sampling
from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared, Write
from crowdwise.db.tables import ItemState, Project
from crowdwise.questions import form
from crowdwise.services.selection import findings, pairs, routing_context, stages
from crowdwise.services.selection.beliefs import Beliefs, Prospects, pack
from crowdwise.services.selection.routing_context import RoutingContext

CHUNK_SIZE = 1000
# Once an answered item reaches this confidence, it drops to the project's lowest priority.
_PRIORITY_SERVED = 0.9
_BACK_OF_QUEUE = -(2**40)
# Nobody is left who could be given it.
IS_EXHAUSTED = (ItemState.stage == "relabel") & (ItemState.rank == _BACK_OF_QUEUE)

_STATES: Prepared[ItemState] = Prepared(
    select(ItemState).where(among(ItemState.id, "items")).order_by(ItemState.id)
)


def _stored_rank(context: RoutingContext) -> Any:
    reopened = ItemState.places_taken < ItemState.least_places
    lacking = ItemState.human_answers < context.least_human_answers
    return 2 * ItemState.priority + case((lacking | reopened, 1), else_=0)


def recall_exhausted(db: Connection, project: Project) -> None:
    """Restores the rank of items that no annotator could be given, after the annotators change."""
    recalled = update(ItemState).where(ItemState.project_id == project.id, IS_EXHAUSTED)
    db.execute(recalled.values(rank=_stored_rank(routing_context.of(db, project))))


def order_for_ranking(db: Connection, context: RoutingContext) -> None:
    """As soon as that is the goal, since every task is then taken to be sampled."""
    need = sampling.need(ItemState.human_answers, ItemState.shuffle_key, ItemState.emphasis)
    others = update(ItemState).where(ItemState.project_id == context.project.id, ~IS_EXHAUSTED)
    db.execute(others.values(rank=_stored_rank(context), need=need, score=need))


def reassess(db: Connection, context: RoutingContext, item_ids: Sequence[int], **also: Any) -> None:
    """Recomputes these items from their stored priors and their live answers. The ids ascend.

    `also` are values to set in the same write.
    """
    for chunk in rows.chunks(item_ids, CHUNK_SIZE):
        # An item that an import has yet to reveal may have answers, and is assessed then.
        if not (states := load_states(db, chunk)):
            continue
        assessed = assess(db, context, states, Beliefs.of_each(context, states))
        alike = {name: [value] * len(states) for name, value in also.items()}
        rows.change_many(db, ItemState, [state.id for state in states], assessed | alike)


def after_answer(
    db: Connection, context: RoutingContext, stored: ItemState, *, closed_tasks: int
) -> Write:
    """All that a new answer changes in its item's state."""
    changed: dict[str, Any] = {
        "open_tasks": stored.open_tasks - closed_tasks,
        "revision": context.project.revision + 1,
    }
    states = [rows.replaced(stored, **changed)]
    assessed = assess(db, context, states, Beliefs.of_each(context, states))
    return rows.changing(ItemState, stored.id, **changed, **{k: v for k, [v] in assessed.items()})


def load_states(db: Connection, item_ids: Sequence[int]) -> Sequence[ItemState]:
    return _STATES.every(db, items=item_ids)


def assess(
    db: Connection,
    context: RoutingContext,
    states: Sequence[ItemState],
    beliefs: Sequence[Beliefs],
    *,
    fitted: Bools | None = None,
    predicted: Sequence[Bools] | None = None,
) -> dict[str, list[Any]]:
    """Each item's posteriors and scores, as columns of its state. It writes nothing.

    Items marked `fitted` keep the posteriors in `beliefs`; the others get them from their answers.
    `predicted` says for each question which items a model speaks for, in place of what is stored.
    """
    existing = pairs.Pairs(db, context, [state.id for state in states])
    given = existing.answers
    copied = np.bincount(given.item[given.copied], minlength=len(states))
    models = np.bincount(given.item[given.by_model], minlength=len(states))
    human = np.bincount(given.item, minlength=len(states)) - copied - models
    answers = human + models + copied
    rng = context.rng(context.project.revision, int(states[0].shuffle_key * 2**52))
    parts = [
        findings.of(each, existing, states, rng, fitted, predicted[position] if predicted else None)
        for position, each in enumerate(beliefs)
    ]
    deciding = [parts[question.position] for question in context.form.deciding]
    confidence = reduce(np.minimum, (part.confidence for part in deciding))
    need = reduce(np.add, (part.need for part in parts))
    allowed = existing.allowed() & context.useful
    prospects = Prospects([(part.context, part.profiles, part.posterior) for part in deciding])
    promise = prospects.promise(context.class_count, rng)
    score = _score(context, need, promise, allowed)
    if context.form.compares:
        keys, emphasis = np.array([(state.shuffle_key, state.emphasis) for state in states]).T
        sampled = list(map(context.is_sampled, human.tolist()))
        need, score = np.where(sampled, sampling.need(human, keys, emphasis), [need, score])
    rank = _rank(context, states, human, human + models > 0, confidence)
    confidences = list(zip(*(part.confidence.tolist() for part in parts), strict=True))
    counts = (confidences, human.tolist(), answers.tolist())
    return {
        "stage": stages.Rule(context).of_each(states, *counts),
        "posterior": pack(context.form, [part.posterior for part in parts]),
        "codes": list(map(form.packed, zip(*(part.codes for part in parts), strict=True))),
        "confidence": confidence.tolist(),
        **({} if context.question.alone else {"confidences": confidences}),
        "disputed": reduce(np.logical_or, (part.disputed for part in parts)).tolist(),
        "overruled": reduce(np.logical_or, (part.overruled for part in parts)).tolist(),
        "human_answers": human.tolist(),
        "model_answers": models.tolist(),
        "copied_answers": copied.tolist(),
        "rank": np.where((answers > 0) & ~allowed.any(axis=1), _BACK_OF_QUEUE, rank).tolist(),
        "need": need.tolist(),
        # An item with no allowed annotator sorts below all others.
        "score": np.where(allowed.any(axis=1), score, need - 10).tolist(),
    }


def _rank(
    context: RoutingContext,
    states: Sequence[ItemState],
    human: Ints,
    asked: Bools,
    confidence: Floats,
) -> Ints:
    """2 × priority, plus 1 while it lacks `min_human_answers` or is reopened. Higher goes first."""
    project = context.project
    reopened = np.array([state.places_taken < state.least_places for state in states])
    lacking = (human < context.least_human_answers) | reopened
    priority = np.array([state.priority for state in states])
    if context.strategy.overlap is None and not context.aims_at_ranking:
        served = asked & ~lacking & (confidence >= _PRIORITY_SERVED)
        priority = np.where(served, project.lowest_priority, priority)
    rank: Ints = 2 * priority + lacking
    return rank


def _score(context: RoutingContext, need: Floats, accuracy: Floats, allowed: Bools) -> Floats:
    """The value of the item's best allowed pair, stored so that an index can find it."""
    score = need
    if context.strategy.scores_pairs and allowed.any():
        rule, market = context.strategy.annotator_selection, context.market
        if len(need) > 1:
            accuracy, allowed, market = annotator_selection.best_at_each_price(
                accuracy, allowed, market
            )
        # The criterion's scale changes as labels come in. Dividing by a perfect annotator's value
        # keeps scores that were written at different times comparable.
        with_perfect = np.vstack([accuracy, np.ones_like(accuracy[0])])
        worth = annotator_selection.worth(rule, with_perfect, market)
        score = need * np.where(allowed, worth[:-1], 0).max(axis=1) / worth[-1].max()
    return score
