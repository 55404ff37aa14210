from datetime import datetime
from typing import Literal

from crowdwise.schemas.common import Reply

JobState = Literal["queued", "running", "succeeded", "failed"]


class Job(Reply):
    id: int
    project_id: int
    kind: str
    state: JobState
    progress: float
    """From 0 to 1."""
    error: str | None
    created_at: datetime
    finished_at: datetime | None
