"""Managers' accounts, and the invitations that lead to them."""

from datetime import timedelta
from typing import Any, cast

from sqlalchemy import Connection, delete, exists, select
from sqlalchemy.exc import IntegrityError

from crowdwise.db import rows
from crowdwise.db.tables import Invitation, Manager, SiteAddress, Token, now
from crowdwise.errors import ConflictError, NotFoundError, UnauthenticatedError
from crowdwise.schemas import managers as shapes
from crowdwise.schemas.common import Page
from crowdwise.schemas.log import Action
from crowdwise.schemas.tokens import Role
from crowdwise.services.accounts import log, passwords, sessions, tokens

INVITATION_LIFETIME = timedelta(days=7)
_NO_INVITATION = "this invitation has been used, has expired or was withdrawn; ask for another"


def any_exist(db: Connection) -> bool:
    return bool(db.scalar(select(exists().select_from(Manager))))


def page(db: Connection, window: rows.Window) -> Page[shapes.Manager]:
    return rows.page(db, select(Manager), Manager.id, window, _show)


def named(db: Connection, name: str) -> Manager:
    manager = rows.first(db, select(Manager).where(Manager.login == passwords.login_of(name)))
    if manager is None:
        raise NotFoundError(f"there is no manager {name!r}")
    return manager


def _keep_an_admin(db: Connection, manager_id: int, doing: str) -> Manager:
    everyone = rows.every(db, select(Manager).order_by(Manager.id).with_for_update())
    manager = _find(db, manager_id)
    if [each.id for each in everyone if each.role == "admin"] == [manager_id]:
        raise ConflictError(f"the last {'admin' if everyone[1:] else 'manager'} cannot be {doing}")
    return manager


def set_role(db: Connection, manager_id: int, role: Role) -> shapes.Manager:
    manager = _find(db, manager_id)
    if role != manager.role:
        _keep_an_admin(db, manager_id, "given another role")
    give_role(db, manager, role)
    return _show(_find(db, manager_id))


def give_role(db: Connection, manager: Manager, role: Role) -> None:
    """Even to the last admin, for when the identity provider says so."""
    if role != manager.role:
        rows.change(db, Manager, manager.id, role=role)
        if manager.role == "admin":
            db.execute(delete(Invitation))
        log.record(db, None, "manager.role_changed", manager=manager.name, role=role)


def remove(db: Connection, manager_id: int) -> shapes.Manager:
    manager = _keep_an_admin(db, manager_id, "removed")
    tokens.revoke_where(db, Token.manager_id == manager_id)
    log.record(db, None, "manager.removed", manager=manager.name)
    sessions.end_all(db, manager_id)
    # The removed manager may have kept one of these, and could use it to get back in.
    db.execute(delete(Invitation))
    db.execute(delete(Manager).where(Manager.id == manager_id))
    return _show(manager)


def set_password(db: Connection, manager_id: int, password_hash: str | None) -> None:
    """None leaves them single sign-on alone."""
    rows.change(db, Manager, manager_id, password_hash=password_hash)
    manager = _find(db, manager_id)
    passwords.forget_attempts(db, manager.login)
    action: Action = "manager.password_set" if password_hash else "manager.single_sign_on_set"
    log.record(db, None, action, manager=manager.name)
    sessions.end_all(db, manager_id)
    db.execute(delete(Invitation).where(Invitation.manager_id == manager_id))


def note_address(db: Connection, public_url: str) -> None:
    db.execute(delete(SiteAddress))
    rows.create(db, SiteAddress, url=public_url)


def last_address(db: Connection) -> str | None:
    return db.scalar(select(SiteAddress.url).order_by(SiteAddress.id.desc()))


def invite(
    db: Connection,
    public_url: str,
    manager_id: int | None = None,
    *,
    role: Role = "admin",
    first_start: bool = False,
    seed: bytes | None = None,
) -> shapes.IssuedInvitation:
    page_name = "join" if manager_id is None else "reset"
    known = None if manager_id is None else _find(db, manager_id)
    secret = tokens.new_secret("cwi_", seed)
    digest = tokens.digest_of(secret)
    if not (invitation_id := db.scalar(select(Invitation.id).filter_by(digest=digest))):
        invitation_id = rows.create(
            db,
            Invitation,
            digest=digest,
            manager_id=manager_id,
            role=known.role if known else role,
            first_start=first_start,
            expires_at=now() + INVITATION_LIFETIME,
        )
        about = {"manager": known.name} if known else {"role": role}
        log.record(db, None, "manager.invited", **about)
    shown = _show_invitation(rows.load(db, Invitation, invitation_id))
    return shapes.IssuedInvitation(**dict(shown), url=f"{public_url}/{page_name}#{secret}")


def invitations(db: Connection, window: rows.Window) -> Page[shapes.Invitation]:
    query = select(Invitation).where(Invitation.expires_at > now())
    return rows.page(db, query, Invitation.id, window, _show_invitation)


def withdraw(db: Connection, invitation_id: int) -> shapes.Invitation:
    taken = delete(Invitation).where(Invitation.id == invitation_id).returning(Invitation)
    if (invitation := db.execute(taken).first()) is None:
        raise NotFoundError(f"there is no open invitation {invitation_id}")
    return _show_invitation(invitation)


def check_invitation(db: Connection, secret: str) -> None:
    """Lets a stranger be turned away before their password is hashed."""
    if not db.scalar(select(exists().where(Invitation.digest == tokens.digest_of(secret)))):
        raise UnauthenticatedError(_NO_INVITATION)


def use_invitation(db: Connection, secret: str) -> Invitation:
    valid = (Invitation.digest == tokens.digest_of(secret)) & (Invitation.expires_at > now())
    # Deleting is the claim: of two requests at once, one finds nothing.
    claimed = db.execute(delete(Invitation).where(valid).returning(Invitation)).first()
    if claimed is None:
        raise UnauthenticatedError(_NO_INVITATION)
    return cast(Invitation, claimed)


def accept(db: Connection, secret: str, name: str, password_hash: str) -> int:
    """Uses up the invitation, and gives the manager's id."""
    claimed = use_invitation(db, secret)
    if claimed.manager_id is None:
        return create(db, name, claimed.role, password_hash=password_hash)
    manager = _find(db, claimed.manager_id)
    if manager.login != passwords.login_of(name):
        raise ConflictError(f"this link sets the password of {manager.name!r}")
    log.actor.set(manager.name)
    set_password(db, manager.id, password_hash)
    return manager.id


def create(db: Connection, name: str, role: Role, **way_in: Any) -> int:
    login = passwords.login_of(name)
    db.execute(delete(Invitation).where(Invitation.first_start))
    passwords.forget_attempts(db, login)
    log.actor.set(name.strip())
    log.record(db, None, "manager.joined", role=role)
    try:
        return rows.create(db, Manager, name=name.strip(), login=login, role=role, **way_in)
    except IntegrityError:
        raise ConflictError(f"the name {name!r} belongs to another manager") from None


def ways_in(db: Connection, manager_id: int) -> dict[str, bool]:
    manager = _find(db, manager_id)
    return {"password": bool(manager.password_hash), "single_sign_on": bool(manager.subject)}


def _find(db: Connection, manager_id: int) -> Manager:
    if (manager := rows.find(db, Manager, manager_id)) is None:
        raise NotFoundError(f"there is no manager {manager_id}")
    return manager


def _show(manager: Manager) -> shapes.Manager:
    return shapes.Manager.model_validate(manager, from_attributes=True)


def _show_invitation(invitation: object) -> shapes.Invitation:
    return shapes.Invitation.model_validate(invitation, from_attributes=True)
