"""Adding a question to a project while it runs, and changing how one is asked."""

from sqlalchemy import Connection, Text, select, type_coerce, update

from crowdwise.db import rows
from crowdwise.db.tables import ITEMS_IN_ORDER, Answer, Item, ItemState, Project
from crowdwise.errors import ConflictError, NotFoundError, TooLargeError
from crowdwise.questions.form import Form
from crowdwise.schemas.questions import MAX_QUESTIONS, QuestionCreate, QuestionUpdate
from crowdwise.services.common import lookup, staging
from crowdwise.services.projects import classes, instructions
from crowdwise.services.work import boot


def add(db: Connection, project_id: int, body: QuestionCreate) -> None:
    project = lookup.project(db, project_id, lock=True)
    if any(each["name"] == body.name for each in project.questions):
        raise ConflictError(f"{body.name!r} is already a question of this project")
    if len(project.questions) >= MAX_QUESTIONS:
        raise TooLargeError(f"a project has at most {MAX_QUESTIONS} questions")
    staging.make_way(db, project_id)
    form = Form([*project.questions, body.model_dump()])
    if len(form.questions) > len(lookup.form(project).questions):
        _make_room(db, project_id)
    instructions.start_next_version(db, project)
    _store(db, project, form)


def change(db: Connection, project_id: int, name: str, body: QuestionUpdate) -> None:
    project = lookup.project(db, project_id, lock=True)
    if not (before := next((each for each in project.questions if each["name"] == name), None)):
        raise NotFoundError(f"project {project_id} has no question {name!r}")
    after = before | body.model_dump(exclude_unset=True)
    if after["required"] != before["required"]:
        staging.make_way(db, project_id)
    if after["prompt"] != before["prompt"]:
        instructions.start_next_version(db, project)
    _store(db, project, Form([after if each is before else each for each in project.questions]))


def _make_room(db: Connection, project_id: int) -> None:
    """Stored codes get an empty part at their end. A null stays one."""
    for column, theirs in (
        (Answer.codes, Answer.project_id == project_id),
        (Item.gold, (Item.project_id == project_id) & ITEMS_IN_ORDER),
    ):
        longer = {column.key: type_coerce(column, Text) + ";"}
        db.execute(update(column.class_).where(theirs, column.is_not(None)).values(longer))


def _store(db: Connection, project: Project, form: Form) -> None:
    was = lookup.form(project)
    if _needs_candidates(form) and not _needs_candidates(was):
        bare = select(Item.name).filter_by(project_id=project.id, withdrawn=False)
        if name := db.scalar(bare.where(ITEMS_IN_ORDER, Item.candidates.is_(None)).limit(1)):
            raise ConflictError(f"a required pair needs two candidates, and item {name!r} has none")
    rows.change(db, Project, project.id, questions=form.stored())
    if _learned_for(form) != _learned_for(was):
        _count_gold(db, project.id, form)
        classes.start_over(db, project)


def _needs_candidates(form: Form) -> bool:
    return any(each.compares and each.required for each in form.questions)


def _learned_for(form: Form) -> tuple[int, list[str], bool]:
    return len(form.questions), [each.name for each in form.deciding], form.may_copy


def _count_gold(db: Connection, project_id: int, form: Form) -> None:
    """An item is gold only while it has gold for all the questions that decide."""
    known = select(Item.id, Item.gold).filter_by(project_id=project_id, withdrawn=False)
    found = db.execute(known.where(ITEMS_IN_ORDER, Item.gold.is_not(None)).order_by(Item.id))
    is_gold = {item_id: form.is_gold(gold) for item_id, gold in found}
    for ids in rows.chunks(list(is_gold)):
        rows.change_many(db, ItemState, ids, {"is_gold": [is_gold[each] for each in ids]})
    rows.change(db, Project, project_id, gold_count=sum(is_gold.values()))
    boot.reopen(db, project_id)
