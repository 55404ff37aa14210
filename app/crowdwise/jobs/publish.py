"""Puts a retrain's outcome into use, in transactions short enough not to hold up annotators.

The plan is switched first, and the items follow in chunks. Until its chunk is written an item
keeps its old posterior, and is routed by overall accuracy like an item newer than the plan.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, select

from crowdwise.core import shortlists
from crowdwise.core.arrays import Bools
from crowdwise.core.plan import Plan
from crowdwise.db import rows, tables
from crowdwise.db.database import Database
from crowdwise.db.tables import TASK_IS_OPEN, Answer, Project, Task, now
from crowdwise.jobs.snapshot import Snapshot
from crowdwise.learning.lesson import Outcome
from crowdwise.learning.predictor import Predictor
from crowdwise.services import assessment, events, lookup, pairs, situation, waking
from crowdwise.services.predictions import CLASSIFIER_VERSION
from crowdwise.services.situation import Situation


def publish(
    database: Database, snapshot: Snapshot, outcome: Outcome, report: Callable[[float], None]
) -> None:
    stamp = _switch_plan(database, snapshot, outcome)
    count = len(snapshot.item_ids)
    for start in range(0, count if stamp else 0, assessment.CHUNK_SIZE):
        with database.write() as db:
            here = situation.reload(db, snapshot.project.id)
            if here.project.plan_stamp != stamp:
                return
            _write_items(db, here, snapshot, outcome, slice(start, start + assessment.CHUNK_SIZE))
        report(start / count)
    with database.write() as db:
        waking.wake_models(db, snapshot.project.id)


def _switch_plan(database: Database, snapshot: Snapshot, outcome: Outcome) -> str | None:
    """The new plan's stamp, or None if a retrain that saw more has already finished."""
    lesson, project_id = snapshot.lesson, snapshot.project.id
    wanted = ~lesson.is_gold
    lists = shortlists.build(
        outcome.skill,
        outcome.profiles[wanted],
        outcome.posterior[wanted],
        snapshot.item_ids[wanted],
    )
    plan = {
        "id": project_id,
        "arrays": Plan(outcome.skill, lists).to_bytes(),
        "classifier": _classifier_file(snapshot, outcome),
        "classifier_version": CLASSIFIER_VERSION,
    }
    checkpoint = _checkpoint(snapshot, outcome)
    stamp, revision = lookup.new_stamp(), snapshot.project.revision
    with database.write() as db:
        before = situation.reload(db, project_id)
        if before.project.trained_revision > revision:
            return None
        at_chance = outcome.skill.at_chance[outcome.skill.columns(before.roster.ids)]
        for annotator_id in before.roster.ids[before.useful & at_chance & ~before.roster.on_trial]:
            benched = rows.load(db, tables.Annotator, int(annotator_id))
            events.annotator_paused(db, benched, "at_chance")
        db.execute(delete(tables.Plan).where(tables.Plan.id == project_id))
        rows.create(db, tables.Plan, **plan)
        rows.change(
            db, Project, project_id, plan_stamp=stamp, trained_revision=revision, trained_at=now()
        )
        rows.create(db, tables.Checkpoint, **checkpoint)
    return stamp


def _checkpoint(snapshot: Snapshot, outcome: Outcome) -> dict[str, Any]:
    lesson, project = snapshot.lesson, snapshot.project
    labelled = _predicted(snapshot, outcome) | lesson.has_votes(lesson.answers + lesson.copies)
    confidence = np.where(lesson.is_gold, 1, outcome.posterior.max(axis=1) * labelled)
    return {
        "project_id": project.id,
        "spent": project.spent,
        "answer_count": project.answer_count,
        "estimated_accuracy": float(confidence.mean()),
    }


def _predicted(snapshot: Snapshot, outcome: Outcome) -> Bools:
    predicted: Bools = snapshot.lesson.pool.has_content & (outcome.classify is not None)
    return predicted


def _classifier_file(snapshot: Snapshot, outcome: Outcome) -> bytes | None:
    if outcome.classify is None:
        return None
    return Predictor(
        classes=snapshot.project.classes,
        feature_names=snapshot.project.feature_names,
        encoders=snapshot.encoders,
        encoder=snapshot.lesson.pool.encoder,
        model=outcome.classify.describe(),
    ).to_bytes()


def _write_items(
    db: Connection, here: Situation, snapshot: Snapshot, outcome: Outcome, chunk: slice
) -> None:
    states = assessment.load_states(db, snapshot.item_ids[chunk].tolist())
    upset = _write_copies(db, snapshot, outcome, chunk)
    # Where answers came in during training, the posterior is worked out again on the new prior.
    revision = snapshot.project.revision
    fitted = np.array([state.revision <= revision and state.id not in upset for state in states])
    beliefs = pairs.Beliefs(outcome.prior[chunk], outcome.posterior[chunk], outcome.profiles[chunk])
    predicted = _predicted(snapshot, outcome)[chunk]
    also = [
        {
            "plan_stamp": here.project.plan_stamp,
            "prior": pairs.pack(prior),
            "profile": pairs.pack(profile),
            "predicted": is_predicted,
        }
        for prior, profile, is_predicted in zip(
            beliefs.prior, beliefs.profiles, predicted.tolist(), strict=True
        )
    ]
    assessment.write(db, here, states, beliefs, fitted=fitted, also=also)


def _write_copies(db: Connection, snapshot: Snapshot, outcome: Outcome, chunk: slice) -> set[int]:
    """Retires and adds knowledge-base answers. Gives the items where one could not be added."""
    lesson, new = snapshot.lesson, outcome.new_copies
    in_chunk = set(snapshot.item_ids[chunk].tolist())
    outdated = [answer for answer, item in snapshot.outdated_copies.items() if item in in_chunk]
    rows.change_many(db, Answer, [{"row_id": answer, "live": False} for answer in outdated])

    here = (new.item >= chunk.start) & (new.item < chunk.stop)
    copies: list[dict[str, Any]] = [
        {
            "project_id": snapshot.project.id,
            "item_id": int(snapshot.item_ids[item]),
            "annotator_id": int(lesson.annotator_ids[lesson.answers.annotator[original]]),
            "label": int(lesson.answers.label[original]),
            "source": "knowledge_base",
            "original_id": int(snapshot.answer_ids[original]),
        }
        for item, original in zip(new.item[here], new.original[here], strict=True)
    ]
    if not copies:
        return set()
    taken = _taken_pairs(db, np.unique(snapshot.item_ids[new.item[here]]).tolist())
    corrected = _superseded(db, np.unique(snapshot.answer_ids[new.original[here]]).tolist())
    free, upset = [], set()
    for copy in copies:
        if (copy["item_id"], copy["annotator_id"]) in taken or copy["original_id"] in corrected:
            upset.add(copy["item_id"])
        else:
            free.append(copy)
    rows.create_many(db, Answer, free)
    return upset


def _superseded(db: Connection, answer_ids: list[int]) -> set[int]:
    return set(db.scalars(select(Answer.id).where(Answer.id.in_(answer_ids), ~Answer.live)))


def _taken_pairs(db: Connection, item_ids: list[int]) -> set[tuple[int, int]]:
    """Pairs that were answered or leased, perhaps since the snapshot."""
    answered = select(Answer.item_id, Answer.annotator_id).where(Answer.live)
    held = select(Task.item_id, Task.annotator_id).where(TASK_IS_OPEN)
    query = answered.where(Answer.item_id.in_(item_ids)).union(
        held.where(Task.item_id.in_(item_ids))
    )
    return {(item_id, annotator_id) for item_id, annotator_id in db.execute(query)}
