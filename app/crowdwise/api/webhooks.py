from fastapi import APIRouter

from crowdwise.api.access import Id, Paging, Seed, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.schemas.common import Page
from crowdwise.schemas.webhooks import Delivery, IssuedWebhook, Webhook, WebhookCreate
from crowdwise.services.common import webhooks

router = APIRouter(prefix="/projects/{project_id}", tags=["webhooks"], route_class=GuardedRoute)


@router.post("/webhooks", status_code=201)
def add_webhook(project_id: Id, body: WebhookCreate, store: Store, seed: Seed) -> IssuedWebhook:
    with store.write() as db:
        return webhooks.add(db, project_id, body, seed)


@router.get("/webhooks")
def list_webhooks(project_id: Id, window: Paging, store: Store) -> Page[Webhook]:
    with store.read() as db:
        return webhooks.page(db, project_id, window)


@router.delete("/webhooks/{webhook_id}")
def remove_webhook(project_id: Id, webhook_id: Id, store: Store) -> Webhook:
    """Messages that it has not yet received are dropped."""
    with store.write() as db:
        return webhooks.remove(db, project_id, webhook_id)


@router.post("/webhooks/{webhook_id}/ping", status_code=202)
def ping_webhook(project_id: Id, webhook_id: Id, store: Store) -> Delivery:
    """Sends it a message of the type `ping`. A disabled webhook that accepts it is enabled."""
    with store.write() as db:
        return webhooks.ping(db, project_id, webhook_id)


@router.get("/deliveries")
def list_deliveries(project_id: Id, window: Paging, store: Store) -> Page[Delivery]:
    with store.read() as db:
        return webhooks.deliveries(db, project_id, window)
