"""Links through which strangers become annotators."""

from functools import partial
from typing import Any

from sqlalchemy import Connection, func, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, JoinLink, Project
from crowdwise.errors import ConflictError, InvalidError, UnauthenticatedError
from crowdwise.schemas import recruiting as shapes
from crowdwise.schemas.common import Page, from_millionths, optional_amount, to_millionths
from crowdwise.services.accounts import log, tokens
from crowdwise.services.common import lapses, lookup
from crowdwise.services.money import budget
from crowdwise.services.people import annotators, studies
from crowdwise.services.work import entry_tests, leases

# Prolific fills these in.
_PARAMETERS = "&".join(f"{n}={{{{%{n}%}}}}" for n in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID"))


def add(
    db: Connection,
    project_id: int,
    body: shapes.JoinLinkCreate,
    public_url: str,
    seed: bytes | None = None,
) -> shapes.IssuedJoinLink:
    project = lookup.project(db, project_id, lock=True)
    if body.test_size > project.gold_count:
        raise ConflictError(
            f"the test needs {body.test_size} gold items, and the project has {project.gold_count}"
        )
    if body.reward is not None and not studies.currency(project.currency):
        raise ConflictError(
            "Prolific pays in GBP or USD, and nothing is converted; "
            "first give the project the study's currency, in its settings"
        )
    secret = tokens.new_secret("cwj_", seed)
    values = dict(body) | {"price": to_millionths(body.price), "digest": tokens.digest_of(secret)}
    values |= {
        "reward": None if body.reward is None else to_millionths(body.reward),
        "fee": body.fee or 0,
    }
    earlier = db.scalar(select(JoinLink.id).filter_by(digest=values["digest"]))
    link_id = earlier or rows.create(db, JoinLink, project_id=project_id, **values)
    link = rows.load(db, JoinLink, link_id)
    if not earlier:
        terms = body.model_dump(mode="json", include={"price", "places", "reward"})
        log.record(db, project_id, "join_link.added", link_id=link_id, **terms)
    query = f"?{_PARAMETERS}" if link.completion_code else ""
    return shapes.IssuedJoinLink(**dict(_show(db, link)), url=f"{public_url}/enrol{query}#{secret}")


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.JoinLink]:
    lookup.project(db, project_id)
    query = select(JoinLink).where(JoinLink.project_id == project_id)
    return rows.page(db, query, JoinLink.id, window, partial(_show, db))


def update(
    db: Connection, project_id: int, link_id: int, body: shapes.JoinLinkUpdate
) -> shapes.JoinLink:
    lookup.project(db, project_id, lock=True)
    link = lookup.owned(db, JoinLink, project_id, link_id, "join link")
    if link.digest is None and body.closed is False:
        raise ConflictError("an archive does not keep a link's address; make a new link")
    rows.change(db, JoinLink, link_id, **body.model_dump(exclude_unset=True))
    changes = body.model_dump(mode="json", exclude_unset=True)
    log.record(db, project_id, "join_link.changed", link_id=link_id, **changes)
    return _show(db, rows.load(db, JoinLink, link_id))


def offer(db: Connection, secret: str) -> shapes.Offer:
    link = _opened(db, secret)
    project = lapses.project(db, link.project_id)
    return shapes.Offer(
        project_name=project.name,
        price=from_millionths(link.price),
        currency=project.currency,
        max_tasks=link.max_tasks,
        test_size=link.test_size,
        needed_to_pass=entry_tests.needed_to_pass(link, link.test_size),
        prolific=link.completion_code is not None,
        reward=optional_amount(link.reward),
        refusal=_refusal(db, project, link),
    )


