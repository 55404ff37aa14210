from typing import Annotated

from fastapi import APIRouter, Path

from crowdwise.api.access import Id, NameInQuery, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.projects import Project
from crowdwise.schemas.questions import QuestionCreate, QuestionUpdate
from crowdwise.services.projects import projects, questions

router = APIRouter(
    prefix="/projects/{project_id}/questions",
    tags=["projects"],
    route_class=GuardedRoute,
    responses=documented(409),
)


@router.post("", status_code=201)
def add_question(project_id: Id, body: QuestionCreate, store: Store) -> Project:
    """Adds a question after the others. Earlier answers stay, with no value for it."""
    with store.write() as db:
        questions.add(db, project_id, body)
        return projects.get(db, project_id)


@router.patch("/{question_name:any_text}")
def update_question(
    project_id: Id,
    question_name: Annotated[str, Path(max_length=200)],
    body: QuestionUpdate,
    store: Store,
    name: NameInQuery = None,
) -> Project:
    """Another prompt makes a new version of the instructions."""
    with store.write() as db:
        questions.change(db, project_id, name or question_name, body)
        return projects.get(db, project_id)
