from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from crowdwise.core import strategy as parts
from crowdwise.schemas.classes import MAX_CLASSES
from crowdwise.schemas.common import (
    Amount,
    Count,
    Moment,
    Money,
    Name,
    Reply,
    Request,
    SignedAmount,
    Storable,
    example,
    left_out_when_null,
    unchanged,
)
from crowdwise.schemas.jobs import FileJob
from crowdwise.schemas.questions import MAX_QUESTIONS, Question, QuestionCreate, distinct_classes


def _known_preset(name: str) -> str:
    parts.preset(name)
    return name


def _now_by_name(deadline: object) -> object:
    return datetime.now(UTC) if deadline == "now" else deadline


def _named_apart(questions: list[QuestionCreate]) -> list[QuestionCreate]:
    names = [each.name for each in questions]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two questions are named {twice[0]!r}")
    return questions


Routing = Literal["best", "open"]
Goal = Literal["best_value", "prove", "ranking"]
GoalAccuracy = Annotated[float, Field(ge=0.5, lt=1, strict=True)]
Deadline = Annotated[Moment, BeforeValidator(_now_by_name)]
Preset = Annotated[Name, AfterValidator(_known_preset)]
Classes = Annotated[
    list[Name], Field(min_length=2, max_length=MAX_CLASSES), AfterValidator(distinct_classes)
]
Questions = Annotated[
    list[QuestionCreate],
    Field(min_length=1, max_length=MAX_QUESTIONS),
    AfterValidator(_named_apart),
]
Confidence = Annotated[float, Field(gt=0, le=1, strict=True)]
AnswerLimit = Annotated[int, Field(ge=1, le=1000, strict=True)]
Seconds = Annotated[int, Field(ge=1, le=30 * 86_400, strict=True)]
Instructions = Annotated[str, StringConstraints(max_length=50_000), Storable]
Descriptions = Annotated[
    dict[Name, Annotated[str, StringConstraints(max_length=2000), Storable]],
    Field(max_length=MAX_CLASSES),
]
Currency = Annotated[str, StringConstraints(max_length=10), Storable]
Seed = Annotated[int, Field(ge=0, lt=2**63, strict=True)]


class StrategyParts(Request):
    """Replaces single parts of the preset. A null keeps the preset's part."""

    annotator_model: parts.AnnotatorModel | None = None
    item_selection: parts.ItemSelection | None = None
    annotator_selection: parts.AnnotatorSelection | None = None
    knowledge_base: parts.KnowledgeBase | None = None
    classifier: parts.Classifier | None = None
    overlap: AnswerLimit | None = None
    """A fixed number of answers for each item."""


class ProjectCreate(Request):
    model_config = example(name="Support mail", classes=["spam", "ham"], budget="25.00")

    name: Name
    classes: Classes | None = left_out_when_null()
    """Short for one question of the kind `choice`, named `label`."""
    questions: Questions | None = left_out_when_null()
    """A task asks them all, for one price."""
    budget: Money
    currency: Currency = ""
    """Shown beside amounts, such as USD. Nothing is converted."""
    instructions: Instructions = ""
    """Plain text for annotators."""
    class_descriptions: Descriptions = Field(default={})
    """Plain text for annotators, by class."""
    strategy: Preset = "auto"
    """auto, majority-N, or a paper's: clara, clara-agb, proactive, alio, daal, ceal-no-gold, agb,
    gb, ceal, alc, all or random."""
    strategy_parts: StrategyParts = StrategyParts()
    routing: Routing = "best"
    """best: money is kept for the annotators who are worth most. open: whoever asks is served."""
    seed: Seed = 0
    retrain_every: Count | None = None
    """Bought answers between retrains. Null: from the project's size. 0: only on request."""
    target_confidence: Confidence | None = None
    """An item that reaches this confidence is bought no more."""
    goal: Goal | None = None
    """best_value: stop when more answers would add next to nothing. prove: keep money back for a
    certificate, and stop when its judge is the better buy. ranking: spend the whole budget on the
    ranking of a pair's systems, and not on settling each item. Null: use the whole budget."""
    goal_accuracy: GoalAccuracy = 0.95
    """The share of right labels that the goal "prove" is for."""
    judge_price: Money | None = None
    """What a verdict will cost, or what the judge's time is worth. The goal "prove" needs it."""
    deadline: Deadline | None = None
    """Money is kept for others no longer than this. "now" serves whoever asks from now on."""
    max_answers_per_item: AnswerLimit = 10
    """The most answers to buy for one item."""
    min_human_answers: Count = 0
    """An item with fewer answers from people goes first, and is never taken as settled."""
    lease_seconds: Seconds = 600
    max_wait_seconds: Seconds = 60
    """Under `best`: how long an annotator counts as present after their last request."""
    text_encoder: Name | None = None
    """auto, tfidf, or a sentence model's name or folder. Null: the server's default."""
    image_encoder: Name | None = None
    """pixels, or an image model's name or folder. Null: the server's default."""

    @model_validator(mode="after")
    def _asks_in_one_way(self) -> Self:
        if (self.classes is None) == (self.questions is None):
            raise ValueError("give classes or questions" + ", not both" * bool(self.classes))
        return self


