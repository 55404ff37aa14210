"""Items that the crowd has not settled, for a manager or a reviewer to decide."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from sqlalchemy import ColumnElement, Connection, and_, func, select

from crowdwise.db import rows
from crowdwise.db.tables import (
    IS_DISPUTED,
    IS_OVERRULED,
    IS_UNCHECKED,
    Annotator,
    Answer,
    Item,
    ItemState,
    Project,
    Task,
)
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.questions.base import Question
from crowdwise.questions.form import overlaid
from crowdwise.schemas.items import ReviewDecision
from crowdwise.schemas.questions import QuestionLabel
from crowdwise.schemas.review import ReviewItem, ReviewQueue, ReviewReason, Vote
from crowdwise.services.common import confidences, jobs, lookup
from crowdwise.services.projects import item_changes, item_status
from crowdwise.services.projects.provenance import Provenance
from crowdwise.services.quality import flags
from crowdwise.services.selection import pairs, routing_context
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import answers, leases, timing

# With no target of the project's own, a dispute is over at this confidence.
_SETTLED = 0.9
# Added to the probability that the label is wrong, for a flagged, skipped or overruled item.
_EXTRA_WEIGHT = 0.5
_UNDECIDED = ~ItemState.is_gold & ~ItemState.withdrawn


def _doubts(project: Project) -> list[tuple[ColumnElement[bool], float]]:
    """Each kind of doubtful item, and its weight. They do not overlap, and each has an index."""
    ours = (ItemState.project_id == project.id) & _UNDECIDED
    unsure = ours & item_status.is_under(project, project.target_confidence or _SETTLED)
    return [
        (and_(ours, IS_OVERRULED), _EXTRA_WEIGHT),
        (and_(unsure, IS_DISPUTED, ~ItemState.overruled), 0),
        (and_(unsure, IS_UNCHECKED, ~ItemState.disputed), 0),
    ]


def _skipped_by_all(db: Connection, context: RoutingContext) -> list[int]:
    """Skipped items with no answer, that nobody holds and nobody else could be given."""
    skipped = select(Task.item_id).where(
        Task.project_id == context.project.id, Task.state == "skipped"
    )
    unanswered = select(ItemState.id).where(
        ItemState.id.in_(skipped),
        ItemState.human_answers + ItemState.model_answers + ItemState.open_tasks == 0,
        _UNDECIDED,
    )
    return [
        item_id
        for chunk in rows.chunks(db.scalars(unanswered.order_by(ItemState.id)).all())
        for item_id, allowed in zip(chunk, pairs.allowed(db, context, chunk), strict=True)
        if not (allowed & context.useful).any()
    ]


class _Queue:
    """Doubts can be many and are read by index. Flags and skips are few, and are read whole."""

    def __init__(self, db: Connection, context: RoutingContext, *, for_manager: bool) -> None:
        self._db, self._project, self._doubts = db, context.project, _doubts(context.project)
        self._shown = partial(confidences.shown, context.project, context.question)
        self.reasons: dict[int, list[ReviewReason]] = defaultdict(list)
        self.values: dict[int, float] = {}
        # A flag on a gold item questions the gold, which only a manager may change.
        shown = ~ItemState.withdrawn if for_manager else _UNDECIDED
        self._add_asked_for(flags.flagged_items(db, context.project.id), "flagged", shown)
        self._add_asked_for(_skipped_by_all(db, context), "skipped", shown)
        disputed = self._in_doubt(sorted(self.values))
        for item_id in disputed:
            self.reasons[item_id].append("disputed")
        self._only_asked_for = len(self.values) - len(disputed)

    def _in_doubt(self, ids: Sequence[int]) -> list[int]:
        return [item_id for doubt, _ in self._doubts for item_id in self._confidences(ids, doubt)]

    def _confidences(self, ids: Sequence[int], condition: ColumnElement[bool]) -> dict[int, float]:
        query = select(ItemState.id, ItemState.confidence).where(condition)
        return {
            item_id: confidence
            for chunk in rows.chunks(ids)
            for item_id, confidence in self._db.execute(query.where(ItemState.id.in_(chunk)))
        }

    def _add_asked_for(
        self, item_ids: Sequence[int], reason: ReviewReason, condition: ColumnElement[bool]
    ) -> None:
        for item_id, confidence in self._confidences(item_ids, condition).items():
            self.reasons[item_id].append(reason)
            self.values[item_id] = 1 - self._shown(confidence) + _EXTRA_WEIGHT

    def total(self) -> int:
        counts = (select(func.count(ItemState.id)).where(doubt) for doubt, _ in self._doubts)
        return self._only_asked_for + sum(self._db.scalar(query) or 0 for query in counts)

    def holds(self, item_id: int) -> bool:
        return item_id in self.values or bool(self._in_doubt([item_id]))

    def first(self, count: int) -> list[int]:
        query = select(ItemState.id, ItemState.confidence)
        query = query.order_by(ItemState.confidence, ItemState.id).limit(count)
        for doubt, weight in self._doubts:
            for item_id, confidence in self._db.execute(query.where(doubt)):
                if item_id not in self.values:
                    self.reasons[item_id] = ["disputed"]
                    self.values[item_id] = 1 - self._shown(confidence) + weight
        return sorted(self.values, key=lambda item_id: (-self.values[item_id], item_id))[:count]


class _Unread:
    """Items that people have answered only too quickly.

    They are kept apart from the queue, which one hasty person would otherwise swamp.
    """

    def __init__(self, db: Connection, project: Project) -> None:
        self._db = db
        self.reasons: dict[int, list[ReviewReason]] = defaultdict(list)
        self.values: dict[int, float] = {}
        quick = select(Answer.item_id).join(Task).group_by(Answer.item_id)
        quick = quick.where(Answer.project_id == project.id, Answer.live, timing.TOO_QUICK)
        counts = quick.add_columns(func.count().label("answers")).subquery()
        self._query = (
            select(ItemState.id, ItemState.confidence)
            .join(counts, counts.c.item_id == ItemState.id)
            .where(_UNDECIDED, counts.c.answers >= ItemState.human_answers)
        )

    def total(self) -> int:
        return self._db.scalar(select(func.count()).select_from(self._query.subquery())) or 0

    def first(self, count: int) -> list[int]:
        query = self._query.order_by(ItemState.confidence, ItemState.id).limit(count)
        self.values = {item_id: 1 - confidence for item_id, confidence in self._db.execute(query)}
        return list(self.values)


def count(db: Connection, project: Project) -> int:
    return _Queue(db, routing_context.of(db, project), for_manager=True).total()


def page(db: Connection, project_id: int, window: rows.Window, *, for_manager: bool) -> ReviewQueue:
    project = lookup.project(db, project_id)
    queue = _Queue(db, routing_context.of(db, project), for_manager=for_manager)
    return _page(db, project, queue, window)


def too_quick(db: Connection, project_id: int, window: rows.Window) -> ReviewQueue:
    project = lookup.project(db, project_id)
    return _page(db, project, _Unread(db, project), window)


def _page(
    db: Connection, project: Project, queue: _Queue | _Unread, window: rows.Window
) -> ReviewQueue:
    total = queue.total()
    end = min(window.cursor + window.limit, total)
    shown = [_show(db, project, queue, item_id) for item_id in queue.first(end)[window.cursor :]]
    return ReviewQueue(results=shown, next_cursor=end if end < total else None, total=total)


def _show(db: Connection, project: Project, queue: _Queue | _Unread, item_id: int) -> ReviewItem:
    item, state = rows.load(db, Item, item_id), rows.load(db, ItemState, item_id)
    form, codes = lookup.form(project), overlaid(state.codes, item.gold)
    labels = {each.name: _label(project, each, item, state) for each in form.questions}
    sure = [labels[each.name].confidence or 0 for each in form.deciding if codes]
    given = answers.to_item(db, project, item_id)
    provenance = Provenance(db, project, [state])
    because = provenance.overruled_because(state)
    return ReviewItem(
        **dict(leases.show_content(item)),
        reasons=queue.reasons[item_id],
        unchecked=bool(state.imported_predictions and not (state.human_answers or state.is_gold)),
        overruled=because is not None,
        overruled_because=because,
        value=round(queue.values[item_id], 4),
        label=form.label(codes),
        labels=None if form.is_plain else labels,
        confidence=min(sure, default=None),
        answers=[
            Vote(
                annotator=each.annotator,
                label=each.label,
                values=each.values,
                too_quick=each.too_quick,
            )
            for each in given
            if each.source != "knowledge_base"
        ],
        predictions=provenance.predictions(state),
        flags=flags.open_on(db, item_id),
    )


def _label(project: Project, question: Question, item: Item, state: ItemState) -> QuestionLabel:
    if (gold := question.code_of(item.gold)) is not None:
        return QuestionLabel(label=question.value(gold), confidence=1)
    label = question.shown(question.code_of(state.codes))
    confidence = confidences.shown(project, question, confidences.of(state, question))
    return QuestionLabel(label=label, confidence=None if label is None else round(confidence, 4))


def decide(
    db: Connection, project_id: int, decision: ReviewDecision, reviewer_id: int | None
) -> None:
    """`reviewer_id` is None for a manager. A reviewer may also change a decision of their own."""
    context = leases.lock_and_expire(db, project_id)
    jobs.require_whole(db, project_id, jobs.UNDO)
    item = lookup.item(db, project_id, decision.item_id)
    place = "label" if decision.values is None else "values"
    if (decided := context.form.gold(decision.given, place)) is None:
        raise InvalidError(f"{place}: decide at least one question that is aggregated")
    label = overlaid(item.gold, decided)
    reviewer = None if reviewer_id is None else rows.load(db, Annotator, reviewer_id).name
    entitled = reviewer in (None, item.reviewed_by)
    if not entitled and not _Queue(db, context, for_manager=False).holds(item.id):
        raise ConflictError(f"item {item.name!r} is not in the review queue")
    flags.resolve(db, item.id)
    if label != item.gold:
        item_changes.set_gold(db, context.project, item, label, reviewed=True, reviewer=reviewer)
