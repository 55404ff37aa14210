"""Finding things by the names and ids that users give, or refusing."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, bindparam, select

from crowdwise.core.strategy import Strategy, preset
from crowdwise.db import locks, rows
from crowdwise.db.lists import among
from crowdwise.db.locks import Lock
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import (
    ITEM_IS_SHOWN,
    Annotator,
    Answer,
    Audit,
    Certificate,
    Item,
    ItemFlag,
    JoinLink,
    Payout,
    Project,
    Task,
    Webhook,
)
from crowdwise.errors import ConflictError, InvalidError, NotFoundError
from crowdwise.questions.base import Question
from crowdwise.questions.form import Form
from crowdwise.services.common import sharing

Owned = TypeVar("Owned", Annotator, Answer, Audit, Certificate, JoinLink, Payout, Webhook)


def locking_query(project_id: Any, *extra_columns: Any) -> Select[Any]:
    """Selects a project, deleted or not, and takes its lock.

    Locking the row too makes it show what was committed during the wait.
    """
    query = select(Project, *extra_columns)
    query = query.where(locks.taken(Lock.PROJECT, project_id), Project.id == project_id)
    return query.with_for_update(key_share=True, of=Project)


_LOCKED_PROJECT: Prepared[Project] = Prepared(locking_query(bindparam("id", type_=Project.id.type)))
_NAMED_ITEMS = select(Item.name, Item.id).where(
    Item.project_id == bindparam("project_id"), among(Item.name, "names")
)
_ITEM_IDS: Prepared[tuple[str, int]] = Prepared(_NAMED_ITEMS.where(ITEM_IS_SHOWN))
_ALL_ITEM_IDS: Prepared[tuple[str, int]] = Prepared(_NAMED_ITEMS)


def new_stamp() -> str:
    return secrets.token_hex(8)


def project(db: Connection, project_id: int, *, lock: bool = False) -> Project:
    """With `lock`, other writers to the project wait for this transaction.

    It is the first lock that any writer takes, so there is no order of locks to get wrong.
    """
    found = locked_project(db, project_id) if lock else rows.find(db, Project, project_id)
    if found is None or found.deleted:
        raise no_project(project_id)
    return found


def locked_project(db: Connection, project_id: int) -> Project | None:
    """Even a deleted one, which a job has yet to empty."""
    sharing.require_alone(db)
    return _LOCKED_PROJECT.first(db, id=project_id)


def lock_feed(db: Connection, project_id: int) -> None:
    """Excludes other writers of the project's changed labels, and nobody else."""
    locks.take(db, Lock.FEED, project_id)


def no_project(project_id: int) -> NotFoundError:
    return NotFoundError(f"there is no project {project_id}")


def form(project: Project) -> Form:
    return Form(project.questions)


def question(project: Project, name: str | None = None) -> Question:
    """An aggregated one: the first, unless it is named."""
    return form(project).question(name)


def question_of(project: Project, about: Audit | Certificate) -> Question:
    return form(project).questions[about.question]


def strategy(project: Project, asked: Form | None = None) -> Strategy:
    chosen, asked = (
        replace(preset(project.strategy), **project.strategy_parts),
        asked or form(project),
    )
    if not asked.questions:
        # No answer makes a free text surer, so each item gets one unless the manager says more.
        return replace(chosen, annotator_model="none", overlap=chosen.overlap or 1)
    return chosen if asked.may_copy else replace(chosen, knowledge_base="off")


def owned(db: Connection, table: type[Owned], project_id: int, row_id: int, noun: str) -> Owned:
    found = rows.find(db, table, row_id)
    if found is None or found.project_id != project_id:
        raise NotFoundError(f"project {project_id} has no {noun} {row_id}")
    return found


def annotator(db: Connection, project_id: int, annotator_id: int) -> Annotator:
    return owned(db, Annotator, project_id, annotator_id, "annotator")


def present_annotator(db: Connection, project_id: int, annotator_id: int) -> Annotator:
    """One who has not been removed. It locks the project, so that this stays true."""
    project(db, project_id, lock=True)
    found = annotator(db, project_id, annotator_id)
    if found.removed:
        raise ConflictError(f"{found.name!r} has been removed")
    return found


def item(db: Connection, project_id: int, name: str) -> Item:
    named = select(Item).where(Item.project_id == project_id, Item.name == name)
    found = rows.first(db, named.where(ITEM_IS_SHOWN))
    if found is None:
        raise NotFoundError(f"project {project_id} has no item {name!r}")
    return found


def rows_of(
    db: Connection, table: type[Answer | Task | ItemFlag], project_id: int, item_name: str | None
) -> ColumnElement[bool]:
    """The condition for a table's rows in this project, or about one of its items."""
    if item_name is None:
        return table.project_id == project_id
    return table.item_id == item(db, project_id, item_name).id


def known_item_ids(db: Connection, project_id: int, names: list[str]) -> dict[str, int]:
    return dict(_ITEM_IDS.every(db, project_id=project_id, names=names))


def item_ids(
    db: Connection, project_id: int, names: Iterable[str], *, hidden_too: bool = False
) -> dict[str, int]:
    """The row id for each name. Every name must be known."""
    wanted = list(dict.fromkeys(names))
    query = _ALL_ITEM_IDS if hidden_too else _ITEM_IDS
    found = dict(query.every(db, project_id=project_id, names=wanted))
    if unknown := [name for name in wanted if name not in found]:
        others = f" (nor {len(unknown) - 1} more of those given)" if unknown[1:] else ""
        raise InvalidError(f"project {project_id} has no item {unknown[0]!r}{others}")
    return found
