"""Hashing passwords, and limiting how fast they can be guessed.

A hash takes tens of milliseconds, so it is never worked out inside a transaction.
"""

import math
import secrets
import unicodedata
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from sqlalchemy import Connection, delete, select

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Manager, PasswordAttempt, now
from crowdwise.errors import TooManyError, UnauthenticatedError
from crowdwise.schemas.managers import Credentials
from crowdwise.services.accounts import tokens

WINDOW = timedelta(minutes=15)
# The limit for a name alone is the highest, so that one stranger cannot lock its owner out.
TRIES_FOR_NAME_AT_ADDRESS = 5
TRIES_FOR_ADDRESS = 30
TRIES_FOR_NAME = 100

# 19 MiB for each sign-in that runs at once, where the library's default takes 64.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def login_of(name: str) -> str:
    return _normal(name).strip().casefold()


def hash_of(password: str) -> str:
    return _hasher.hash(_normal(password))


@cache
def _decoy() -> str:
    """Checked for an unknown name, so that the reply takes as long as for a known one."""
    return hash_of(secrets.token_hex())


def verify(database: Database, credentials: Credentials, address: str) -> Manager:
    login = login_of(credentials.name)
    attempt = {"login": tokens.digest_of(login), "address": address}
    # Committed before it is counted, so that guesses sent at once all see each other.
    with database.write() as db:
        db.execute(delete(PasswordAttempt).where(PasswordAttempt.created_at < now() - WINDOW))
        attempt_id = rows.create(db, PasswordAttempt, **attempt)
    with database.read() as db:
        wait = _seconds_to_wait(db, **attempt)
        manager = rows.first(db, select(Manager).where(Manager.login == login))
    if wait:
        with database.write() as db:
            db.execute(delete(PasswordAttempt).where(PasswordAttempt.id == attempt_id))
        minutes = math.ceil(wait / 60)
        raise TooManyError(f"too many wrong passwords; try again in {minutes} min", wait)
    stored = manager.password_hash if manager else None
    if not _matches(stored or _decoy(), credentials) or not (manager and stored):
        raise UnauthenticatedError("the name or the password is wrong")
    with database.write() as db:
        db.execute(delete(PasswordAttempt).filter_by(**attempt))
    return manager


def forget_attempts(db: Connection, login: str) -> None:
    """Guesses at a password that is gone are no reason to keep its owner out."""
    db.execute(delete(PasswordAttempt).filter_by(login=tokens.digest_of(login)))


def _matches(stored: str, credentials: Credentials) -> bool:
    try:
        return _hasher.verify(stored, _normal(credentials.password))
    except VerifyMismatchError:
        return False


def _seconds_to_wait(db: Connection, login: str, address: str) -> int:
    same_name, same_address = PasswordAttempt.login == login, PasswordAttempt.address == address
    newest = select(PasswordAttempt.created_at).order_by(PasswordAttempt.created_at.desc())
    past_limit = [
        db.scalar(newest.where(condition).offset(limit).limit(1))
        for condition, limit in (
            (same_name & same_address, TRIES_FOR_NAME_AT_ADDRESS),
            (same_address, TRIES_FOR_ADDRESS),
            (same_name, TRIES_FOR_NAME),
        )
    ]
    waits = [(made + WINDOW - now()).total_seconds() for made in past_limit if made]
    return max(math.ceil(max(waits)), 1) if waits else 0
