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
from crowdwise.questions.form import Form
from crowdwise.services.common import lookup
from crowdwise.services.projects import imported_predictions
from crowdwise.services.selection import routing_context

# Encoding and clustering depend on the items alone, and most retrains bring only new answers.
_pools: LRUCache[tuple[object, ...], Pool] = LRUCache(2)


@dataclass(frozen=True)
class Snapshot:
    project: Project
    encoders: Encoders
    data: TrainingData
    item_ids: Ints
    """(N,), ascending."""
    answer_ids: Ints
    """One for each of `data.answers`."""
    outdated_copies: dict[int, int]
    """The item of each knowledge-base answer that should no longer count, by answer id."""


def take(database: Database, project_id: int, encoders: Encoders = BUILT_IN) -> Snapshot | None:
    """None for a project with no items. What `encoders` have not yet encoded counts as absent."""
    with database.snapshot() as db:
        project = lookup.project(db, project_id)
        if not project.item_count:
            return None
        items = contents.of_items(project_id, Item.id, func.coalesce(Item.gold, NO_GOLD))
        item_ids, gold = _columns(db.execute(items).all(), 2)
        answer_id, item_id, annotator_id, label, copied, orphaned, task_id = _live_answers(
            db, project_id
        )
        expected = _expected_accuracies(db, project_id)
        predictions = imported_predictions.read(db, project)
        model_ids = routing_context.of(db, project).roster.model_ids
        encoded = contents.encoded_count(db, project_id, encoders)
        key = (project.items_stamp, project.seed, encoders, encoded)
        fresh = None if key in _pools else contents.read(db, project_id, encoders)
    if fresh is not None:
        _pools[key] = Pool(fresh.plain, project.seed, fresh.embeddings)

    annotator_ids = np.union1d(annotator_id, np.array(list(expected), dtype=int))
    annotator = np.searchsorted(annotator_ids, annotator_id)
    by_model = np.isin(annotator_id, model_ids)
    item = np.searchsorted(item_ids, item_id)
    votes = Votes(item, annotator, label[:, None], copied > 0, by_model, copied < 0)
    human_answers = np.bincount(votes.item[~votes.copied & ~by_model], minlength=len(item_ids))
    may_copy = (human_answers >= project.min_human_answers) & (gold == NO_GOLD)
    strategy = lookup.strategy(project)
    wanted = may_copy[votes.item] & (orphaned == 0) & (strategy.knowledge_base != "off")
    outdated = votes.copied & ~wanted
    data = TrainingData(
        strategy=strategy,
        question=Form.of_classes(project.classes).question(),
        pool=_pools[key],
        gold=gold[:, None],
        annotator_ids=annotator_ids,
        expected_accuracy=np.array([expected.get(each, np.nan) for each in annotator_ids.tolist()]),
        answers=votes.where(~votes.copied),
        times=task_id[~votes.copied],
        predictions=[
            each._replace(item=np.searchsorted(item_ids, each.item), label=each.label[:, None])
            for each in predictions
        ],
        copies=votes.where(votes.copied & wanted),
        may_copy=may_copy,
    )
    retired = dict(zip(answer_id[outdated].tolist(), item_id[outdated].tolist(), strict=True))
    return Snapshot(project, encoders, data, item_ids, answer_id[~votes.copied], retired)


def _expected_accuracies(db: Connection, project_id: int) -> dict[int, float]:
    query = select(Annotator.id, Annotator.expected_accuracy).filter_by(project_id=project_id)
    return {id_: accuracy for id_, accuracy in db.execute(query) if accuracy is not None}


def _columns(found: Sequence[Sequence[int]], width: int) -> Ints:
    return np.array([tuple(row) for row in found], dtype=int).reshape(-1, width).T


def _live_answers(db: Connection, project_id: int) -> Ints:
    """Not those to withdrawn items. A copy of one of those is an orphan."""
    original, source = aliased(Answer), aliased(Item)
    query = (
        select(
            Answer.id,
            Answer.item_id,
            Answer.annotator_id,
            Answer.label,
            Answer.source == "knowledge_base",
            original.live.is_(False) | source.withdrawn.is_(True),
            func.coalesce(Answer.task_id, 0),
        )
        .join(Item, Item.id == Answer.item_id)
        .outerjoin(original, original.id == Answer.original_id)
        .outerjoin(source, source.id == original.item_id)
        .where(Answer.project_id == project_id, Answer.live, ~Item.withdrawn)
    )
    columns = _columns(db.execute(query).all(), 7)
    # By item and annotator, so that the order in which answers arrived decides nothing.
    return columns[:, np.lexsort((columns[2], columns[1]))]
