"""Whom single sign-on lets in, and as which manager.

An account is found by issuer and subject alone. One that exists is tied to them only by its own
session, or by a link that could have set its password.
"""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Manager
from crowdwise.errors import ConflictError, ForbiddenError
from crowdwise.schemas.sign_on import Identity
from crowdwise.schemas.tokens import Role
from crowdwise.services.accounts import log, managers, passwords, rights
from crowdwise.settings import Settings

# The provider is asked only at a sign-in, so this is how long someone who has left stays in.
LIFETIME = timedelta(hours=12)


def check_set_up(settings: Settings) -> None:
    if settings.oidc_issuer is None:
        raise ConflictError("this server has no single sign-on; its operator can set it up")


def check_usable(settings: Settings, email: str | None) -> None:
    """Of an address that a manager gives, so that a slip shows at once."""
    if email is not None:
        check_set_up(settings)
        _check_domain(settings, email)


def _check_domain(settings: Settings, email: str) -> None:
    name, _, domain = email.rpartition("@")
    if settings.oidc_domains and not (name and domain in settings.oidc_domains):
        raise ForbiddenError(f"addresses at {domain!r} may not sign in here")


def admit(settings: Settings, identity: Identity) -> None:
    if not (identity.email and identity.verified):
        raise ForbiddenError("the provider does not say that you have a verified address")
    _check_domain(settings, identity.email)
    if settings.oidc_groups and not identity.groups & settings.oidc_named_groups:
        raise ForbiddenError("you are in none of the groups that may sign in here")


def account(
    db: Connection,
    settings: Settings,
    identity: Identity,
    invitation: str | None,
    signed_in_id: int | None,
) -> int | None:
    """The manager's id, or None for someone who can only annotate."""
    by_groups, key = _role_by_groups(settings, identity), _key(identity)
    known = rows.first(db, select(Manager).filter_by(**key).with_for_update())
    invited = managers.use_invitation(db, invitation) if invitation else None
    if wanted_id := (invited.manager_id if invited else signed_in_id):
        if known and known.id != wanted_id:
            raise ConflictError(
                f"you already sign in as {known.name!r}; an admin must remove that account first"
            )
        return _tie(db, rows.load(db, Manager, wanted_id), identity, by_groups)
    if known:
        log.actor.set(known.name)
        role = known.role
        # A role that an admin gave by hand holds until the groups change.
        if by_groups != known.role_by_groups:
            role = by_groups or "viewer"
            rows.change(db, Manager, known.id, role_by_groups=by_groups)
        managers.give_role(db, known, _greater(role, invited.role if invited else None))
        return known.id
    if not (invited or by_groups):
        return None
    if db.scalar(select(Manager.id).filter_by(login=passwords.login_of(identity.email))):
        raise ConflictError(
            f"another account is named {identity.email!r}. If it is yours, sign in with its "
            "password and choose “Use single sign-on”, or ask an admin for its reset link"
        )
    role = _greater(invited.role if invited else "viewer", by_groups)
    return managers.create(db, identity.email, role, role_by_groups=by_groups, **key)


def _tie(db: Connection, manager: Manager, identity: Identity, by_groups: Role | None) -> int:
    """The password goes, or it would let in someone whom the provider has shut out."""
    log.actor.set(manager.name)
    rows.change(db, Manager, manager.id, role_by_groups=by_groups, **_key(identity))
    managers.set_password(db, manager.id, None)
    managers.give_role(db, manager, _greater(manager.role, by_groups))
    return manager.id


def _key(identity: Identity) -> dict[str, Any]:
    return {"issuer": identity.issuer, "subject": identity.subject}


def _role_by_groups(settings: Settings, identity: Identity) -> Role | None:
    if identity.groups.intersection(settings.oidc_admin_groups):
        return "admin"
    return "manager" if identity.groups.intersection(settings.oidc_manager_groups) else None


def _greater(role: Role, other: Role | None) -> Role:
    return other if other and rights.covers(other, role) else role
