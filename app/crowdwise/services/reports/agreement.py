"""How far people agree, and which classes they mix up."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sqlalchemy import Connection, Select, select

from crowdwise.core import statistics
from crowdwise.core.arrays import Floats, Ints, sum_by
from crowdwise.db.tables import Answer, ItemState, Task
from crowdwise.db.tables.codes import code_in
from crowdwise.questions.base import Question
from crowdwise.schemas.reports import Agreement, Alpha, ConfusedPair
from crowdwise.services.common import lookup
from crowdwise.services.selection import routing_context

NOTE = (
    "Routing asks again where the label is in doubt, so the items with several answers are the "
    "hard ones, and alpha over all of them understates how well people agree. Newcomers' first "
    "tasks are drawn at random, so alpha over those is the fairer figure."
)
_PAIRS_SHOWN = 20
_COUNTS_AT_ONCE = 500_000


def get(db: Connection, project_id: int, asked: str | None = None) -> Agreement:
    project = lookup.project(db, project_id)
    question = lookup.question(project, asked)
    code = code_in(Answer.codes, question)
    overlapping = (
        select(Answer.item_id, code)
        .join_from(ItemState, Answer, Answer.item_id == ItemState.id)
        .where(ItemState.project_id == project_id, ItemState.human_answers > 1)
        .where(
            code.is_not(None), ~ItemState.withdrawn, Answer.live, Answer.source != "knowledge_base"
        )
        .where(
            Answer.annotator_id.not_in(routing_context.of(db, project).roster.model_ids.tolist())
        )
    )
    first_tasks = overlapping.join(Task, Task.id == Answer.task_id).where(Task.purpose == "boot")
    alpha, together = _measure(db, question, overlapping)
    return Agreement(
        all_items=alpha,
        first_tasks=_measure(db, question, first_tasks)[0],
        note=NOTE,
        confused_pairs=_confused_pairs(question, together),
    )


def _measure(db: Connection, question: Question, query: Select[int, int]) -> tuple[Alpha, Floats]:
    """Alpha, and for each pair of classes how many items got the two from different people."""
    item_count, size = 0, len(question.classes)
    coincidence, together = np.zeros((question.class_count,) * 2), np.zeros((size, size))
    for answers, counts in _counts(db, query, question):
        item_count += len(counts)
        variables = counts.reshape(-1, question.class_count)
        # Each variable is held against its own frequencies, or a rare tag would pass for agreement.
        coincidence = coincidence + np.array(
            [
                statistics.coincidences(variables[k :: question.variables])
                for k in range(question.variables)
            ]
        )
        chosen = question.chances(counts)
        disputed = (chosen > 0) & (chosen < answers[:, None])
        disputed = disputed[disputed.any(axis=1)].astype(float)
        together += disputed.T @ disputed
    alpha = _alpha(question, coincidence) if item_count else None
    return Alpha(value=alpha and round(alpha, 4), item_count=item_count), together


def _alpha(question: Question, coincidences: Floats) -> float | None:
    """The mean over the variables, each weighed by how much its answers vary. (K, C, C)."""
    alpha = partial(statistics.krippendorff_alpha, ordered=question.scale.ordered)
    alphas = np.array([alpha(each) for each in coincidences], dtype=float)
    totals, known = coincidences.sum(axis=2), ~np.isnan(alphas)
    spread = totals.sum(axis=1) ** 2 - (totals**2).sum(axis=1)
    return float(np.average(alphas[known], weights=spread[known])) if known.any() else None


def _counts(
    db: Connection, query: Select[int, int], question: Question
) -> Iterator[tuple[Ints, Floats]]:
    """For items with two or more answers: how many (N,), and by class (N, width). In blocks."""
    found = db.execute(query).all()
    item = np.unique([row[0] for row in found], return_inverse=True)[1]
    at_once = _COUNTS_AT_ONCE // question.width
    for block in np.unique(item // at_once):
        within = np.flatnonzero(item // at_once == block)
        row = item[within] % at_once
        counts = sum_by(
            row, question.certain([found[at][1] for at in within.tolist()]), row.max() + 1
        )
        answers = np.bincount(row)
        yield answers[answers > 1], counts[answers > 1]


def _confused_pairs(question: Question, together: Floats) -> list[ConfusedPair]:
    pairs = sorted(np.argwhere(np.triu(together, 1)).tolist(), key=lambda at: -together[*at])
    return [
        ConfusedPair(classes=[question.classes[each] for each in at], item_count=int(together[*at]))
        for at in pairs[:_PAIRS_SHOWN]
    ]
