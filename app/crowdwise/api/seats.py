from fastapi import APIRouter

from crowdwise.api.access import Anyone, Configuration, Id, Paging, PublicUrl, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.persons import KnownPerson, PersonalLink, WayIn, Whose
from crowdwise.services.accounts import sign_on
from crowdwise.services.people import seats

router = APIRouter(prefix="/projects/{project_id}", tags=["annotators"], route_class=GuardedRoute)


@router.get("/known-people")
def list_known_people(
    project_id: Id, window: Paging, caller: Anyone, store: Store
) -> Page[KnownPerson]:
    """Those with a sign-in in another project that you manage, and none in this one."""
    with store.read() as db:
        return seats.known(db, project_id, caller.rights, window)


@router.get("/annotators/{annotator_id}/sign-in")
def get_annotator_sign_in(project_id: Id, annotator_id: Id, store: Store) -> WayIn:
    with store.snapshot() as db:
        return seats.way_in(db, project_id, annotator_id)


@router.put("/annotators/{annotator_id}/sign-in", responses=documented(409))
def set_annotator_sign_in(
    project_id: Id,
    annotator_id: Id,
    body: Whose,
    caller: Anyone,
    settings: Configuration,
    store: Store,
) -> WayIn:
    """Puts the project on that person's page. The annotator's invite link keeps working."""
    sign_on.check_usable(settings, body.email)
    with store.write() as db:
        return seats.give(db, project_id, annotator_id, body, caller.rights)


@router.delete("/annotators/{annotator_id}/sign-in")
def end_annotator_sign_in(project_id: Id, annotator_id: Id, store: Store) -> WayIn:
    """Takes the project off that person's page. The annotator's invite link keeps working."""
    with store.write() as db:
        return seats.take_away(db, project_id, annotator_id)


@router.post("/annotators/{annotator_id}/personal-link", status_code=201, responses=documented(409))
def make_personal_link(
    project_id: Id, annotator_id: Id, caller: Anyone, store: Store, public_url: PublicUrl
) -> PersonalLink:
    """It opens only projects that you manage, and in those it replaces their earlier one."""
    with store.write() as db:
        return seats.new_link(db, project_id, annotator_id, caller, public_url)
