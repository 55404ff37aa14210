from datetime import datetime
from typing import Any, Literal

from crowdwise.schemas.common import Reply

JobState = Literal["queued", "running", "succeeded", "failed"]


class Job(Reply):
    id: int
    project_id: int | None
    kind: str
    state: JobState
    progress: float
    """From 0 to 1."""
    error: str | None
    result: dict[str, Any] | None = None
    """What an import, a preview or a restore gave, or what a retrain has to tell."""
    warning: str | None = None
    """Set while the job waits and no worker seems to be running, or the disk is full."""
    created_at: datetime
    finished_at: datetime | None


class FileJob(Reply):
    """An import, or the undoing of one, that has not ended."""

    id: int
    name: str
    """The file's."""
    undoes: int | None
    """The id of the import that it takes back."""
    progress: float
