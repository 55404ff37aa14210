"""Tokens for managers' programs: making, listing and revoking them."""

from typing import Any

from sqlalchemy import Connection, Select, select

from crowdwise.db import rows
from crowdwise.db.tables import Manager, Project, Token, now
from crowdwise.errors import ForbiddenError, InvalidError, NotFoundError
from crowdwise.schemas import tokens as shapes
from crowdwise.schemas.common import Page
from crowdwise.services.accounts import log, tokens
from crowdwise.services.accounts.tokens import Caller

_ALL = (
    select(Token, Manager.name.label("owner"))
    .outerjoin(Manager)
    .where(Token.annotator_id.is_(None))
)


def create(
    db: Connection, body: shapes.TokenCreate, maker: Caller, seed: bytes | None = None
) -> shapes.IssuedToken:
    """It belongs to whoever made it, or to the owner of the token that made it."""
    secret = tokens.new_secret("cw_", seed)
    if (token := tokens.issued_before(db, secret)) is None:
        terms = _terms(db, body, maker)
        tokens.issue(db, body.name, secret=secret, manager_id=maker.manager_id, **terms)
        token = tokens.find(db, secret)
        assert token is not None
        shown = {"role": token.role, "project_ids": token.project_ids}
        log.record(db, None, "token.created", token_id=token.id, name=token.name, **shown)
    return shapes.IssuedToken(**dict(_get(db, token.id, maker)), token=secret)


def _terms(db: Connection, body: shapes.TokenCreate, maker: Caller) -> dict[str, Any]:
    rights, unlimited = maker.rights, body.project_ids is None
    role = body.role or ("admin" if rights.is_admin and unlimited else "manager")
    if role == "admin" and not rights.is_admin:
        raise ForbiddenError("role: only an admin can make an admin's token")
    if role == "admin" and not unlimited:
        raise InvalidError(
            "project_ids: an admin's token reaches every project; choose another role"
        )
    for project_id in body.project_ids or ():
        project = rows.find(db, Project, project_id)
        if not (project and not project.deleted and rights.role_in(project_id)):
            raise NotFoundError(f"project_ids: there is no project {project_id}")
    if body.expires_at and body.expires_at <= now():
        raise InvalidError("expires_at: this time has passed")
    # Or a token that is about to expire could make its own successor.
    expires_at = min(filter(None, (body.expires_at, maker.expires_at)), default=None)
    return {"role": role, "project_ids": body.project_ids, "expires_at": expires_at}


def issue_first(db: Connection) -> str | None:
    """An admin's token, unless one was ever issued."""
    return None if db.execute(_ALL.limit(1)).first() else tokens.issue(db, "first start")


def revoke(db: Connection, token_id: int, caller: Caller) -> shapes.Token:
    if not (token := _get(db, token_id, caller)).revoked_at:
        rows.change(db, Token, token_id, revoked_at=now())
        log.record(db, None, "token.revoked", token_id=token_id, name=token.name)
    return _get(db, token_id, caller)


def page(db: Connection, window: rows.Window, caller: Caller) -> Page[shapes.Token]:
    return rows.page(db, _visible_to(caller), Token.id, window, _show)


def _visible_to(caller: Caller) -> Select[*tuple[Any, ...]]:
    return _ALL if caller.rights.is_admin else _ALL.where(Token.manager_id == caller.manager_id)


def _get(db: Connection, token_id: int, caller: Caller) -> shapes.Token:
    token = db.execute(_visible_to(caller).where(Token.id == token_id)).first()
    if token is None:
        raise NotFoundError(f"there is no manager token {token_id}")
    return _show(token)


def _show(token: object) -> shapes.Token:
    return shapes.Token.model_validate(token, from_attributes=True)
