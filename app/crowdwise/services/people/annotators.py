"""Adding, changing and removing annotators."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Any, Literal

from sqlalchemy import Connection, delete, select
from sqlalchemy import update as update_rows

from crowdwise import outbound
from crowdwise.db import rows
from crowdwise.db.tables import ITEMS_IN_ORDER, Annotator, Eligibility, Item, Project
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.schemas import annotators as shapes
from crowdwise.schemas.common import (
    Page,
    from_millionths,
    in_seconds,
    optional_amount,
    to_millionths,
    written,
)
from crowdwise.services.accounts import log, tokens
from crowdwise.services.accounts.rights import NONE, Rights
from crowdwise.services.common import events, jobs, lookup
from crowdwise.services.money import hourly
from crowdwise.services.people import pauses, seats
from crowdwise.services.proof import certificates
from crowdwise.services.quality import audits
from crowdwise.services.selection import assessment, llm_scheduling, retrains, routing_context
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import leases, llm_faults


def add(
    db: Connection,
    project_id: int,
    body: shapes.AnnotatorCreate,
    public_url: str,
    seed: bytes | None = None,
    rights: Rights = NONE,
) -> shapes.InvitedAnnotator:
    lookup.project(db, project_id, lock=True)
    secret = tokens.new_secret("cw_", seed)
    if earlier := tokens.issued_before(db, secret):
        return _invited(db, project_id, earlier.annotator_id or 0, public_url, secret)
    values = _columns(body.model_dump(exclude={"email", "same_as"}))
    if body.llm:
        outbound.check_endpoint(body.llm.base_url)
        values["llm"] = body.llm.model_dump(mode="json")
    namesake = _named(db, project_id, body.name)
    if namesake is None:
        annotator_id = rows.create(db, Annotator, project_id=project_id, **values)
    elif namesake.imported and not namesake.removed:
        annotator_id = namesake.id
        if body.expected_accuracy is None:
            del values["expected_accuracy"]
        rows.change(db, Annotator, annotator_id, imported=False, **values)
        if body.llm:
            _retrain_with_new_model(db, project_id)
    else:
        raise _name_taken(namesake)
    _set_pay(db, annotator_id, body.price)
    log.record(
        db, project_id, "annotator.added", annotator_id=annotator_id, **_terms(db, annotator_id)
    )
    if body.email is not None or body.same_as is not None:
        seats.give(db, project_id, annotator_id, body, rights)
    if body.expected_accuracy is not None:
        retrains.after_new_evidence(db, project_id)
    roster_changed(db, project_id)
    return reinvite(db, project_id, annotator_id, public_url, secret)


def reinvite(
    db: Connection, project_id: int, annotator_id: int, public_url: str, secret: str | None = None
) -> shapes.InvitedAnnotator:
    annotator = lookup.present_annotator(db, project_id, annotator_id)
    if annotator.imported:
        raise ConflictError(
            f"{annotator.name!r} is known only from imported answers; add them as an annotator"
        )
    if secret is None:
        log.record(db, project_id, "annotator.invited", annotator_id=annotator_id)
    tokens.revoke_annotator(db, annotator_id)
    secret = tokens.issue(db, "invitation", annotator_id, secret)
    return _invited(db, project_id, annotator_id, public_url, secret)


def _invited(
    db: Connection, project_id: int, annotator_id: int, public_url: str, secret: str
) -> shapes.InvitedAnnotator:
    # Browsers send no fragment to servers, so the token stays out of logs and Referer headers.
    return shapes.InvitedAnnotator(
        **dict(get(db, project_id, annotator_id)),
        token=secret,
        invite_url=f"{public_url}/invite#{secret}",
    )


def update(
    db: Connection, project_id: int, annotator_id: int, body: shapes.AnnotatorUpdate
) -> shapes.Annotator:
    changes = _columns(body.model_dump(exclude_unset=True))
    if body.model_fields_set == {"name"}:
        # Even someone who was removed, whose answers go on showing it.
        lookup.project(db, project_id, lock=True)
        rename(db, lookup.annotator(db, project_id, annotator_id), body.name)
        return get(db, project_id, annotator_id)
    annotator = lookup.present_annotator(db, project_id, annotator_id)
    if "llm" in changes:
        changes |= _new_model(db, annotator, body)
    if body.paused is False and annotator.rejected:
        raise ConflictError(f"all answers of {annotator.name!r} are rejected; reverse that first")
    if body.paused is False:
        changes |= pauses.lifted(routing_context.reload(db, project_id), annotator)
        if annotator.llm and annotator.paused:
            llm_faults.give_back(db, annotator, everything=False)
    elif body.paused and not annotator.paused:
        events.annotator_paused(db, annotator, "manager")
    if "name" in changes:
        rename(db, annotator, changes.pop("name"))
    if annotator.hourly_rate is not None:
        _check_hourly_change(annotator, body)
    before = _terms(db, annotator_id)
    rows.change(db, Annotator, annotator_id, boot_exhausted=False, **changes)
    if body.model_fields_set & {"price", "hourly_rate", "llm"}:
        _set_pay(db, annotator_id, body.price)
    if (after := _terms(db, annotator_id)) != before:
        terms = {"annotator_id": annotator_id, "before": before, "after": after}
        log.record(db, project_id, "annotator.price_changed", **terms)
    if changes.get("expected_accuracy", annotator.expected_accuracy) != annotator.expected_accuracy:
        retrains.after_new_evidence(db, project_id)
    roster_changed(db, project_id)
    return get(db, project_id, annotator_id)


def rename(db: Connection, annotator: Annotator, name: str) -> None:
    # An import knows them by name.
    jobs.require_whole(db, annotator.project_id)
    namesake = _named(db, annotator.project_id, name)
    if namesake and namesake.id != annotator.id:
        raise _name_taken(namesake)
    rows.change(db, Annotator, annotator.id, name=name)
    decided = update_rows(Item).where(Item.project_id == annotator.project_id, ITEMS_IN_ORDER)
    db.execute(decided.where(Item.reviewed_by == annotator.name).values(reviewed_by=name))


def _terms(db: Connection, annotator_id: int) -> dict[str, Any]:
    """What they are paid, for the log."""
    annotator = rows.load(db, Annotator, annotator_id)
    if annotator.hourly_rate is not None:
        return {"hourly_rate": written(annotator.hourly_rate)}
    by_token = {
        name: (annotator.llm or {}).get(name) for name in ("prompt_price", "completion_price")
    }
    return by_token if by_token["prompt_price"] else {"price": written(annotator.price)}


def _check_hourly_change(annotator: Annotator, body: shapes.AnnotatorUpdate) -> None:
    """Their `price` is an estimate, which must not become their pay unasked, nor pass for it."""
    if "hourly_rate" in body.model_fields_set:
        if body.hourly_rate is None and body.price is None:
            raise InvalidError("price: say what an answer pays, in place of the hourly rate")
    elif body.price is not None:
        raise ConflictError(
            f"{annotator.name!r} is paid by the hour; to pay for each answer, "
            "set hourly_rate to null along with the price"
        )


def _set_pay(db: Connection, annotator_id: int, price: Decimal | None) -> None:
    annotator = rows.load(db, Annotator, annotator_id)
    stored = None if price is None else to_millionths(price)
    if annotator.hourly_rate is not None:
        if annotator.llm:
            raise InvalidError("hourly_rate: a language model is not paid by the hour")
        stored = hourly.first_price(db, annotator, annotator.hourly_rate, stored)
    if stored is not None:
        rows.change(db, Annotator, annotator_id, price=stored)


def _new_model(
    db: Connection, annotator: Annotator, body: shapes.AnnotatorUpdate
) -> dict[str, Any]:
    """The columns to change. A new kind of request gets another try at every item."""
    model = body.llm
    another = (annotator.llm and annotator.llm["model"]) != (model and model.model)
    worked = annotator.answer_count or annotator.imported_count or leases.held_by(db, annotator.id)
    if another and worked:
        raise ConflictError(
            f"{annotator.name!r} has answers or open tasks, which would pass for the new one's; "
            "add that as another annotator"
        )
    before = annotator.llm or {}
    if (
        before.get("prompt_price")
        and not (model and model.prompt_price is not None)
        and body.price is None
    ):
        raise InvalidError("price: say what a call costs, in place of the prices by the token")
    if model is None:
        return {"llm": None}
    outbound.check_endpoint(model.base_url)
    after = model.model_dump(mode="json")
    if all(before.get(name) == after[name] for name in ("base_url", "model", "parameters")):
        return {"llm": after}
    llm_faults.give_back(db, annotator, everything=True)
    return {"llm": after, "adjustments": None}


def _retrain_with_new_model(db: Connection, project_id: int) -> None:
    """An imported annotator is now a language model, which changes how its answers count."""
    rows.change(db, Project, project_id, add={"revision": 1})
    retrains.request(db, project_id)


def remove(db: Connection, project_id: int, annotator_id: int) -> shapes.Annotator:
    context = leases.lock_and_expire(db, project_id)
    lookup.annotator(db, project_id, annotator_id)
    end_work(db, context, annotator_id)
    tokens.revoke_annotator(db, annotator_id)
    rows.change(db, Annotator, annotator_id, removed=True)
    log.record(db, project_id, "annotator.removed", annotator_id=annotator_id)
    roster_changed(db, project_id)
    return get(db, project_id, annotator_id)


def end_work(db: Connection, context: RoutingContext, annotator_id: int) -> None:
    if held := leases.held_by(db, annotator_id):
        leases.release(db, context, held, "cancelled")
    if audit := audits.open_for(db, context.project.id, annotator_id):
        audits.close(db, context.project.id, audit.id)
    certificates.unseat(db, annotator_id)


def limit_to(
    db: Connection, project_id: int, annotator_id: int, item_names: Sequence[str] | None
) -> shapes.Annotator:
    lookup.present_annotator(db, project_id, annotator_id)
    item_ids = lookup.item_ids(db, project_id, item_names or []).values()
    db.execute(delete(Eligibility).where(Eligibility.annotator_id == annotator_id))
    listing = [{"annotator_id": annotator_id, "item_id": item_id} for item_id in item_ids]
    rows.create_many(db, Eligibility, listing)
    limited = item_names is not None
    rows.change(db, Annotator, annotator_id, has_eligible_items=limited, boot_exhausted=False)
    roster_changed(db, project_id)
    return get(db, project_id, annotator_id)


def get(db: Connection, project_id: int, annotator_id: int) -> shapes.Annotator:
    context = routing_context.of(db, lookup.project(db, project_id))
    return show(context, lookup.annotator(db, project_id, annotator_id))


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.Annotator]:
    context = routing_context.of(db, lookup.project(db, project_id))
    query = select(Annotator).where(Annotator.project_id == project_id)
    return rows.page(db, query, Annotator.id, window, partial(show, context))


def me(db: Connection, annotator_id: int) -> shapes.Me:
    annotator = rows.load(db, Annotator, annotator_id)
    project = lookup.project(db, annotator.project_id)
    audit = audits.open_for(db, project.id, annotator_id)
    earned = max(annotator.earned - before_this_study(annotator, "earned"), 0)
    return shapes.Me(
        id=annotator.id,
        name=annotator.name,
        project_id=project.id,
        project_name=project.name,
        instructions=project.instructions,
        classes=lookup.form(project).classes,
        questions=project.questions,
        class_descriptions=project.class_descriptions,
        currency=project.currency,
        reviewer=annotator.reviewer,
        audit_id=audit.id if audit else None,
        certificate_id=certificates.open_for(db, annotator_id),
        answer_count=annotator.answer_count - before_this_study(annotator, "answers"),
        **_pay(annotator) | {"earned": from_millionths(earned)},
    )


def before_this_study(annotator: Annotator, total: Literal["answers", "earned"]) -> int:
    """0 for anyone but a participant who was in an earlier study on Prolific."""
    return int(annotator.earlier_studies[-1][total]) if annotator.earlier_studies else 0


def _columns(fields: dict[str, Any]) -> dict[str, Any]:
    """All but the price, which `_set_pay` stores."""
    columns = {name: value for name, value in fields.items() if name != "price"}
    if (rate := fields.get("hourly_rate")) is not None:
        columns["hourly_rate"] = to_millionths(rate)
    return columns


def _pay(annotator: Annotator) -> dict[str, Any]:
    rate = annotator.hourly_rate
    return {
        "price": from_millionths(annotator.price),
        "hourly_rate": optional_amount(rate),
        "earned": from_millionths(annotator.earned),
        "paid_seconds": in_seconds(annotator.paid_milliseconds),
    }


def _named(db: Connection, project_id: int, name: str) -> Annotator | None:
    query = select(Annotator).where(Annotator.project_id == project_id, Annotator.name == name)
    return rows.first(db, query)


def _name_taken(holder: Annotator) -> ConflictError:
    who = "a removed annotator, whose answers keep it" if holder.removed else "another annotator"
    return ConflictError(f"the name {holder.name!r} belongs to {who}")


def roster_changed(db: Connection, project_id: int) -> None:
    routing_context.outdate_roster(db, project_id)
    project = lookup.project(db, project_id)
    assessment.recall_exhausted(db, project)
    retrains.review_goal(db, project)
    llm_scheduling.schedule_calls(db, project_id)


def show(context: RoutingContext, annotator: Annotator) -> shapes.Annotator:
    skill, column = context.skill, context.column_of(annotator.id)
    judged = column < len(skill.annotator_ids)
    pause_reason = pauses.reason(context, annotator)
    derived = {
        "llm": annotator.llm and _model_status(annotator, annotator.llm),
        "paused": pause_reason is not None,
        "pause_reason": pause_reason,
        **_pay(annotator),
        "estimated_accuracy": round(float(skill.accuracy[column]), 4) if judged else None,
        "at_chance": context.is_at_chance(annotator.id),
    }
    return shapes.Annotator.model_validate(rows.as_dict(annotator) | derived)


def _model_status(annotator: Annotator, llm: dict[str, Any]) -> dict[str, Any]:
    plain = {k: v for k, v in llm["parameters"].items() if not isinstance(v, dict | list)}
    shown = {"parameters": plain, "all_parameters": llm["parameters"]}
    return rows.as_dict(annotator) | llm | shown | {"adjustments": annotator.adjustments or {}}
