"""Versions of what annotators read: the instructions, the descriptions and the prompts."""

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import PastInstructions, Project
from crowdwise.schemas.projects import InstructionsHistory, InstructionsVersion
from crowdwise.services.common import lookup

FIELDS = {"instructions", "class_descriptions"}


def start_next_version(db: Connection, before: Project) -> None:
    texts = {name: getattr(before, name) for name in FIELDS} | _prompts(before)
    version = before.instructions_version
    rows.create(db, PastInstructions, project_id=before.id, version=version, **texts)
    rows.change(db, Project, before.id, instructions_version=version + 1)


def _prompts(project: Project) -> dict[str, dict[str, str] | None]:
    prompts = {each["name"]: each["prompt"] for each in project.questions if each["prompt"]}
    return {"prompts": prompts or None}


def history(db: Connection, project_id: int) -> InstructionsHistory:
    project = lookup.project(db, project_id)
    current = rows.as_dict(project) | {"version": project.instructions_version, "replaced_at": None}
    current |= _prompts(project)
    query = select(PastInstructions).where(PastInstructions.project_id == project_id)
    past = map(rows.as_dict, rows.every(db, query.order_by(PastInstructions.version.desc())))
    return InstructionsHistory(
        results=list(map(InstructionsVersion.model_validate, (current, *past)))
    )
