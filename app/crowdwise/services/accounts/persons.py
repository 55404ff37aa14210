"""A person has one sign-in, and a seat in each project that they annotate for.

Whoever made a personal link may have kept it. So it opens only the projects that they manage
today, where they could give themselves the annotator's invite link anyway.
"""

from sqlalchemy import ColumnElement, Connection, delete, exists, false, select, update

from crowdwise.db import rows
from crowdwise.db.tables import Person, PersonalSession, Seat, Token, now
from crowdwise.schemas.sign_on import Identity
from crowdwise.services.accounts import rights, tokens
from crowdwise.services.accounts.rights import Rights
from crowdwise.services.accounts.tokens import Caller

# The name of the tokens that a person gets for their desks.
DESK = "desk"
_SEATED = exists().where(Seat.person_id == Person.id)


def vouched_for(db: Connection, identity: Identity) -> int:
    db.execute(delete(PersonalSession).where(PersonalSession.expires_at < now()))
    signed_in = exists().where(PersonalSession.person_id == Person.id)
    # Those who signed in once, and were never given a project.
    idle = select(Person.id).where(~_SEATED, ~signed_in).with_for_update(skip_locked=True)
    db.execute(delete(Person).where(Person.id.in_(idle)))
    key = {"issuer": identity.issuer, "subject": identity.subject}
    person_id = db.scalar(select(Person.id).filter_by(**key).with_for_update())
    if person_id is None:
        return rows.create(db, Person, email=identity.email, **key)
    rows.change(db, Person, person_id, email=identity.email)
    return person_id


def with_link(db: Connection, secret: str, maker: Caller) -> int:
    return rows.create(
        db,
        Person,
        link_digest=tokens.digest_of(secret),
        maker_digest=maker.digest,
        maker_id=maker.manager_id,
        made_by_operator=maker == tokens.OPERATOR,
    )


def lock(db: Connection, person_id: int | None) -> Person | None:
    """Their seats are in several projects, so no project's lock covers them. Take it after that."""
    return rows.first(db, select(Person).where(Person.id == person_id).with_for_update())


def reach(db: Connection, person: Person) -> Rights:
    """Their sign-in opens their seats in the projects that these rights manage."""
    if person.link_digest is None or person.made_by_operator:
        return rights.ADMIN
    if person.maker_digest is None:
        return rights.of_account(db, person.maker_id) if person.maker_id else rights.NONE
    token = rows.first(db, select(Token).filter_by(digest=person.maker_digest, revoked_at=None))
    if token is None or (token.expires_at and token.expires_at <= now()):
        return rights.NONE
    return rights.of_token(db, token)


def awaited(person: Person) -> ColumnElement[bool]:
    """The seats that wait for their address. A seat that is taken stays with its subject."""
    if not person.email:
        return false()
    seated = select(Seat.project_id).filter_by(person_id=person.id).correlate(None)
    return (Seat.email == person.email) & Seat.person_id.is_(None) & Seat.project_id.not_in(seated)


def take_seats(db: Connection, person: Person) -> None:
    db.execute(update(Seat).where(awaited(person)).values(person_id=person.id))


def unlink(db: Connection, annotator_id: int) -> None:
    """Forgets whose the annotator is, and deletes a person who then has no project left."""
    unseat(db, Seat.annotator_id == annotator_id)


def unseat(db: Connection, which: ColumnElement[bool]) -> None:
    theirs = Person.id.in_(select(Seat.person_id).where(which))
    locked = db.scalars(select(Person.id).where(theirs).order_by(Person.id).with_for_update()).all()
    close_desks(db, which)
    db.execute(delete(Seat).where(which))
    for chunk in rows.chunks(locked):
        db.execute(delete(Person).where(Person.id.in_(chunk), ~_SEATED))


def close_desks(db: Connection, seats: ColumnElement[bool]) -> None:
    theirs = Token.annotator_id.in_(select(Seat.annotator_id).where(seats))
    tokens.revoke_where(db, theirs & (Token.name == DESK))
