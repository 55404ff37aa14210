"""Tokens are random and long, so a plain SHA-256 is enough to store them by."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Manager, Token, now
from crowdwise.errors import ConflictError, UnauthenticatedError
from crowdwise.services.accounts import rights
from crowdwise.services.accounts.rights import Rights

REVOKED = "the token is unknown or has been revoked"


class Caller(NamedTuple):
    annotator_id: int | None = None
    project_id: int | None = None
    reviewer: bool = False
    # Not the row's id, which SQLite gives to another token once the project is deleted.
    digest: str | None = None
    rights: Rights = Rights()
    # Signed in, or the owner of the token.
    manager_id: int | None = None
    # As the log has it.
    name: str = ""
    expires_at: datetime | None = None
    # A manager's token whose last use is due to be written down.
    unnoted_token_id: int | None = None

    @property
    def is_manager(self) -> bool:
        return self.annotator_id is None


OPERATOR = Caller(rights=rights.ADMIN, name="the server's operator")
_USE_NOTED_EVERY = timedelta(minutes=1)

_HOLDER: Prepared[Any] = Prepared(
    select(
        Token.annotator_id,
        Annotator.project_id,
        Annotator.reviewer,
        Token.digest,
        Token.id,
        Token.expires_at,
    )
    .outerjoin(Annotator)
    .where(Token.digest == bindparam("digest"), Token.revoked_at.is_(None))
)
_VALID: Prepared[str] = Prepared(
    select(Token.digest).where(among(Token.digest, "digests"), Token.revoked_at.is_(None))
)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def new_secret(prefix: str, seed: bytes | None = None) -> str:
    """A request that may be repeated has a `seed`, and its secret then finds what it made."""
    return prefix + base64.urlsafe_b64encode(seed or secrets.token_bytes(32)).decode().rstrip("=")


def find(db: Connection, secret: str) -> Token | None:
    return rows.first(db, select(Token).where(Token.digest == digest_of(secret)))


def matches(offered: str, secret: str) -> bool:
    return hmac.compare_digest(digest_of(offered), digest_of(secret))


def identify(db: Connection, secret: str) -> Caller:
    holder = _HOLDER.first(db, digest=digest_of(secret))
    if holder is None:
        raise UnauthenticatedError(REVOKED)
    _check_expiry(holder.expires_at)
    if holder.annotator_id is None:
        return _program(db, rows.load(db, Token, holder.id))
    return Caller(
        holder.annotator_id,
        holder.project_id,
        bool(holder.reviewer),
        holder.digest,
        expires_at=holder.expires_at,
    )


def _check_expiry(expires_at: datetime | None) -> None:
    if expires_at and expires_at <= now():
        raise UnauthenticatedError(f"the token expired at {expires_at:%Y-%m-%d %H:%M} UTC")


def _program(db: Connection, token: Token) -> Caller:
    owner = rows.find(db, Manager, token.manager_id) if token.manager_id else None
    noted = token.last_used_at and token.last_used_at > now() - _USE_NOTED_EVERY
    return Caller(
        digest=token.digest,
        rights=rights.of_token(db, token),
        manager_id=token.manager_id,
        name=f"the token “{token.name}”" + (f" of {owner.name}" if owner else ""),
        expires_at=token.expires_at,
        unnoted_token_id=None if noted else token.id,
    )


def note_use(db: Connection, token_id: int) -> None:
    rows.change(db, Token, token_id, last_used_at=now())


def confirm(db: Connection, callers: Sequence[Caller]) -> None:
    """Refuses if the token of any of them has ended since they were identified."""
    for caller in callers:
        _check_expiry(caller.expires_at)
    digests = {caller.digest for caller in callers if caller.digest}
    if len(_VALID.every(db, digests=list(digests))) < len(digests):
        raise UnauthenticatedError(REVOKED)


def issue(
    db: Connection,
    name: str,
    annotator_id: int | None = None,
    secret: str | None = None,
    **terms: Any,
) -> str:
    """Gives the secret. With no annotator and no `terms`, it is an admin's that nobody owns."""
    secret = secret or new_secret("cw_")
    rows.create(db, Token, digest=digest_of(secret), name=name, annotator_id=annotator_id, **terms)
    return secret


def issued_before(db: Connection, secret: str) -> Token | None:
    token = find(db, secret)
    if token and token.revoked_at:
        raise ConflictError("an earlier try made this, and it has since been revoked")
    return token


def revoke_annotator(db: Connection, annotator_id: int) -> None:
    revoke_where(db, Token.annotator_id == annotator_id)


def revoke_where(db: Connection, which: ColumnElement[bool]) -> None:
    db.execute(update(Token).where(which, Token.revoked_at.is_(None)).values(revoked_at=now()))
