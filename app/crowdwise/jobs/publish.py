"""Puts a retrain's outcome into use, in transactions short enough not to hold up annotators.

The plan is switched first, and the items follow in chunks. Until its chunk is written an item
keeps its old posterior, and is routed by overall accuracy like an item newer than the plan.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from crowdwise.core import item_tables, pacing, plan, shortlists
from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.pacing import NEVER_REACHED
from crowdwise.core.papers import agb
from crowdwise.core.plan import RoutingPlan
from crowdwise.db import rows, tables
from crowdwise.db.database import Database
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import ItemState, Project, now
from crowdwise.jobs import copies
from crowdwise.jobs.snapshot import Snapshot
from crowdwise.learning.predictor import Predictor
from crowdwise.learning.training_data import TrainingData, TrainingResult
from crowdwise.progress import Report
from crowdwise.services.common import events, lookup, stored_plans
from crowdwise.services.projects.predictions import CLASSIFIER_VERSION
from crowdwise.services.quality import accuracy
from crowdwise.services.selection import (
    assessment,
    beliefs,
    llm_scheduling,
    matchups,
    pairs,
    routing_context,
)
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import leases

# Annotators wait for at most one such write.
_WRITTEN_AT_ONCE = 250

# What a retrain replaces is not read. Any assessment changes `need`, so that shows one since.
_REPLACED = {"plan_stamp", "prior", "profile", "predicted", "posterior", "codes", "confidence"}
_REPLACED |= {"confidences", "disputed", "overruled", "score"}
_STATES: Prepared[ItemState] = Prepared(
    select(*(each for each in ItemState.__table__.c if each.key not in _REPLACED))
    .where(among(ItemState.id, "items"))
    .order_by(ItemState.id)
)

Columns = dict[str, list[Any]]
# One for each question.
Results = Sequence[TrainingResult]


def publish(database: Database, snapshot: Snapshot, results: Results, report: Report) -> None:
    stamp = _switch_plan(database, snapshot, results)
    if stamp is None:
        return
    if lookup.form(snapshot.project).compares:
        _emphasise(database, snapshot.project.id)
    count = len(snapshot.item_ids)
    for start in range(0, count, assessment.CHUNK_SIZE):
        at = np.arange(start, min(start + assessment.CHUNK_SIZE, count))
        if not _Chunk(database, snapshot, results, at).publish(stamp):
            return
        report(start / count)
    with database.write() as db:
        accuracy.recalibrate(db, snapshot.project.id)
        llm_scheduling.schedule_calls(db, snapshot.project.id)


def _emphasise(database: Database, project_id: int) -> None:
    with database.snapshot() as db:
        changed = matchups.changed_emphasis(db, project_id)
    for some in rows.chunks(sorted(changed), assessment.CHUNK_SIZE):
        with database.write() as db:
            lookup.project(db, project_id, lock=True)
            rows.change_many(db, ItemState, some, {"emphasis": [changed[each] for each in some]})


class _Summary(NamedTuple):
    """Of one question's posteriors."""

    confidence: Floats
    """(N,)."""
    doubt: Floats
    """(N,): in the item's most doubtful variable."""
    shares: Floats
    """(C,)."""


def _summary(data: TrainingData, result: TrainingResult) -> _Summary:
    question, count = data.question, len(data.gold)
    (confidence, doubt), shares = np.empty((2, count)), np.zeros(question.class_count)
    for at in item_tables.blocks(count, question.width):
        posterior = result.posterior[at]
        confidence[at] = question.decide(posterior)[1]
        doubt[at] = agb.least_confidence(beliefs.most_doubtful(question, posterior))
        shares += posterior.reshape(-1, question.class_count).sum(axis=0)
    return _Summary(confidence, doubt, shares / (count * question.variables))


def _plan(
    snapshot: Snapshot, data: TrainingData, result: TrainingResult, summary: _Summary
) -> RoutingPlan:
    wanted, question = ~data.is_gold, data.question
    lists = shortlists.build(
        result.skill,
        result.profiles[wanted],
        summary.doubt[wanted],
        question.class_count,
        snapshot.item_ids[wanted],
    )
    sure_enough = pacing.sure_enough(summary.shares, int((~data.answers.by_model).sum()))
    # A label's confidence is the product of its variables'.
    return RoutingPlan(result.skill, lists, min(sure_enough**question.variables, NEVER_REACHED))


def _switch_plan(database: Database, snapshot: Snapshot, results: Results) -> str | None:
    """The new plan's stamp, or None if a retrain that saw more has already finished."""
    project_id = snapshot.project.id
    summaries = list(map(_summary, snapshot.data, results))
    plans = [_plan(snapshot, *each) for each in zip(snapshot.data, results, summaries, strict=True)]
    checkpoint = _checkpoint(snapshot, results[0], summaries[0])
    stamp, revision = lookup.new_stamp(), snapshot.project.revision
    files: dict[tables.PlanFile, bytes | None] = {
        "arrays": plan.pack(plans),
        "classifier": _classifier_file(snapshot, results),
    }
    first_pieces = stored_plans.prepare(database, snapshot.project, stamp, files)
    with database.write() as db:
        before = routing_context.reload(db, project_id)
        if before.project.trained_revision > revision:
            return None
        at_chance = replace(before, plans=plans).at_chance(before.roster.ids)
        for annotator_id in before.roster.ids[before.useful & at_chance & ~before.roster.on_trial]:
            annotator = rows.load(db, tables.Annotator, int(annotator_id))
            events.annotator_paused(db, annotator, "at_chance")
        stored_plans.switch(db, project_id, **first_pieces, classifier_version=CLASSIFIER_VERSION)
        rows.change(
            db, Project, project_id, plan_stamp=stamp, trained_revision=revision, trained_at=now()
        )
        rows.create(db, tables.Checkpoint, **checkpoint)
    stored_plans.sweep(database, snapshot.project, before.project.plan_stamp)
    return stamp


