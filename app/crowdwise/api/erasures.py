from fastapi import APIRouter

from crowdwise.api.access import Id, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import BATCH_BODY_LIMIT, documented
from crowdwise.schemas.annotators import Annotator
from crowdwise.schemas.erasures import Erased, ItemErasure, PersonErasure
from crowdwise.services.transfer import erasure

router = APIRouter(prefix="/projects/{project_id}", tags=["erasure"], route_class=GuardedRoute)

_ONLY_IF_PAID = PersonErasure()


@router.post("/annotators/{annotator_id}/erasure", responses=documented(409))
def erase_annotator(
    project_id: Id, annotator_id: Id, store: Store, body: PersonErasure = _ONLY_IF_PAID
) -> Annotator:
    """Removes them, and for good all that names them. Their answers' classes and pay stay."""
    with store.write() as db:
        return erasure.erase_person(db, project_id, annotator_id, even_if_owed=body.even_if_owed)


@router.post("/erasures", max_body_size=BATCH_BODY_LIMIT)
def erase_items(project_id: Id, body: ItemErasure, store: Store) -> Erased:
    """Withdraws the items, removes their content for good, and trains the models without it."""
    with store.write() as db:
        return Erased(changed=erasure.erase_items(db, project_id, body.item_ids))
