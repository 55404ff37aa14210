from typing import Annotated

from fastapi import APIRouter, Query

from crowdwise.api.access import Id, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import BATCH_BODY_LIMIT
from crowdwise.schemas.common import Name
from crowdwise.schemas.predictions import ImportedModels, PredictionBatch, PredictionsAdded
from crowdwise.services.projects import imported_predictions

router = APIRouter(
    prefix="/projects/{project_id}/predictions", tags=["predictions"], route_class=GuardedRoute
)


@router.post("", status_code=201, max_body_size=BATCH_BODY_LIMIT)
def import_predictions(project_id: Id, body: PredictionBatch, store: Store) -> PredictionsAdded:
    """Adds a model's predictions, all of them or none. They count from the next retrain."""
    with store.write() as db:
        return imported_predictions.add(db, project_id, body)


@router.get("")
def list_imported_models(project_id: Id, store: Store) -> ImportedModels:
    """Each model that has predictions here, and how often people have agreed with it."""
    with store.snapshot() as db:
        return imported_predictions.models(db, project_id)


@router.delete("")
def delete_predictions(
    project_id: Id, model: Annotated[Name, Query()], store: Store
) -> ImportedModels:
    """Deletes one model's predictions, and gives the models that are left."""
    with store.write() as db:
        imported_predictions.remove(db, project_id, model)
        return imported_predictions.models(db, project_id)
