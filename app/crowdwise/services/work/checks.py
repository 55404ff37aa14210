"""Gold items among an annotator's tasks. `core.schedule` says how often."""

import zlib

import numpy as np
from sqlalchemy import Connection, bindparam, literal_column, null, select, union_all

from crowdwise.core import schedule
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.db import rows
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Task
from crowdwise.questions.form import Codes
from crowdwise.services.selection import candidates, pairs
from crowdwise.services.selection.pair_scorer import PairScorer, Pick
from crowdwise.services.selection.routing_context import RoutingContext

_LOOK_BACK = 50
_ANSWERS = pairs.latest_answers(_LOOK_BACK)
# No index lists one annotator's tasks, so these are the latest skips of the whole project.
_SKIPS = (
    select(Task.id, Task.annotator_id, Task.purpose)
    .where(Task.project_id == bindparam("project_id"), Task.state == literal_column("'skipped'"))
    .order_by(Task.expires_at.desc())
    .limit(literal_column(str(_LOOK_BACK)))
    .subquery()
)
_GOLD = pairs.gold_of(_ANSWERS)
# Each row is a task, its answer and its item's gold. A skipped check has neither of the two.
_LATEST: Prepared[tuple[int, Codes | None, Codes | None]] = Prepared(
    union_all(
        select(_ANSWERS.c.task_id, _ANSWERS.c.codes, _GOLD).where(
            _ANSWERS.c.live, _ANSWERS.c.task_id.is_not(None), _GOLD.is_not(None)
        ),
        select(_SKIPS.c.id, null(), null()).where(
            _SKIPS.c.annotator_id == bindparam("annotator_id"), _SKIPS.c.purpose == "gold_check"
        ),
    )
)


def now_and_then(db: Connection, context: RoutingContext, work: Pick) -> Pick:
    """The work that was picked, or by chance a check in its place."""
    if not (context.strategy.is_bayesian and context.project.gold_count) or work.state.is_gold:
        return work
    in_boot = work.why.purpose == "boot"
    # The draw also hangs on the item that would be replaced, which the annotator has not seen.
    luck = context.rng(work.roster_index, int(work.state.shuffle_key * 2**52)).random()
    if luck >= schedule.most_checks(in_boot=in_boot):
        return work
    annotator = rows.load(db, Annotator, int(context.roster.ids[work.roster_index]))
    record = record_of(db, context, annotator)
    if luck >= schedule.check_chance(record, context.class_count, in_boot=in_boot):
        return work
    return draw(db, context, annotator) or work


def draw(db: Connection, context: RoutingContext, annotator: Annotator) -> Pick | None:
    """A gold item in this annotator's own order. Letting its lease lapse draws the same again."""
    roster_index = context.roster.index_of[annotator.id]
    occasion = [context.project.seed, zlib.crc32(annotator.name.encode()), annotator.answer_count]
    theirs = candidates.ForAnnotator(db, context, roster_index)
    if (state := theirs.draw_gold(np.random.default_rng(occasion))) is None:
        return None
    alone = context.roster.ids == annotator.id
    return PairScorer(db, context, [state], alone).pick(0, roster_index, "gold_check")


def record_of(
    db: Connection, context: RoutingContext, annotator: Annotator
) -> schedule.CheckRecord:
    skill, column = context.skill, context.column_of(annotator.id)
    latest = _LATEST.every(db, project_id=context.project.id, annotator_id=annotator.id)
    marks = sorted((task_id, context.form.credit(*both) >= 0.5) for task_id, *both in latest)
    stock = candidates.ForAnnotator(db, context, context.roster.index_of[annotator.id]).gold_stock()
    return schedule.CheckRecord(
        answer_count=annotator.answer_count + annotator.imported_count,
        accuracy=float(skill.accuracy[column]),
        spread=float(skill.spread[column]) if isinstance(skill, BayesianSkill) else 0.0,
        missed_lately=not all(right for _, right in marks[-2:]),
        gold_left=stock.left,
        gold_skipped=stock.skipped,
    )
