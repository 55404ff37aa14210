"""Creating projects and changing their settings."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from sqlalchemy import Connection, Select, select
from sqlalchemy.exc import IntegrityError

from crowdwise.core.strategy import preset
from crowdwise.db import rows
from crowdwise.db.tables import Annotator, Project
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.questions.form import Form
from crowdwise.schemas import projects as shapes
from crowdwise.schemas.common import (
    Page,
    from_millionths,
    optional_amount,
    to_millionths,
    written,
)
from crowdwise.services.accounts import log, members, tokens
from crowdwise.services.accounts.rights import Rights
from crowdwise.services.common import jobs, lookup, staging
from crowdwise.services.money import budget
from crowdwise.services.projects import confidence_target, encoders, instructions
from crowdwise.services.selection import assessment, llm_scheduling, retrains, routing_context
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import leases

_STRATEGY = {"strategy", "strategy_parts"}
_ORDER_ITEMS = _STRATEGY | {"min_human_answers"}
_RETRAIN = _ORDER_ITEMS | {"text_encoder", "image_encoder"}
_GOAL = {"goal", "goal_accuracy", "judge_price"}
_CLOSE_ITEMS = _ORDER_ITEMS | {"target_confidence", "goal", "max_answers_per_item"}


def create(
    db: Connection,
    body: shapes.ProjectCreate,
    key: str | None = None,
    founder_id: int | None = None,
) -> shapes.Project:
    """A `key` that has made a project gives that one, as it is now."""
    # With the founder in it, or another team's key could be guessed for their project.
    digest = (
        tokens.digest_of(key if founder_id is None else f"{key}\n{founder_id}") if key else None
    )
    if digest and (earlier := db.scalar(select(Project.id).filter_by(idempotency_key=digest))):
        return get(db, earlier)
    project_id = store(db, body, digest)
    found(db, project_id, founder_id)
    return get(db, project_id)


def store(db: Connection, body: shapes.ProjectCreate, digest: str | None = None) -> int:
    settings = _columns(body.model_dump(exclude={"classes"})) | encoders.resolve(body)
    settings["questions"] = Form.of(body).stored()
    encoders.check(settings)
    _check_installed(settings)
    _check_answer_limits(settings)
    _check_descriptions(settings)
    _check_goal(settings)
    settings |= {"roster_stamp": lookup.new_stamp(), "idempotency_key": digest}
    try:
        return rows.create(db, Project, **settings)
    except IntegrityError:
        # There is no project to lock yet, so on PostgreSQL two repeats can both get this far.
        raise ConflictError("an earlier request was still making this project; try again") from None


def found(db: Connection, project_id: int, founder_id: int | None) -> None:
    members.add_founder(db, project_id, founder_id)
    log.record(
        db, project_id, "project.created", budget=written(lookup.project(db, project_id).budget)
    )


def get(db: Connection, project_id: int) -> shapes.Project:
    context = routing_context.as_shown(db, project_id)
    project = context.project
    derived = {
        "classes": context.form.classes,
        "budget": from_millionths(project.budget),
        "spent": from_millionths(project.spent),
        "reserved": from_millionths(project.reserved),
        "kept_back": from_millionths(budget.kept_back(project)),
        "judge_price": optional_amount(project.judge_price),
        "next_retrain_at": retrains.next_at(project),
        "retrain_job_id": jobs.under_way(db, project_id, retrains.KIND),
        "file_jobs": staging.file_jobs(db, project_id),
        "import_error": jobs.last_error(db, project_id, jobs.IMPORT),
        "text_encoder_in_use": encoders.text_in_use(db, project),
        "warnings": _warnings(db, context),
    }
    return shapes.Project.model_validate(rows.as_dict(project) | derived)


def _visible(rights: Rights) -> Select[int, str]:
    present = select(Project.id, Project.name).where(~Project.deleted)
    return present if rights.everywhere else present.where(Project.id.in_(rights.projects))


def names(db: Connection, rights: Rights) -> dict[int, str]:
    return dict(db.execute(_visible(rights).order_by(Project.id)).all())


def page(db: Connection, window: rows.Window, rights: Rights) -> Page[shapes.Project]:
    return rows.page(db, _visible(rights), Project.id, window, lambda row: get(db, row.id))


def update(db: Connection, project_id: int, body: shapes.ProjectUpdate) -> shapes.Project:
    project = leases.lock_and_expire(db, project_id).project
    before = rows.as_dict(project)
    sent = _columns(body.model_dump(exclude_unset=True))
    if sent.get("archived"):
        sent["paused"] = True
    elif sent.get("paused") is False:
        sent["archived"] = False
    changes = {name: value for name, value in sent.items() if value != before[name]}
    if changes.keys() & _STRATEGY:
        _check_installed(before | changes)
    encoders.check(changes)
    _check_answer_limits(before | changes)
    _check_descriptions(before | changes)
    _check_goal(before | changes)
    if "goal" in changes:
        changes["proof_outlook"] = None
    new_budget = changes.pop("budget", None)
    rows.change(db, Project, project_id, **changes)
    if changes.keys() & instructions.FIELDS:
        instructions.start_next_version(db, project)
    if changes.keys() & _CLOSE_ITEMS:
        confidence_target.apply(db, project_id)
    if changes.get("goal") == "ranking":
        assessment.order_for_ranking(db, routing_context.reload(db, project_id))
    leaves_ranking = "goal" in changes and project.goal == "ranking"
    if (changes.keys() & _RETRAIN or leaves_ranking) and project.item_count:
        rows.change(db, Project, project_id, add={"revision": 1})
        retrains.after_change(db, lookup.project(db, project_id))
    if changes.keys() & _GOAL:
        retrains.review_goal(db, lookup.project(db, project_id))
    if changes:
        log.record(db, project_id, "project.changed", settings=sorted(changes.keys() & sent.keys()))
    if new_budget is not None:
        amounts = {"before": written(project.budget), "after": written(new_budget)}
        log.record(db, project_id, "budget.changed", **amounts)
        budget.change(db, project, new_budget)
    llm_scheduling.schedule_calls(db, project_id)
    return get(db, project_id)


def _columns(fields: dict[str, Any]) -> dict[str, Any]:
    columns = dict(fields)
    for amount in ("budget", "judge_price"):
        if fields.get(amount) is not None:
            columns[amount] = to_millionths(fields[amount])
    if "strategy_parts" in fields:
        parts = fields["strategy_parts"].items()
        columns["strategy_parts"] = {name: part for name, part in parts if part is not None}
    return columns


def _check_installed(settings: dict[str, Any]) -> None:
    strategy = replace(preset(settings["strategy"]), **settings["strategy_parts"])
    if strategy.annotator_model == "network" and find_spec("torch") is None:
        raise InvalidError(
            f"strategy: {settings['strategy']!r} uses CLA-RA's network, which needs torch; "
            "install crowdwise with its `neural` extra"
        )


def _check_answer_limits(settings: dict[str, Any]) -> None:
    if settings["min_human_answers"] > settings["max_answers_per_item"]:
        raise InvalidError(
            f"min_human_answers ({settings['min_human_answers']}) is more than "
            f"max_answers_per_item ({settings['max_answers_per_item']})"
        )


def _check_descriptions(settings: dict[str, Any]) -> None:
    classes = {name for question in settings["questions"] for name in question["classes"]}
    if unknown := sorted(settings["class_descriptions"].keys() - classes):
        raise InvalidError(f"class_descriptions: {unknown[0]!r} is not a class of this project")


def _check_goal(settings: dict[str, Any]) -> None:
    if settings["goal"] == "ranking" and not Form(settings["questions"]).compares:
        raise InvalidError("goal: a ranking needs a question of the kind pair")
    if settings["goal"] == "prove" and not Form(settings["questions"]).questions:
        raise InvalidError("goal: free text is not aggregated, so it has no labels to prove")
    if settings["goal"] == "prove" and not settings["judge_price"]:
        raise InvalidError(
            "judge_price: the goal of a proof needs what a verdict will cost, or what the judge's "
            "time is worth, to weigh verdicts against answers"
        )


def _warnings(db: Connection, context: RoutingContext) -> list[str]:
    project, warnings = context.project, []
    if context.strategy.annotator_model == "neighbours" and not project.gold_count:
        warnings.append(
            f"strategy {project.strategy!r} judges annotators on gold items, and there are none; "
            "until some are added, everyone counts as equally accurate"
        )
    if error := jobs.last_error(db, project.id, retrains.KIND):
        warnings.append(f"the last retrain failed: {error}")
    if routing_context.plan_is_outdated(db, project):
        warnings.append(
            "what was learned about the annotators dates from an earlier release; labels are kept, "
            "but until the next retrain, new answers are weighed as if nothing were known"
        )
    if project.proof_outlook and (cost := project.proof_outlook["whole_cost"]) > project.budget:
        warnings.append(
            f"answers and a paid proof are expected to cost about {from_millionths(cost):,.2f} in "
            "all, which is over the budget; raise it, or lower the goal's accuracy"
        )
    if len(context.roster.model_ids):
        warnings += _model_warnings(db, project.id)
    warnings += encoders.warnings(db, project.id) + confidence_target.warnings(project)
    if jobs.neglected(db, project.id):
        warnings.append("a job has been waiting to start; check that a worker is running")
    return warnings


def _model_warnings(db: Connection, project_id: int) -> list[str]:
    failed = select(Annotator.name, Annotator.fault).where(Annotator.project_id == project_id)
    warnings = [
        f"the language model {name!r} is paused: {fault or 'its calls failed'}"
        for name, fault in db.execute(failed.where(Annotator.paused_by_faults, ~Annotator.removed))
    ]
    stopped = not jobs.under_way(db, project_id, llm_scheduling.KIND)
    if stopped and (error := jobs.last_error(db, project_id, llm_scheduling.KIND)):
        warnings.append(f"language models are not being asked: {error}; resume one to try again")
    return warnings
