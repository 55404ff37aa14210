from typing import Annotated

from fastapi import APIRouter, Query, Request

from crowdwise.api.access import Id, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.label_changes import LabelChanges
from crowdwise.services.feed import changes

router = APIRouter(prefix="/projects/{project_id}", tags=["exports"], route_class=GuardedRoute)

Cursor = Annotated[str | None, Query(description="The last reply's. Left out: every label.")]


@router.get("/label-changes", responses=documented(409))
def get_label_changes(
    project_id: Id,
    request: Request,
    store: Store,
    cursor: Cursor = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
) -> LabelChanges:
    """The items whose label has changed since the cursor. A confidence alone is no change."""
    found = changes.since(store, project_id, cursor, limit)
    request.state.gave_nothing = not found.results
    return found
