"""A manager says whose an annotator is.

People are named only by an address or by an annotator in one of the caller's own projects, and no
reply depends on whether the server knows that address. So one team cannot find another's people.
"""

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, func, select, true, update

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, Person, Project, Seat
from crowdwise.errors import ConflictError, InvalidError, NotFoundError
from crowdwise.schemas import persons as shapes
from crowdwise.schemas.common import Page
from crowdwise.services.accounts import log, persons, tokens
from crowdwise.services.accounts.rights import Rights
from crowdwise.services.accounts.tokens import Caller
from crowdwise.services.common import lookup

_WHO = func.coalesce(Seat.email, cast(Seat.person_id, Text))


def in_projects_of(rights: Rights) -> ColumnElement[bool]:
    """The seats in projects that these rights manage."""
    if rights.everywhere in ("manager", "admin"):
        return true()
    return Seat.project_id.in_([each for each, role in rights.projects.items() if role != "viewer"])


def known(
    db: Connection, project_id: int, rights: Rights, window: rows.Window
) -> Page[shapes.KnownPerson]:
    lookup.project(db, project_id)
    here = select(_WHO).where(Seat.project_id == project_id).correlate(None)
    elsewhere = select(func.max(Seat.annotator_id)).where(in_projects_of(rights), _WHO.not_in(here))
    query = (
        select(Annotator.id, Annotator.name, Project.name.label("project_name"), Seat.email)
        .join(Seat, Seat.annotator_id == Annotator.id)
        .join(Project, Project.id == Seat.project_id)
        .where(Annotator.id.in_(elsewhere.group_by(_WHO).correlate(None)))
    )
    return rows.page(
        db,
        query,
        Annotator.id,
        window,
        lambda row: shapes.KnownPerson.model_validate(row._asdict() | {"annotator_id": row.id}),
    )


def way_in(db: Connection, project_id: int, annotator_id: int) -> shapes.WayIn:
    lookup.project(db, project_id)
    lookup.annotator(db, project_id, annotator_id)
    if (seat := _seat(db, annotator_id)) is None:
        return shapes.WayIn(by=None)
    if seat.email:
        return shapes.WayIn(by="single_sign_on", email=seat.email)
    person = rows.load(db, Person, seat.person_id or 0)
    return shapes.WayIn(by="personal_link", lapsed=not _opens(db, person, project_id))


def give(
    db: Connection, project_id: int, annotator_id: int, whose: shapes.Whose, rights: Rights
) -> shapes.WayIn:
    _lock_human(db, project_id, annotator_id)
    if whose.same_as is not None:
        person_id, email = _sign_in_of(db, whose.same_as, project_id, rights)
    elif whose.email is not None:
        person_id, email = None, whose.email
    else:
        raise InvalidError("give either email or same_as")
    same = Seat.email == email if email else Seat.person_id == person_id
    same |= Seat.person_id.in_([person_id] if person_id else [])
    holder = rows.first(db, select(Annotator).join(Seat).where(Seat.project_id == project_id, same))
    if holder and holder.id != annotator_id:
        raise ConflictError(f"that person is in this project already, as {holder.name!r}")
    if holder is None:
        persons.unlink(db, annotator_id)
        _seat_in(db, project_id, annotator_id, person_id, email)
        log.record(db, project_id, "annotator.sign_in_set", annotator_id=annotator_id)
    return way_in(db, project_id, annotator_id)


def _sign_in_of(
    db: Connection, annotator_id: int, project_id: int, rights: Rights
) -> tuple[int | None, str | None]:
    seat = rows.first(
        db, select(Seat).filter_by(annotator_id=annotator_id).where(in_projects_of(rights))
    )
    if seat is None:
        raise NotFoundError(
            f"same_as: your projects have no annotator {annotator_id} "
            "with a personal link or single sign-on"
        )
    person = persons.lock(db, seat.person_id)
    if not (seat.email or (person and _opens(db, person, project_id))):
        raise ConflictError(
            "whoever made their personal link does not manage this project, so it cannot open it; "
            "make them a new personal link, on their page in the other project"
        )
    return (person.id if person else None), seat.email


def take_away(db: Connection, project_id: int, annotator_id: int) -> shapes.WayIn:
    lookup.project(db, project_id, lock=True)
    if way_in(db, project_id, annotator_id).by:
        persons.unlink(db, annotator_id)
        log.record(db, project_id, "annotator.sign_in_ended", annotator_id=annotator_id)
    return shapes.WayIn(by=None)


def new_link(
    db: Connection, project_id: int, annotator_id: int, maker: Caller, public_url: str
) -> shapes.PersonalLink:
    """It takes the place of their old one in the maker's projects, and in no others."""
    _lock_human(db, project_id, annotator_id)
    seat = _seat(db, annotator_id)
    if seat and seat.email:
        raise ConflictError("they sign in by single sign-on; end that first")
    secret = tokens.new_secret("cwp_")
    person_id = persons.with_link(db, secret, maker)
    if seat is None:
        _seat_in(db, project_id, annotator_id, person_id, None)
    else:
        persons.lock(db, seat.person_id)
        before = Seat.person_id == seat.person_id
        moving = before & in_projects_of(maker.rights)
        persons.close_desks(db, moving)
        db.execute(update(Seat).where(moving).values(person_id=person_id))
        emptied = ~select(Seat).where(before).exists()
        db.execute(delete(Person).where(Person.id == seat.person_id, emptied))
    for each in rows.every(db, select(Seat).filter_by(person_id=person_id)):
        log.record(db, each.project_id, "annotator.sign_in_set", annotator_id=each.annotator_id)
    return shapes.PersonalLink(url=f"{public_url}/work#{secret}")


def _opens(db: Connection, person: Person, project_id: int) -> bool:
    return persons.reach(db, person).role_in(project_id) in ("manager", "admin")


def _seat(db: Connection, annotator_id: int) -> Seat | None:
    return rows.first(db, select(Seat).filter_by(annotator_id=annotator_id))


def _seat_in(
    db: Connection, project_id: int, annotator_id: int, person_id: int | None, email: str | None
) -> None:
    rows.create(
        db, Seat, project_id=project_id, annotator_id=annotator_id, person_id=person_id, email=email
    )


def _lock_human(db: Connection, project_id: int, annotator_id: int) -> None:
    annotator = lookup.present_annotator(db, project_id, annotator_id)
    if annotator.imported or annotator.llm:
        kind = "a language model" if annotator.llm else "known only from imported answers"
        raise ConflictError(f"{annotator.name!r} is {kind}, and does not sign in")
