"""An import's course: staged out of sight, and then discarded, or committed and taken in steps."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, delete, select

from crowdwise.db import disk, rows
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import ImportStep, Job, StagedImport
from crowdwise.errors import ConflictError
from crowdwise.schemas.imports import ImportOptions
from crowdwise.services.common import jobs, lookup, uploads
from crowdwise.services.projects import imported_predictions, items
from crowdwise.services.selection import llm_scheduling, retrains
from crowdwise.services.transfer import import_history
from crowdwise.services.transfer.import_steps import STEP, NewItems, Outcome, Step
from crowdwise.services.work import leases

_NAME_LENGTH = 200
# New items are revealed after their answers are in, so that nobody is paid for what the file says.
_LAST_OF_ALL = 2**40
# At most, with its indexes.
_ROW_BYTES = 300
_ROOM_FOR_THE_LOG = 16 * 2**20
_THEIRS = ImportStep.project_id == bindparam("project_id")
_FIRST: Prepared[ImportStep] = Prepared(
    select(ImportStep).where(_THEIRS).order_by(ImportStep.position).limit(1)
)
_TAKEN = delete(ImportStep).where(_THEIRS, ImportStep.position == bindparam("position"))


class OutdatedError(ConflictError):
    def __init__(self) -> None:
        super().__init__(
            "the project kept changing while the file was checked, so nothing was added; import it "
            "again"
        )


@dataclass
class Totals:
    """What the project's row must know at the point of no return."""

    growth: items.Growth = field(default_factory=items.Growth)
    models: list[str] = field(default_factory=list)
    steps: int = 0
    room: int = 0
    """The bytes that taking the steps will need."""


def request(
    db: Connection,
    kind: str,
    project_id: int | None,
    upload_id: int,
    name: str | None,
    options: ImportOptions,
) -> int:
    """The id of the job. Only a preview can do without a project."""
    shown = "".join(filter(str.isprintable, name or ""))[-_NAME_LENGTH:] or "the file"
    return uploads.enqueue(
        db, project_id, kind, upload_id, name=shown, options=options.model_dump()
    )


def begin(db: Connection, project_id: int, import_id: int) -> bool:
    """A step. It first discards whatever an earlier try has left."""
    if discard_some(db, project_id):
        return True
    rows.creating(StagedImport, id=project_id, import_id=import_id).run(db)
    return False


def is_outdated(db: Connection, project_id: int) -> bool:
    staged = rows.find(db, StagedImport, project_id)
    return bool(staged and staged.outdated)


def store(db: Connection, project_id: int, steps: Iterable[Step], totals: Totals) -> None:
    for step in steps:
        totals.steps += 1
        position = totals.steps + _LAST_OF_ALL * isinstance(step, NewItems | Outcome)
        content = step.model_dump_json()
        totals.room += len(content) + _ROW_BYTES * step.row_count
        rows.creating(ImportStep, project_id=project_id, position=position, content=content).run(db)
    # A disk that filled up after the point of no return would leave the import halfway.
    disk.require_room(db, totals.room + min(4 * totals.room, _ROOM_FOR_THE_LOG))


def discard_some(db: Connection, project_id: int) -> bool:
    """A step, under the lock. False once nothing is staged."""
    if staged := rows.find(db, StagedImport, project_id):
        if step := _pop(db, project_id):
            step.discard(db, staged.import_id)
        else:
            db.execute(delete(StagedImport).filter_by(id=project_id))
    return staged is not None


def commit(db: Connection, project_id: int, job: Job, totals: Totals) -> None:
    """The point of no return, and the last that can refuse."""
    project = lookup.project(db, project_id)
    if is_outdated(db, project_id):
        raise OutdatedError
    imported_predictions.check_room(db, project_id, totals.models)
    totals.growth.apply(db, project)
    db.execute(delete(StagedImport).filter_by(id=project_id))
    jobs.go_on_from(db, job, {"steps": totals.steps})


def take_step(db: Connection, project_id: int, job: Job) -> float | None:
    """The share of the steps that is done, or None when the job has ended."""
    context = leases.lock_and_expire(db, project_id)
    counts = Counter(rows.load(db, Job, job.id).cursor)
    step = _pop(db, project_id)
    assert step is not None
    if not isinstance(step, Outcome):
        counts.update(step.take(db, context, job.id), done=1)
        jobs.go_on_from(db, job, counts)
        return counts["done"] / counts["steps"]
    imported = step.with_counts(counts)
    predictions = imported.predictions
    if imported.items.added or imported.answers.added or predictions.added or predictions.replaced:
        retrains.after_new_evidence(db, project_id)
    if imported.items.added:
        llm_scheduling.schedule_calls(db, project_id)
    import_history.record(db, project_id, job, imported, step.gold_count)
    jobs.succeed(db, job, imported.model_dump(mode="json"))
    return None


def _pop(db: Connection, project_id: int) -> Step | None:
    if not (first := _FIRST.first(db, project_id=project_id)):
        return None
    db.execute(_TAKEN, {"project_id": project_id, "position": first.position})
    return STEP.validate_json(first.content)
