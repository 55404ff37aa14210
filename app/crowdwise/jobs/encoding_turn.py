"""A retrain's turn at encoding texts or pictures. Its downloads go on between turns."""

from functools import partial
from typing import NamedTuple

from crowdwise.db.database import Database
from crowdwise.db.tables import Job, Project
from crowdwise.errors import EncoderError
from crowdwise.jobs import encode, model_download
from crowdwise.jobs.turn_clock import Clock
from crowdwise.learning import embedding, minilm
from crowdwise.services.common import lookup
from crowdwise.services.selection import retrains

# The download's part of the progress.
_DOWNLOADED = 0.1
_download = model_download.Download()


class Turn(NamedTuple):
    """With nothing under way and no failure, every item is encoded."""

    progress: float = 0
    under_way: str | None = None
    failure: str | None = None


def take(database: Database, job: Job, project: Project, kind: str, encoder: str) -> Turn:
    with database.read() as db:
        item_ids = encode.pending(db, project.id, kind, encoder)
    if not item_ids:
        return Turn()
    clock, left = Clock(database, job), len(item_ids)
    try:
        if kind == "text" and embedding.runs_on_onnx(encoder):
            if not _download.follow(clock, partial(_retrain_again, database, project.id)):
                share = _download.share
                return Turn(_DOWNLOADED * share, f"is being downloaded ({share:.0%})")
        elif encoder != embedding.PIXELS and not model_download.load(kind, encoder, job.id, clock):
            return Turn(0, "is being loaded")
        for count in encode.in_batches(database, kind, encoder, item_ids, clock.wait_for):
            if (left := len(item_ids) - count) and not clock.may_compute():
                break
    except EncoderError as error:
        return Turn(failure=str(error))
    finally:
        # Training needs the memory, and loading it again takes a third of a second.
        minilm.unload()
    if not left:
        return Turn(1)
    done = _DOWNLOADED + (1 - _DOWNLOADED) * (1 - left / project.item_count)
    return Turn(done, f"is reading the {kind}s ({left:,} to go)")


def _retrain_again(database: Database, project_id: int) -> None:
    with database.write() as db:
        retrains.after_change(db, lookup.project(db, project_id, lock=True))
