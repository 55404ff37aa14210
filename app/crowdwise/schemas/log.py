"""The log of who did what."""

from datetime import datetime
from typing import Any, Literal

from crowdwise.schemas.common import Reply

Action = Literal[
    "project.created",
    "project.changed",
    "project.deleted",
    "budget.changed",
    "annotator.added",
    "annotator.price_changed",
    "annotator.invited",
    "annotator.sign_in_set",
    "annotator.sign_in_ended",
    "annotator.removed",
    "annotator.erased",
    "join_link.added",
    "join_link.changed",
    "judge.hired",
    "answers.rejected",
    "answers.reinstated",
    "payout.recorded",
    "data.exported",
    "import.undone",
    "predictions.deleted",
    "items.erased",
    "webhook.added",
    "webhook.removed",
    "member.set",
    "member.removed",
    "manager.invited",
    "manager.joined",
    "manager.signed_in",
    "manager.role_changed",
    "manager.password_set",
    "manager.single_sign_on_set",
    "manager.removed",
    "token.created",
    "token.revoked",
]


class LogEntry(Reply):
    id: int
    project_id: int | None
    """Null for what concerns the whole server."""
    actor: str
    """A manager's name, or a token's and its owner's, as they were then."""
    action: str
    """Such as `budget.changed`. Later releases may add more."""
    detail: dict[str, Any]
    created_at: datetime
