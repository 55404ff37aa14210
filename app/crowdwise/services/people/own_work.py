"""A signed-in person's projects, and the tokens for their desks.

A desk works with an ordinary annotator's token, so a task and its answer know nothing of persons.
"""

import secrets
from datetime import datetime, timedelta

from sqlalchemy import Connection, Select, delete, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, Person, PersonalSession, Project, Seat, Token, now
from crowdwise.errors import ConflictError, NotFoundError, UnauthenticatedError
from crowdwise.schemas import persons as shapes
from crowdwise.schemas.common import from_millionths
from crowdwise.services.accounts import persons, sessions, tokens
from crowdwise.services.common import lookup
from crowdwise.services.people import seats

COOKIE = "crowdwise_person"
_DESK_LIFETIME = timedelta(hours=12)


def holder_of(db: Connection, link: str) -> int:
    query = select(Person).filter_by(link_digest=tokens.digest_of(link)).with_for_update()
    person = rows.first(db, query)
    if person is None or rows.first(db, _annotators(db, person)) is None:
        raise UnauthenticatedError("this personal link no longer works; ask for a new one")
    return person.id


def begin(db: Connection, person_id: int, lifetime: timedelta) -> str:
    """Gives the session's secret."""
    db.execute(delete(PersonalSession).where(PersonalSession.expires_at < now()))
    secret = secrets.token_urlsafe(32)
    session = {"digest": tokens.digest_of(secret), "expires_at": now() + lifetime}
    rows.create(db, PersonalSession, person_id=person_id, **session)
    persons.take_seats(db, rows.load(db, Person, person_id))
    return secret


def end(db: Connection, secret: str, *, close_desks: bool = False) -> None:
    ending = delete(PersonalSession).filter_by(digest=tokens.digest_of(secret))
    person_id = db.scalar(ending.returning(PersonalSession.person_id))
    if person_id and close_desks:
        persons.close_desks(db, Seat.person_id == person_id)


def get(db: Connection, secret: str) -> shapes.PersonalSession:
    """A project that was given to their address shows at once, and is theirs from its desk on."""
    person, expires_at = _signed_in(db, secret)
    theirs = rows.every(db, _annotators(db, person).order_by(Annotator.id.desc()))
    return shapes.PersonalSession(
        email=person.email,
        projects=[_show(rows.load(db, Project, each.project_id), each) for each in theirs],
        csrf_token=sessions.csrf_token(secret),
        expires_at=expires_at,
    )


def open_desk(db: Connection, secret: str, annotator_id: int) -> shapes.Desk:
    person, _ = _signed_in(db, secret)
    lookup.project(db, _own(db, person, annotator_id).project_id, lock=True)
    # Again under the locks, or a token could slip past a removal or a new link.
    persons.lock(db, person.id)
    persons.take_seats(db, person)
    if _own(db, person, annotator_id).removed:
        raise ConflictError("your work in this project has ended")
    db.execute(delete(Token).filter_by(annotator_id=annotator_id).where(Token.expires_at < now()))
    expires_at = now() + _DESK_LIFETIME
    token = tokens.issue(db, persons.DESK, annotator_id, expires_at=expires_at)
    return shapes.Desk(token=token, expires_at=expires_at)


def _signed_in(db: Connection, secret: str) -> tuple[Person, datetime]:
    found = db.execute(
        select(PersonalSession.expires_at, Person)
        .join(Person)
        .where(PersonalSession.digest == tokens.digest_of(secret))
    ).first()
    if found is None or found.expires_at <= now():
        raise UnauthenticatedError("your session has ended; sign in again")
    [person] = rows.split(found[1:], Person)
    return person, found.expires_at


def _annotators(db: Connection, person: Person) -> Select[Annotator]:
    opened = seats.in_projects_of(persons.reach(db, person))
    theirs = (Seat.person_id == person.id) | persons.awaited(person)
    return select(Annotator).join(Seat).where(theirs, opened)


def _own(db: Connection, person: Person, annotator_id: int) -> Annotator:
    annotator = rows.first(db, _annotators(db, person).where(Annotator.id == annotator_id))
    if annotator is None:
        raise NotFoundError(f"you have no desk {annotator_id}")
    return annotator


def _show(project: Project, annotator: Annotator) -> shapes.OwnProject:
    ended, paused = annotator.removed or project.archived, annotator.paused or project.paused
    return shapes.OwnProject(
        annotator_id=annotator.id,
        name=annotator.name,
        project_id=project.id,
        project_name=project.name,
        state="ended" if ended else "paused" if paused else "open",
        answer_count=annotator.answer_count,
        currency=project.currency,
        earned=from_millionths(annotator.earned),
        owed=from_millionths(annotator.earned - annotator.paid),
    )