def _checkpoint(snapshot: Snapshot, result: TrainingResult, summary: _Summary) -> dict[str, Any]:
    data, project = snapshot.data[0], snapshot.project
    answered = data.has_votes(data.answers + data.copies)
    labelled = answered | _predicted(data, result, slice(None))
    confidence = np.where(data.is_gold, 1, summary.confidence * labelled)
    return {
        "project_id": project.id,
        "spent": project.spent,
        "answer_count": project.answer_count,
        "estimated_accuracy": float(confidence.mean()),
    }


def _predicted(data: TrainingData, result: TrainingResult, at: Ints | slice) -> Bools:
    classified = data.pool.has_content[at] & (result.classify is not None)
    return np.asarray(classified | data.has_prediction[at])


def _classifier_file(snapshot: Snapshot, results: Results) -> bytes | None:
    if not any(result.classify for result in results):
        return None
    return Predictor(
        form=lookup.form(snapshot.project),
        feature_names=snapshot.project.feature_names,
        encoders=snapshot.encoders,
        encoder=snapshot.data[0].pool.encoder,
        models=[each.classify.describe() if each.classify else None for each in results],
    ).to_bytes()


class _Chunk:
    """Some of the snapshot's items. They are assessed with no lock, and then written."""

    def __init__(self, database: Database, snapshot: Snapshot, results: Results, at: Ints) -> None:
        self._database, self._snapshot, self._results, self._at = database, snapshot, results, at
        self._missing_copies: set[int] = set()

    def publish(self, stamp: str) -> bool:
        """False if the plan has been replaced meanwhile."""
        project_id = self._snapshot.project.id
        if changes := copies.changes(self._snapshot, self._results[0], self._at):
            with self._database.write() as db:
                if leases.lock_and_expire(db, project_id).project.plan_stamp != stamp:
                    return False
                self._missing_copies = changes.write(db)
        with self._database.snapshot() as db:
            earlier = routing_context.of(db, lookup.project(db, project_id))
            if earlier.project.plan_stamp != stamp:
                return False
            states = _STATES.every(db, items=self._snapshot.item_ids[self._at].tolist())
            columns = self._assess(db, earlier, states, self._at)
        for start in range(0, len(states), _WRITTEN_AT_ONCE):
            part = slice(start, start + _WRITTEN_AT_ONCE)
            with self._database.write() as db:
                context = routing_context.reload(db, project_id)
                if context.project.plan_stamp != stamp:
                    return False
                assessed = {name: values[part] for name, values in columns.items()}
                seen = states[part] if _rules(context) == _rules(earlier) else []
                self._write(db, context, self._at[part], assessed, seen)
        return True

    def _write(
        self,
        db: Connection,
        context: RoutingContext,
        at: Ints,
        columns: Columns,
        seen: Sequence[ItemState],
    ) -> None:
        """`columns` hold for the items that are still as `seen`. The rest are assessed again."""
        item_ids, unchanged = self._snapshot.item_ids[at].tolist(), set(seen)
        states = _STATES.every(db, items=item_ids)
        if stale := [row for row, state in enumerate(states) if state not in unchanged]:
            again = self._assess(db, context, [states[row] for row in stale], at[stale])
            for name, values in again.items():
                for row, value in zip(stale, values, strict=True):
                    columns[name][row] = value
        rows.change_many(db, ItemState, item_ids, columns)

    def _assess(
        self, db: Connection, context: RoutingContext, states: Sequence[ItemState], at: Ints
    ) -> Columns:
        results, revision = self._results, self._snapshot.project.revision
        # Where answers came in during training, the posterior is worked out again on the new prior.
        fitted = np.array(
            [s.revision <= revision and s.id not in self._missing_copies for s in states]
        )
        learned = [
            beliefs.Beliefs(each, result.prior[at], result.posterior[at], result.profiles[at])
            for each, result in zip(context.each, results, strict=True)
        ]
        predicted = [
            _predicted(*each, at) for each in zip(self._snapshot.data, results, strict=True)
        ]
        scores = assessment.assess(db, context, states, learned, fitted=fitted, predicted=predicted)
        return scores | {
            "plan_stamp": [context.project.plan_stamp] * len(states),
            "prior": beliefs.pack(context.form, [each.prior for each in learned]),
            "profile": pairs.pack_each(np.hstack([each.profiles for each in learned])),
            "predicted": np.logical_or.reduce(predicted).tolist(),
        }


def _rules(context: RoutingContext) -> tuple[object, ...]:
    """What an assessment depends on that is not in the item's own state."""
    project = context.project
    limits = (project.min_human_answers, project.max_answers_per_item, project.target_confidence)
    stopping = (project.goal, project.calibration)
    return context.strategy, project.roster_stamp, project.lowest_priority, *stopping, *limits
