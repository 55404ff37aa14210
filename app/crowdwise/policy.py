"""Who may use which route or page. Nothing else decides it.

Unless it is listed here by name, one under /projects/{project_id} needs a viewer of that project
to read and a manager to change, and any other needs an admin. Annotators get only what is listed.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Answer, Job
from crowdwise.errors import ForbiddenError, NotFoundError
from crowdwise.schemas.common import MAX_ID
from crowdwise.schemas.tokens import Role
from crowdwise.services.accounts.rights import covers
from crowdwise.services.accounts.tokens import Caller
from crowdwise.services.common import lookup

# Their scripts bring a token of their own, or they are how one signs in.
PUBLIC_PAGES = {
    *("sign_in", "join", "reset_password", "enrol", "signed_in", "own_work_page"),
    *("label", "review_as_annotator", "audit_as_annotator", "judge_as_annotator"),
}

ANNOTATORS_ONLY = {"answer_task", "skip_task", "flag_task", "get_me"}
_JUDGING = {"next_audit_item", "answer_audit", "next_certificate_item", "answer_certificate"}
# The services then keep them to their own tasks, answers and draws.
FOR_ANNOTATORS = {
    *ANNOTATORS_ONLY,
    *_JUDGING,
    *("next_task", "correct_answer", "get_picture", "render_texts"),
}
FOR_REVIEWERS = {"list_review_queue", "decide_item"}

# Reads that hold secrets, or that are a part of the work.
NOT_FOR_VIEWERS = {
    *_JUDGING,
    *(
        "download_archive",
        "list_join_links",
        "list_webhooks",
        "list_deliveries",
        "list_project_log",
    ),
    *("settings_page", "import_page", "review_page", "recruiting_page", "webhook_page"),
    *("project_log_page", "list_known_people", "get_annotator_sign_in"),
}
CHANGE_NOTHING = {"predict"}
# Reads that take data away, and what the log calls it. One that has none sets `gave_nothing`.
EXPORTS = {
    "export_labels": "labels",
    "export_answers": "answers",
    "export_crowd_kit": "crowd_kit",
    "export_label_studio": "label_studio",
    "export_label_studio_config": "label_studio_config",
    "export_certificate": "certificate",
    "export_payout": "payout",
    "export_prolific_bonuses": "prolific_bonuses",
    "download_archive": "archive",
    "download_classifier": "classifier",
    "get_label_changes": "label_changes",
}

# Outside any project. Each shows only what is the caller's.
FOR_ANY_ROLE = {"list_projects", "render_texts", "project_list", "manager_list"}
FOR_FOUNDERS = {"create_project", "preview_file", "restore_archive", "get_media", "new_project"}
FOR_OWN_TOKENS = {"create_token", "list_tokens", "revoke_token"}
FOR_ALL_PROJECTS = {"metrics"}

# As the handlers read an id, which takes " 1" and "1.0" too.
_number = TypeAdapter(int)


class Wish(NamedTuple):
    route: str
    method: str
    path: Mapping[str, Any]

    def id_of(self, name: str) -> int | None:
        try:
            number = _number.validate_python(self.path[name])
        except ValidationError:
            return None
        return number if 0 <= number <= MAX_ID else None


def check(database: Database, caller: Caller, wish: Wish) -> None:
    """It reads the database only for someone who is neither an annotator nor an admin."""
    if not caller.is_manager:
        _check_annotator(caller, wish)
    elif wish.route in ANNOTATORS_ONLY:
        raise ForbiddenError("this needs an annotator's token")
    elif caller.rights.is_admin:
        return
    elif "project_id" in wish.path:
        project_id = wish.id_of("project_id")
        _require(caller, project_id, _needed(wish), lookup.no_project(wish.path["project_id"]))
    elif find := _IN_SOME_PROJECT.get(wish.route):
        with database.read() as db:
            find(db, caller, wish)
    else:
        _check_on_server(caller, wish.route)


def _check_annotator(caller: Caller, wish: Wish) -> None:
    if wish.route in FOR_REVIEWERS and not caller.reviewer:
        raise ForbiddenError("this needs a manager's or a reviewer's token")
    if wish.route not in FOR_ANNOTATORS and wish.route not in FOR_REVIEWERS:
        raise ForbiddenError("this needs a manager's token")
    if "project_id" in wish.path and wish.id_of("project_id") != caller.project_id:
        raise ForbiddenError("this token belongs to another project")


def _needed(wish: Wish) -> Role:
    reads = wish.method == "GET" or wish.route in CHANGE_NOTHING
    return "viewer" if reads and wish.route not in NOT_FOR_VIEWERS else "manager"


def _require(caller: Caller, project_id: int | None, needed: Role, absent: NotFoundError) -> None:
    """Another team's things get the very refusal that things which do not exist get."""
    if (held := caller.rights.role_in(project_id)) is None:
        raise absent
    if not covers(held, needed):
        raise ForbiddenError(f"this needs the role {needed} in the project, and yours is {held}")


def _job(db: Connection, caller: Caller, wish: Wish) -> None:
    job = rows.find(db, Job, wish.id_of("job_id") or 0)
    theirs = job and job.manager_id and job.manager_id == caller.manager_id
    # A token that is limited to some projects does not see its owner's uploads.
    if not (job and theirs and (job.project_id or caller.rights.may_create)):
        absent = NotFoundError(f"there is no job {wish.path['job_id']}")
        _require(caller, job.project_id if job else None, "viewer", absent)


def _answer(db: Connection, caller: Caller, wish: Wish) -> None:
    answer = rows.find(db, Answer, wish.id_of("answer_id") or 0)
    absent = NotFoundError(f"you have no answer {wish.path['answer_id']}")
    _require(caller, answer.project_id if answer else None, "manager", absent)


_IN_SOME_PROJECT: dict[str, Callable[[Connection, Caller, Wish], None]] = {
    "get_job": _job,
    "correct_answer": _answer,
}


def _check_on_server(caller: Caller, route: str) -> None:
    if route in FOR_FOUNDERS:
        met, lacking = caller.rights.may_create, "the right to make projects"
    elif route in FOR_OWN_TOKENS:
        met, lacking = caller.digest is None, "a signed-in manager, or an admin's token"
    elif route in FOR_ALL_PROJECTS:
        met, lacking = bool(caller.rights.everywhere), "a token that reaches every project"
    else:
        met, lacking = route in FOR_ANY_ROLE, "the role admin"
    if not met:
        raise ForbiddenError(f"this needs {lacking}")
