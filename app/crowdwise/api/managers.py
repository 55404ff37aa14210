from fastapi import APIRouter

from crowdwise.api.access import Id, Paging, PublicUrl, Seed, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.managers import (
    Invitation,
    InvitationCreate,
    IssuedInvitation,
    Manager,
    ManagerUpdate,
)
from crowdwise.services.accounts import managers

router = APIRouter(tags=["managers"], route_class=GuardedRoute)


@router.get("/managers")
def list_managers(window: Paging, store: Store) -> Page[Manager]:
    with store.read() as db:
        return managers.page(db, window)


@router.patch("/managers/{manager_id}", responses=documented(409))
def update_manager(manager_id: Id, body: ManagerUpdate, store: Store) -> Manager:
    """Taking the role of admin away also withdraws every open invitation."""
    with store.write() as db:
        return managers.set_role(db, manager_id, body.role)


@router.delete("/managers/{manager_id}", responses=documented(409))
def remove_manager(manager_id: Id, store: Store) -> Manager:
    """Ends their account, sessions and tokens, and withdraws every open invitation."""
    with store.write() as db:
        return managers.remove(db, manager_id)


@router.post("/invitations", status_code=201)
def invite_manager(
    body: InvitationCreate, store: Store, public_url: PublicUrl, seed: Seed
) -> IssuedInvitation:
    """A link that makes one account, or sets one manager's password, within seven days."""
    with store.write() as db:
        return managers.invite(
            db, public_url, body.manager_id, role=body.role or "admin", seed=seed
        )


@router.get("/invitations")
def list_invitations(window: Paging, store: Store) -> Page[Invitation]:
    """Those that can still be used."""
    with store.read() as db:
        return managers.invitations(db, window)


@router.delete("/invitations/{invitation_id}")
def withdraw_invitation(invitation_id: Id, store: Store) -> Invitation:
    with store.write() as db:
        return managers.withdraw(db, invitation_id)
