from typing import Literal

from crowdwise.schemas.common import Reply, left_out_when_null
from crowdwise.schemas.items import LabelSource
from crowdwise.schemas.questions import QuestionLabel

LabelStatus = Literal["labelled", "unlabelled", "withdrawn", "removed"]


class LabelChange(Reply):
    id: str
    status: LabelStatus
    """With any but labelled, the item has no label any more. removed: its import was undone."""
    label: str | None = None
    """Null for tags, and with several questions."""
    labels: dict[str, QuestionLabel] | None = left_out_when_null()
    """By question, unless the project was made with `classes`."""
    confidence: float | None = None
    source: LabelSource = "none"


class LabelChanges(Reply):
    results: list[LabelChange]
    cursor: str
    """Keep it once the results are safe, and send it next time."""
    has_more: bool
    """Ask again at once, with `cursor`."""
