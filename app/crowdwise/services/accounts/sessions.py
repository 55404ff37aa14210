"""A signed-in manager's browser. The cookie holds a random secret, and the database its hash."""

import secrets
from datetime import timedelta

from sqlalchemy import Connection, delete, select

from crowdwise.db import rows
from crowdwise.db.tables import Manager, Session, now
from crowdwise.errors import UnauthenticatedError
from crowdwise.schemas import managers as shapes
from crowdwise.services.accounts import log, rights, tokens

COOKIE = "crowdwise_session"
LIFETIME = timedelta(days=14)


def begin(db: Connection, manager_id: int, lifetime: timedelta) -> str:
    """Gives the secret."""
    db.execute(delete(Session).where(Session.expires_at < now()))
    secret = secrets.token_urlsafe(32)
    digest, expires_at = tokens.digest_of(secret), now() + lifetime
    rows.create(db, Session, digest=digest, manager_id=manager_id, expires_at=expires_at)
    log.actor.set(rows.load(db, Manager, manager_id).name)
    log.record(db, None, "manager.signed_in")
    return secret


def get(db: Connection, secret: str) -> shapes.Session:
    live = (Session.digest == tokens.digest_of(secret)) & (Session.expires_at > now())
    found = db.execute(select(Manager, Session.expires_at).join(Session).where(live)).first()
    if found is None:
        raise UnauthenticatedError("your session has ended; sign in again")
    return shapes.Session(
        manager=shapes.Manager.model_validate(found, from_attributes=True),
        csrf_token=csrf_token(secret),
        expires_at=found.expires_at,
    )


def csrf_token(secret: str) -> str:
    """Only someone who can read the cookie, or our own pages, can know it."""
    return tokens.digest_of(f"csrf {secret}")


def caller_of(db: Connection, session: shapes.Session) -> tokens.Caller:
    manager = session.manager
    theirs = rights.of_account(db, manager.id)
    return tokens.Caller(rights=theirs, manager_id=manager.id, name=manager.name)


def end(db: Connection, secret: str) -> None:
    db.execute(delete(Session).where(Session.digest == tokens.digest_of(secret)))


def end_all(db: Connection, manager_id: int) -> None:
    db.execute(delete(Session).where(Session.manager_id == manager_id))
