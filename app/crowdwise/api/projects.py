from typing import Annotated

from fastapi import APIRouter, Header, Query

from crowdwise.api.access import Anyone, Id, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Money, Page
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.projects import (
    InstructionsHistory,
    LedgerEntry,
    Project,
    ProjectCreate,
    ProjectUpdate,
)
from crowdwise.services.common import jobs
from crowdwise.services.money import ledger
from crowdwise.services.projects import deletion, instructions, projects

router = APIRouter(prefix="/projects", tags=["projects"], route_class=GuardedRoute)

MostOwed = Annotated[Money | None, Query(description="Refuses if annotators are owed more.")]

IdempotencyKey = Annotated[
    str | None, Header(description="A random string. Sent again, it gives the same project.")
]


@router.post("", status_code=201, responses=documented(409))
def create_project(
    body: ProjectCreate, store: Store, caller: Anyone, idempotency_key: IdempotencyKey = None
) -> Project:
    with store.write() as db:
        return projects.create(db, body, idempotency_key, caller.manager_id)


@router.get("")
def list_projects(window: Paging, store: Store, caller: Anyone) -> Page[Project]:
    """Those that the caller may see."""
    with store.snapshot() as db:
        return projects.page(db, window, caller.rights)


@router.get("/{project_id}")
def get_project(project_id: Id, store: Store) -> Project:
    with store.snapshot() as db:
        return projects.get(db, project_id)


@router.patch("/{project_id}", responses=documented(409))
def update_project(project_id: Id, body: ProjectUpdate, store: Store) -> Project:
    """Changes the fields that are sent. The budget cannot go below spent plus reserved."""
    with store.write() as db:
        return projects.update(db, project_id, body)


@router.delete("/{project_id}", status_code=202, responses=documented(409))
def delete_project(project_id: Id, store: Store, caller: Anyone, most_owed: MostOwed = None) -> Job:
    """For good, with its ledger. It is gone at once, and the job removes what is stored."""
    with store.write() as db:
        return jobs.get(db, deletion.request(db, project_id, most_owed, caller.manager_id))


@router.get("/{project_id}/instructions")
def list_instructions(project_id: Id, store: Store) -> InstructionsHistory:
    with store.snapshot() as db:
        return instructions.history(db, project_id)


@router.get("/{project_id}/ledger")
def list_ledger(project_id: Id, window: Paging, store: Store) -> Page[LedgerEntry]:
    """Every charge and refund, oldest first. The entries sum to `spent`."""
    with store.read() as db:
        return ledger.page(db, project_id, window)
