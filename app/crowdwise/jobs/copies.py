"""The knowledge-base answers that a retrain retires and adds."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from crowdwise.core.arrays import Ints
from crowdwise.db import rows
from crowdwise.db.tables import TASK_IS_OPEN, Answer, Task
from crowdwise.jobs.snapshot import Snapshot
from crowdwise.learning.training_data import TrainingResult


class Changes(NamedTuple):
    outdated: list[int]
    new: list[dict[str, Any]]

    def write(self, db: Connection) -> set[int]:
        """Gives the items where a copy could not be added."""
        rows.change_alike(db, Answer, self.outdated, live=False)
        taken = _taken_pairs(db, list({copy["item_id"] for copy in self.new}))
        corrected = _superseded(db, list({copy["original_id"] for copy in self.new}))
        free, missing_copies = [], set()
        for copy in self.new:
            if (copy["item_id"], copy["annotator_id"]) in taken or copy["original_id"] in corrected:
                missing_copies.add(copy["item_id"])
            else:
                free.append(copy)
        rows.create_many(db, Answer, free)
        return missing_copies


def changes(snapshot: Snapshot, result: TrainingResult, at: Ints) -> Changes | None:
    """For the items at these consecutive positions, or None. Only a lone question has copies."""
    data, new = snapshot.data[0], result.new_copies
    first, last = snapshot.item_ids[at[[0, -1]]].tolist()
    outdated = [copy for copy, item in snapshot.outdated_copies.items() if first <= item <= last]
    in_run = (new.item >= at[0]) & (new.item <= at[-1])
    copies = [
        {
            "project_id": snapshot.project.id,
            "item_id": int(snapshot.item_ids[item]),
            "annotator_id": int(data.annotator_ids[data.answers.annotator[original]]),
            "codes": (int(data.answers.label[original, 0]),),
            "source": "knowledge_base",
            "original_id": int(snapshot.answer_ids[original]),
        }
        for item, original in zip(new.item[in_run], new.original[in_run], strict=True)
    ]
    return Changes(outdated, copies) if outdated or copies else None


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
