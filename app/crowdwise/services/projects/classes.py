"""Changing a project's classes while it runs. Codes refer to a class by its position."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    func,
    select,
    update,
)

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.tables import (
    ANSWERS_ON_ITEM,
    ITEMS_IN_ORDER,
    Answer,
    Audit,
    AuditItem,
    Certificate,
    CertificateItem,
    ImportedPrediction,
    Item,
    ItemState,
    Project,
)
from crowdwise.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from crowdwise.questions.base import Question
from crowdwise.services.common import lookup, staging, stored_plans
from crowdwise.services.projects import imported_predictions
from crowdwise.services.selection import assessment, retrains, routing_context, stages
from crowdwise.services.selection.routing_context import RoutingContext


def add(db: Connection, project_id: int, name: str, asked: str | None = None) -> None:
    project, question = _lock(db, project_id, asked)
    if name in question.classes:
        raise ConflictError(f"{name!r} is already a class of {question.owner}")
    if (count := len(question.classes)) >= question.most_classes:
        raise TooLargeError(f"a question has at most {question.most_classes} classes")
    imported_predictions.reshape(db, project_id, question, range(count), count + 1)
    _store(db, project, question, [*question.classes, name])
    start_over(db, project)


def rename(db: Connection, project_id: int, old: str, new: str, asked: str | None = None) -> None:
    project, question = _lock(db, project_id, asked)
    _position(project, question, old)
    if new != old and new in question.classes:
        raise ConflictError(
            f"{new!r} is already a class of {question.owner}; merge the two instead"
        )
    classes = [new if name == old else name for name in question.classes]
    _store(db, project, question, classes, {old: new})
    _remember(db, project, old, new)


def merge(db: Connection, project_id: int, name: str, into: str, asked: str | None = None) -> None:
    project, question = _lock(db, project_id, asked)
    gone, kept = question.index(name, "name"), question.index(into, "into")
    if gone == kept:
        raise InvalidError("a class cannot be merged into itself")
    answers = _Holder(Answer.codes, Answer.project_id == project_id, question)
    for chunk in rows.chunks(answers.rows_with(db, gone)):
        given = update(Answer).where(Answer.id.in_(chunk))
        db.execute(given.values(merged_from=func.coalesce(Answer.merged_from, name)))
    _remember(db, project, name, into)
    _drop(db, project, question, gone, kept)


def remove(db: Connection, project_id: int, name: str, asked: str | None = None) -> None:
    project, question = _lock(db, project_id, asked)
    gone = _position(project, question, name)
    *judged, predicted = _holders(project, question)
    if any(holder.rows_with(db, gone) for holder in judged):
        raise ConflictError(
            f"answers, gold or audits use the class {name!r}; merge it into another"
        )
    if predicted.rows_with(db, gone):
        raise ConflictError(f"an imported model predicts the class {name!r}; merge it into another")
    _drop(db, project, question, gone, gone)


def _lock(db: Connection, project_id: int, asked: str | None) -> tuple[Project, Question]:
    project = lookup.project(db, project_id, lock=True)
    staging.make_way(db, project_id)
    question = lookup.question(project, asked)
    if question.fixed_classes:
        raise ConflictError(
            f"the classes of {question.name!r} are fixed, since it is a {question.kind}"
        )
    return project, question


def _remember(db: Connection, project: Project, old: str, new: str) -> None:
    heirs = {name: new if heir == old else heir for name, heir in project.former_classes.items()}
    rows.change(db, Project, project.id, former_classes=heirs | {old: new})


class _Holder(NamedTuple):
    """A column that holds the question's codes, alone or among the other questions'."""

    column: Any
    theirs: ColumnElement[bool]
    question: Question

    def _stored(self, db: Connection) -> Iterator[tuple[int, Any, int]]:
        query = select(self.column.class_.id, self.column).where(self.theirs)
        for row_id, held in db.execute(query.where(self.column.is_not(None))).all():
            code = held if isinstance(held, int) else self.question.code_of(held)
            if code is not None:
                yield row_id, held, code

    def rows_with(self, db: Connection, position: int) -> list[int]:
        classes_in = self.question.classes_in
        return [row_id for row_id, _, code in self._stored(db) if position in classes_in(code)]

    def recode(self, db: Connection, heirs: Sequence[int]) -> None:
        changed, at = {}, self.question.position
        for row_id, held, code in self._stored(db):
            if (new := self.question.recoded(code, heirs)) != code:
                changed[row_id] = (
                    new if isinstance(held, int) else (*held[:at], new, *held[at + 1 :])
                )
        for ids in rows.chunks(list(changed)):
            rows.change_many(
                db, self.column.class_, ids, {self.column.key: [changed[i] for i in ids]}
            )


def _holders(project: Project, question: Question) -> list[_Holder]:
    """Predictions come last."""
    ours = {"project_id": project.id, "question": question.position}
    audits = AuditItem.audit_id.in_(select(Audit.id).filter_by(**ours))
    certificates = CertificateItem.certificate_id.in_(select(Certificate.id).filter_by(**ours))
    predictions = and_(
        *(getattr(ImportedPrediction, name) == value for name, value in ours.items())
    )
    held = [
        (Answer.codes, Answer.project_id == project.id),
        (Item.gold, (Item.project_id == project.id) & ITEMS_IN_ORDER),
        *((column, audits) for column in (AuditItem.delivered, AuditItem.label)),
        *((column, certificates) for column in (CertificateItem.delivered, CertificateItem.label)),
        (ImportedPrediction.label, predictions),
    ]
    return [_Holder(column, theirs, question) for column, theirs in held]


def _position(project: Project, question: Question, name: str) -> int:
    if name not in question.classes:
        raise NotFoundError(f"project {project.id} has no class {name!r}")
    return question.classes.index(name)


def _drop(db: Connection, project: Project, question: Question, gone: int, heir: int) -> None:
    """Reassigns class `gone` to `heir`, and renumbers the classes after it."""
    left = question.classes[:gone] + question.classes[gone + 1 :]
    try:
        _store(db, project, question, left)
    except InvalidError as error:
        raise ConflictError(str(error)) from None
    heirs = [old - (old > gone) for old in range(len(question.classes))]
    heirs[gone] = heirs[heir]
    for holder in _holders(project, question):
        holder.recode(db, heirs)
    takers = [None if old == gone == heir else new for old, new in enumerate(heirs)]
    imported_predictions.reshape(db, project.id, question, takers, len(left))
    start_over(db, project)


def _store(
    db: Connection,
    project: Project,
    question: Question,
    classes: Sequence[str],
    renamed: dict[str, str] | None = None,
) -> None:
    form, texts = lookup.form(project).with_classes(question, classes), project.class_descriptions
    texts = texts | {new: texts[old] for old, new in (renamed or {}).items() if old in texts}
    in_use = {name for each in form.asked for name in each.classes}
    kept = {name: text for name, text in texts.items() if name in in_use}
    rows.change(db, Project, project.id, questions=form.stored(), class_descriptions=kept)


def start_over(db: Connection, project: Project, only: Sequence[int] | None = None) -> None:
    """Drops the models and asks for others. With `only`, other items keep their labels meanwhile.

    After a change of classes none can, since all that was learned has a column for each.
    """
    drop_plan(db, project)
    theirs = ItemState.project_id == project.id
    which = theirs if only is None else among(ItemState.id, "ids", only)
    unlearn(db, routing_context.reload(db, project.id), which)
    retrains.request(db, project.id)


def drop_plan(db: Connection, project: Project) -> None:
    stored_plans.discard(db, project.id)
    # Counting this revision as trained stops a retrain that is under way from publishing.
    revision = project.revision + 1
    rows.change(
        db, Project, project.id, revision=revision, trained_revision=revision, plan_stamp=None
    )


def unlearn(db: Connection, context: RoutingContext, which: ColumnElement[bool]) -> None:
    """Until the next retrain, these items' labels rest on their answers alone."""
    unlearned = update(ItemState).where(which).values(prior=None, posterior=None, codes=None)
    db.execute(unlearned.values(predicted=False, confidence=0, confidences=None))
    answered = select(ItemState.id).where(which, ANSWERS_ON_ITEM > 0)
    assessment.reassess(db, context, sorted(db.scalars(answered)))
    stages.Rule(context).restage(db, which)