def enrol(db: Connection, body: shapes.Enrolment) -> shapes.Enrolled:
    project = leases.lock_and_expire(db, _opened(db, body.link).project_id).project
    link = _opened(db, body.link)
    holder = _holder(db, link, body.token) if body.token else None
    if holder and body.token and not studies.is_new_to(holder, link, body):
        return shapes.Enrolled(annotator_id=holder.id, project_id=project.id, token=body.token)
    if link.completion_code and not body.participant_id:
        raise InvalidError("this link is for Prolific; open it from your study there")
    name = body.participant_id or (body.name or "").strip()
    if not name:
        raise InvalidError("name: give the name that you will be paid under")
    known = holder or _known_as(db, project.id, name)
    # A participant's id is not a secret, so giving it again must not open their account.
    if known and not studies.is_new_to(known, link, body):
        raise ConflictError(
            f"{name!r} has already joined; if that was you, use the same browser as then, "
            "or ask the project's manager for your own link"
        )
    columns: dict[str, Any] = body.model_dump(
        include={"participant_id", "study_id", "session_id"}
    ) | {
        "price": link.price,
        "max_tasks": link.max_tasks,
        "join_link_id": link.id,
        "entry_test": "pending" if link.test_size else None,
    }
    if known:
        columns |= studies.move_on(db, known, link, proven=holder is not None)
        link = _opened(db, body.link)
    if refusal := _refusal(db, project, link):
        raise ConflictError(refusal)
    if link.completion_code:
        studies.charge(db, project, link)
    if known:
        rows.change(db, Annotator, known.id, boot_exhausted=False, **columns)
    joined = (
        known.id
        if known
        else rows.create(db, Annotator, project_id=project.id, name=name, **columns)
    )
    annotators.roster_changed(db, project.id)
    token = (holder and body.token) or tokens.issue(db, "enrolment", joined, body.token)
    return shapes.Enrolled(annotator_id=joined, project_id=project.id, token=token)


def _known_as(db: Connection, project_id: int, name: str) -> Annotator | None:
    same = (Annotator.name == name) | (Annotator.participant_id == name)
    query = select(Annotator).where(Annotator.project_id == project_id, same)
    return rows.first(db, query.order_by(Annotator.participant_id.is_(None)).limit(1))


def _opened(db: Connection, secret: str) -> JoinLink:
    link = rows.first(db, select(JoinLink).where(JoinLink.digest == tokens.digest_of(secret)))
    if link is None:
        raise UnauthenticatedError(
            "this link does not work; open the whole link that you were sent"
        )
    return link


def _holder(db: Connection, link: JoinLink, secret: str) -> Annotator | None:
    """Who has already joined with this token."""
    token = tokens.find(db, secret)
    if token is None:
        return None
    holder = rows.find(db, Annotator, token.annotator_id or 0)
    if token.revoked_at or holder is None or holder.join_link_id != link.id:
        raise UnauthenticatedError(
            "your access has ended; ask the project's manager for a new link"
        )
    return holder


def _places_taken(db: Connection, link: JoinLink) -> int:
    joined = (Annotator.project_id == link.project_id) & (Annotator.join_link_id == link.id)
    return db.scalar(select(func.count(Annotator.id)).where(joined, ~Annotator.removed)) or 0


def _refusal(db: Connection, project: Project, link: JoinLink) -> str | None:
    study = studies.Study(db, link) if link.completion_code else None
    charge = study.charge_for_one_more() if study else 0
    unaffordable = charge > budget.free_for_answers(
        project
    ) or charge + link.price > budget.unspent_for_answers(project)
    if link.closed or unaffordable:
        cause = "this project takes no more people"
    elif study.is_full if study else _places_taken(db, link) >= link.places:
        cause = "every place has been taken"
    else:
        return "this project is paused; try again later" if project.paused else None
    return studies.turned_away(cause) if study else cause


def _show(db: Connection, link: JoinLink) -> shapes.JoinLink:
    shown = rows.as_dict(link)
    shown |= {name: optional_amount(shown[name]) for name in ("price", "reward", "charged")}
    if not link.completion_code:
        return shapes.JoinLink.model_validate(shown | {"places_taken": _places_taken(db, link)})
    study = studies.Study(db, link)
    shown |= {name: getattr(study, name) for name in ("places_taken", "joined", "finished")}
    return shapes.JoinLink.model_validate(
        shown | {"hourly_reward": optional_amount(study.hourly_reward())}
    )
