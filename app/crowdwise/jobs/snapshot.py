"""Reads everything that a retrain learns from, as of one moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection, func, select
from sqlalchemy.orm import aliased

from crowdwise.core.arrays import NO_GOLD, Ints, Votes
from crowdwise.db.database import Database
from crowdwise.db.tables import Annotator, Answer, Item, Project
from crowdwise.jobs import contents
from crowdwise.learning.embedding import BUILT_IN, Encoders
from crowdwise.learning.item_pool import Pool
from crowdwise.learning.training_data import TrainingData
from crowdwise.questions.base import Question
from crowdwise.questions.form import Codes
from crowdwise.services.common import lookup
from crowdwise.services.projects import imported_predictions
from crowdwise.services.selection import routing_context

# Encoding and clustering depend on the items alone, and most retrains bring only new answers.
_pools: LRUCache[tuple[object, ...], Pool] = LRUCache(2)


@dataclass(frozen=True)
class Snapshot:
    project: Project
    encoders: Encoders
    data: list[TrainingData]
    """One for each question."""
    item_ids: Ints
    """(N,), ascending."""
    answer_ids: Ints
    """One for each of the first question's answers."""
    outdated_copies: dict[int, int]
    """The item of each knowledge-base answer that should no longer count, by answer id."""


def take(database: Database, project_id: int, encoders: Encoders = BUILT_IN) -> Snapshot | None:
    """None for a project with no items. What `encoders` have not yet encoded counts as absent."""
    with database.snapshot() as db:
        project = lookup.project(db, project_id)
        if not project.item_count:
            return None
        context = routing_context.of(db, project)
        ids, gold = zip(*db.execute(contents.of_items(project_id, Item.id, Item.gold)), strict=True)
        numbers, said = _live_answers(db, project_id)
        expected = _expected_accuracies(db, project_id)
        predictions = [imported_predictions.read(db, project, q) for q in context.form.routed]
        encoded = contents.encoded_count(db, project_id, encoders)
        key = (project.items_stamp, project.seed, encoders, encoded)
        fresh = None if key in _pools else contents.read(db, project_id, encoders)
    if fresh is not None:
        _pools[key] = Pool(fresh.plain, project.seed, fresh.embeddings)

    answer_id, item_id, annotator_id, swapped, copied, orphaned, task_id = numbers
    item_ids = np.array(ids)
    annotator_ids = np.union1d(annotator_id, np.array(list(expected), dtype=int))
    annotator = np.searchsorted(annotator_ids, annotator_id)
    by_model = np.isin(annotator_id, context.roster.model_ids)
    item = np.searchsorted(item_ids, item_id)
    human_answers = np.bincount(item[(copied == 0) & ~by_model], minlength=len(item_ids))
    may_copy = (human_answers >= project.min_human_answers) & np.array([not g for g in gold])
    wanted = may_copy[item] & (orphaned == 0) & (context.strategy.knowledge_base != "off")
    accuracies = np.array([expected.get(each, np.nan) for each in annotator_ids.tolist()])

    def about(question: Question) -> tuple[TrainingData, Ints]:
        labels = _labels(question, said)
        votes = Votes(item, annotator, labels, copied > 0, by_model, swapped > 0)
        given = ~votes.copied & (labels[:, 0] != NO_GOLD)
        theirs = predictions[question.position]
        return TrainingData(
            strategy=context.strategy,
            question=question,
            pool=_pools[key],
            gold=_labels(question, gold),
            annotator_ids=annotator_ids,
            expected_accuracy=accuracies,
            answers=votes.where(given),
            times=task_id[given],
            predictions=[p._replace(item=np.searchsorted(item_ids, p.item)) for p in theirs],
            copies=votes.where(votes.copied & wanted),
            may_copy=may_copy,
        ), answer_id[given]

    data, answer_ids = zip(*map(about, context.form.routed), strict=True)
    outdated = (copied > 0) & ~wanted
    retired = dict(zip(answer_id[outdated].tolist(), item_id[outdated].tolist(), strict=True))
    return Snapshot(project, encoders, list(data), item_ids, answer_ids[0], retired)


def _labels(question: Question, stored: Sequence[Codes | None]) -> Ints:
    """(len(stored), variables), with rows of NO_GOLD where the question has no value."""
    codes = list(map(question.code_of, stored))
    labels = question.split([code or 0 for code in codes])
    labels[[code is None for code in codes]] = NO_GOLD
    return labels


def _expected_accuracies(db: Connection, project_id: int) -> dict[int, float]:
    query = select(Annotator.id, Annotator.expected_accuracy).filter_by(project_id=project_id)
    return {id_: accuracy for id_, accuracy in db.execute(query) if accuracy is not None}


def _live_answers(db: Connection, project_id: int) -> tuple[Ints, list[Codes | None]]:
    """Not those to withdrawn items. A copy of one of those is an orphan."""
    original, source = aliased(Answer), aliased(Item)
    query = (
        select(
            Answer.id,
            Answer.item_id,
            Answer.annotator_id,
            Answer.swapped,
            Answer.source == "knowledge_base",
            original.live.is_(False) | source.withdrawn.is_(True),
            func.coalesce(Answer.task_id, 0),
            Answer.codes,
        )
        .join(Item, Item.id == Answer.item_id)
        .outerjoin(original, original.id == Answer.original_id)
        .outerjoin(source, source.id == original.item_id)
        .where(Answer.project_id == project_id, Answer.live, ~Item.withdrawn)
    )
    found = db.execute(query).all()
    columns = np.array([row[:-1] for row in found], dtype=int).reshape(-1, 7).T
    # By item and annotator, so that the order in which answers arrived decides nothing.
    order = np.lexsort((columns[2], columns[1]))
    return columns[:, order], [found[at][-1] for at in order.tolist()]
