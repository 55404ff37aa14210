"""Which jobs wait for each other, and which process may take them. Each is a condition on `Job`.

A lane runs one job at a time. A project has one for all that computes, one for its language models,
one for trials of them, and one for each webhook.
"""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import aliased

from crowdwise.db.tables import Annotator, Job, Project, UploadChunk

WEBHOOK, MODEL_CALLS, MODEL_TRIAL = NETWORK_KINDS = "webhook", "ask-models", "model-trial"
NETWORK = Job.kind.in_(NETWORK_KINDS)
COMPUTING = ~NETWORK

# Items and answers together.
_MOST_ROWS = 250_000
_MOST_BYTES = 20 * 1024 * 1024

OTHER = aliased(Job)
_THEIRS, _OURS = (func.coalesce(j.arguments["webhook_id"].as_integer(), 0) for j in (OTHER, Job))
_ALIKE = (COMPUTING & OTHER.kind.not_in(NETWORK_KINDS)) | (
    (OTHER.kind == Job.kind) & (_THEIRS == _OURS)
)
SHARED_WITH_OTHER = (OTHER.id == Job.id) | ((OTHER.project_id == Job.project_id) & _ALIKE)


def _small() -> ColumnElement[bool]:
    """By the files of the whole lane, so that a small one never overtakes a large one."""
    files = select(func.sum(func.length(UploadChunk.content))).join_from(UploadChunk, OTHER)
    imported = select(func.sum(Annotator.imported_count)).where(Annotator.project_id == Project.id)
    stored = select(
        Project.item_count + Project.answer_count + func.coalesce(imported.scalar_subquery(), 0)
    )
    size = func.coalesce(files.where(SHARED_WITH_OTHER).scalar_subquery(), 0)
    count = func.coalesce(stored.where(Project.id == Job.project_id).scalar_subquery(), 0)
    return COMPUTING & (size <= _MOST_BYTES) & (count <= _MOST_ROWS)


SMALL = _small()
