from typing import Annotated

from fastapi import APIRouter, Depends, Path

from crowdwise.api.access import Id, NameInQuery, OneQuestion, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.classes import Merge, NewClass, Renaming
from crowdwise.schemas.projects import Project
from crowdwise.services.projects import classes, projects

router = APIRouter(
    prefix="/projects/{project_id}",
    tags=["classes"],
    route_class=GuardedRoute,
    responses=documented(409),
)


async def _class_name(
    class_name: Annotated[str, Path(max_length=200)], name: NameInQuery = None
) -> str:
    return name or class_name


ClassName = Annotated[str, Depends(_class_name)]


@router.post("/classes", status_code=201)
def add_class(project_id: Id, body: NewClass, store: Store) -> Project:
    """Adds a class after the others, and retrains."""
    with store.write() as db:
        classes.add(db, project_id, body.name, body.question)
        return projects.get(db, project_id)


@router.patch("/classes/{class_name:any_text}")
def rename_class(project_id: Id, named: ClassName, body: Renaming, store: Store) -> Project:
    """The class keeps its answers, its gold and its position."""
    with store.write() as db:
        classes.rename(db, project_id, named, body.name, body.question)
        return projects.get(db, project_id)


@router.delete("/classes/{class_name:any_text}")
def remove_class(
    project_id: Id, named: ClassName, store: Store, question: OneQuestion = None
) -> Project:
    """Only a class that no answer, gold or prediction uses."""
    with store.write() as db:
        classes.remove(db, project_id, named, question)
        return projects.get(db, project_id)


@router.post("/class-merges")
def merge_classes(project_id: Id, body: Merge, store: Store) -> Project:
    """Moves a class's answers, gold and predictions to another, for good, and retrains."""
    with store.write() as db:
        classes.merge(db, project_id, body.name, body.into, body.question)
        return projects.get(db, project_id)
