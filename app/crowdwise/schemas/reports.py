"""What the dashboard shows."""

from datetime import datetime
from typing import Literal

from crowdwise.schemas.annotators import Annotator
from crowdwise.schemas.common import Amount, Reply
from crowdwise.schemas.items import ItemStatus, LabelSource
from crowdwise.schemas.projects import Project
from crowdwise.schemas.questions import USUAL_NAME
from crowdwise.schemas.tasks import TaskItem

Workload = Literal[
    "removed",
    "imported",
    "paused",
    "at_chance",
    "model_failed",
    "failed_test",
    "on_test",
    "on_trial",
    "quota_reached",
    "unaffordable",
    "not_started",
    "limited",
    "outbid",
    "away",
    "working",
]


class Estimate(Reply):
    """A share, with its 95% interval."""

    value: float
    low: float
    high: float


class Accuracy(Reply):
    """How many of today's labels are right. Every page and command gives this account."""

    question: str = USUAL_NAME
    """For tags, a label is right only if it has every true tag and no other."""
    estimate: Estimate | None
    """The mean confidence, with gold as 1 and no label as 0. Null with no items.

    Until something is `judged`, its range is only where such estimates usually end up.
    """
    judged: int
    """Items with a random verdict that still applies. With none, the estimate is unchecked."""
    counted: Estimate | None
    """The share of those that are right. The estimate has its interval, and stays within it."""
    calibrated: bool
    """Whether verdicts have corrected the confidences."""
    uncalibrated: float
    """The model's own estimate, which is usually too high."""
    explanation: str
    open_audit_id: int | None
    """An audit that the managers have drawn and not yet finished."""


class Checkpoint(Reply):
    spent: Amount
    answer_count: int
    estimated_accuracy: float
    created_at: datetime


class Overview(Reply):
    project: Project
    left: Amount
    out_of_money: bool
    """What is left pays nobody who is free to work and has items to do."""
    stopped_early: bool = False
    """The goal or the target confidence leaves nobody any work."""
    sent_home: int = 0
    """People who were last told that the money is kept for others."""
    accuracy: Accuracy
    estimated_accuracy: float | None
    """The value of `accuracy.estimate`."""
    audited_accuracy: Estimate | None
    """The same as `accuracy.counted`."""
    history: list[Checkpoint]
    """The estimate at each retrain, corrected in the same proportion as today's. At most 200."""
    by_state: dict[ItemStatus, int]
    by_class: dict[str, int]
    by_source: dict[LabelSource, int]
    free_labels: int
    """Items labelled by the classifier or the knowledge base alone."""
    review_count: int
    worker_running: bool


class Standing(Reply):
    annotator: Annotator
    accuracy: Estimate | None
    """By the annotator model of `auto`; under other strategies, from their checked answers."""
    owed: Amount
    median_seconds: float | None
    """From a task being shown to its answer, over their latest 200."""
    share_of_answers: float
    workload: Workload
    explanation: str
    """Why they get the work that they do."""


class ClassRecord(Reply):
    """Their checked answers to the items of one class: a row of their confusion matrix."""

    label: str
    answers: dict[str, int]
    accuracy: Estimate


class Region(Reply):
    """A cluster of similar items."""

    estimated_accuracy: float
    answer_count: int
    common_labels: list[str]
    examples: list[TaskItem]


class AnnotatorReport(Standing):
    checked_count: int
    """Answers, of their latest 2,000, whose item's class is fairly sure without them."""
    skipped_count: int = 0
    """Tasks that they skipped. For a language model, the items that it has passed over."""
    classes: list[ClassRecord]
    """Strongest first."""
    regions: list[Region]
    """Strongest first. Empty unless their accuracy is seen to differ between regions."""


class ConfusedPair(Reply):
    classes: list[str]
    item_count: int
    """Items that got both answers."""


class Alpha(Reply):
    value: float | None
    """Krippendorff's alpha, nominal. Null unless items with two answers cover two classes."""
    item_count: int


class Agreement(Reply):
    all_items: Alpha
    first_tasks: Alpha
    """Over newcomers' first tasks, whose items are drawn at random."""
    note: str
    confused_pairs: list[ConfusedPair]
