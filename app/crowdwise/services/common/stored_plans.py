"""A plan's two files, which can take tens of megabytes and so are written in pieces.

The plan's own row has the first piece of each. The others are written beforehand under its stamp,
and nothing reads them until the project has that stamp.
"""

from typing import Any

from sqlalchemy import Connection, bindparam, delete, literal_column, or_, select, union_all

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import PlanFile, PlanPiece, Project, StoredPlan
from crowdwise.services.common import lookup

# Annotators wait for the writing of at most this many bytes of each file.
PIECE_SIZE = 2**18


def _pieces_of(file: PlanFile) -> Prepared[tuple[int, bytes | None]]:
    # As one statement, so that a reader who holds no lock gets the whole of that plan or nothing.
    is_current = Project.id == bindparam("id"), Project.plan_stamp == bindparam("stamp")
    first = select(literal_column("0").label("position"), getattr(StoredPlan, file)).join(Project)
    others = select(PlanPiece.position, PlanPiece.content).join(Project)
    others = others.where(PlanPiece.stamp == Project.plan_stamp, PlanPiece.file == file)
    return Prepared(union_all(first.where(*is_current), others.where(*is_current)))


_PIECES = {"arrays": _pieces_of("arrays"), "classifier": _pieces_of("classifier")}


def read(db: Connection, project: Project, file: PlanFile) -> bytes | None:
    """None if there is none, or the plan has been replaced since `project` was read."""
    pieces = sorted(_PIECES[file].every(db, id=project.id, stamp=project.plan_stamp))
    return b"".join(content or b"" for _, content in pieces) or None


def prepare(
    database: Database, seen: Project, stamp: str, files: dict[PlanFile, bytes | None]
) -> dict[str, Any]:
    """Writes all but the first pieces, which it gives for `switch`. `seen` is the retrain's."""
    whose = {"project_id": seen.id, "revision": seen.revision, "stamp": stamp}
    for file, content in files.items():
        for start in range(PIECE_SIZE, len(content or b""), PIECE_SIZE):
            with database.write() as db:
                # It would never be used, and may hold words that were erased meanwhile.
                if lookup.project(db, seen.id, lock=True).trained_revision > seen.revision:
                    return {}
                piece = content and content[start : start + PIECE_SIZE]
                rows.create(db, PlanPiece, **whose, file=file, position=start, content=piece)
    return {file: content and content[:PIECE_SIZE] for file, content in files.items()}


def switch(db: Connection, project_id: int, **columns: Any) -> None:
    db.execute(delete(StoredPlan).where(StoredPlan.id == project_id))
    rows.create(db, StoredPlan, id=project_id, **columns)


def sweep(database: Database, seen: Project, replaced: str | None) -> None:
    """After a switch: the `replaced` plan's pieces, and those of retrains that saw less."""
    outdated = or_(PlanPiece.stamp == replaced, PlanPiece.revision < seen.revision)
    theirs = (PlanPiece.project_id == seen.id) & outdated
    with database.read() as db:
        piece_ids = db.scalars(select(PlanPiece.id).where(theirs)).all()
    for some in rows.chunks(piece_ids, 4):
        with database.write() as db:
            db.execute(delete(PlanPiece).where(theirs, PlanPiece.id.in_(some)))


def discard(db: Connection, project_id: int) -> None:
    db.execute(delete(StoredPlan).where(StoredPlan.id == project_id))
    db.execute(delete(PlanPiece).where(PlanPiece.project_id == project_id))