class ProjectUpdate(Request):
    model_config = example(budget="40.00", paused=False)

    name: Name = unchanged()
    budget: Money = unchanged()
    currency: Currency = unchanged()
    instructions: Instructions = unchanged()
    class_descriptions: Descriptions = unchanged()
    strategy: Preset = unchanged()
    strategy_parts: StrategyParts = unchanged()
    routing: Routing = unchanged()
    seed: Seed = unchanged()
    retrain_every: Count | None = None
    target_confidence: Confidence | None = None
    goal: Goal | None = None
    goal_accuracy: GoalAccuracy = unchanged()
    judge_price: Money | None = None
    deadline: Deadline | None = None
    max_answers_per_item: AnswerLimit = unchanged()
    min_human_answers: Count = unchanged()
    lease_seconds: Seconds = unchanged()
    max_wait_seconds: Seconds = unchanged()
    text_encoder: Name = unchanged()
    image_encoder: Name = unchanged()
    paused: bool = unchanged()
    archived: bool = unchanged()
    """True also pauses it. Resuming it brings it back."""

    @model_validator(mode="before")
    @classmethod
    def _classes_have_own_routes(cls, fields: object) -> object:
        if isinstance(fields, dict) and "classes" in fields:
            raise ValueError("classes are added, renamed and merged through the project's /classes")
        return fields


class Project(Reply):
    id: int
    name: str
    classes: list[str]
    """Those of the first question that is aggregated."""
    questions: list[Question] = Field(default=[])
    budget: Amount
    spent: Amount
    reserved: Amount
    """The prices of the open tasks, and of what open audits and certificates have left."""
    currency: str
    instructions: str
    class_descriptions: dict[str, str]
    strategy: str
    strategy_parts: dict[str, str | int]
    routing: Routing
    seed: int
    retrain_every: int | None
    target_confidence: float | None
    goal: str | None = None
    goal_accuracy: float = 0.95
    judge_price: Amount | None = None
    kept_back: Amount = Decimal(0)
    """For the goal's proof. It is no part of `reserved`, and buys no answers."""
    deadline: datetime | None = None
    max_answers_per_item: int
    min_human_answers: int
    lease_seconds: int
    max_wait_seconds: int
    text_encoder: str
    text_encoder_in_use: str = ""
    """How texts are read at present, in words for a person. Do not parse it."""
    image_encoder: str
    paused: bool
    archived: bool = False
    """Paused, and listed apart from the others on screen."""
    instructions_version: int = 1
    """Goes up when the instructions, descriptions or prompts change, or a question is added."""
    item_count: int
    answer_count: int
    """Bought answers."""
    next_retrain_at: int | None
    """The `answer_count` that starts the next retrain; null when retrains are on request."""
    retrain_job_id: int | None
    """The newest retrain that is queued or running."""
    file_jobs: list[FileJob] = Field(default=[])
    """Until these have ended, counts and reports may take in part of a file."""
    import_error: str | None = None
    """Why the last import to end added nothing, if it failed."""
    trained_at: datetime | None
    warnings: list[str]
    created_at: datetime


class InstructionsVersion(Reply):
    version: int
    instructions: str
    class_descriptions: dict[str, str]
    prompts: dict[str, str] | None = left_out_when_null()
    """By question, for those that had one."""
    replaced_at: datetime | None
    """Null for the current version."""


class InstructionsHistory(Reply):
    results: list[InstructionsVersion]
    """Newest first."""


class LedgerEntry(Reply):
    id: int
    amount: SignedAmount
    """Negative where a rejected answer's pay is taken back."""
    annotator_id: int | None
    """Null for a model's unusable reply, and for Prolific's rewards and fees."""
    task_id: int | None
    adjusted_task_id: int | None = None
    """In place of `task_id`, where the entry takes back that task's pay or gives it again."""
    created_at: datetime
