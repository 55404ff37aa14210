"""The archive, as docs/reference/archives.md describes it.

Every later release must open these files. So the records are spelled out here, not derived from
the tables: a new field needs a default and a new `VERSION`, and none may be renamed or dropped.
Money is in millionths, and a value is its code.
"""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from crowdwise.schemas.common import (
    MAX_COUNT,
    MAX_ID,
    MILLIONTHS,
    Count,
    ItemId,
    Name,
    Probability,
    Tags,
)
from crowdwise.schemas.contents import Candidates, Fields, MediaUrl, Messages, Text, TextFormat
from crowdwise.schemas.items import (
    MAX_FEATURES,
    MAX_VECTOR_WIDTH,
    Digest,
    Features,
    Priority,
)
from crowdwise.schemas.recruiting import Code as StudyCode

FORMAT = "crowdwise-archive"
VERSION = 5
MANIFEST = "manifest.json"
PICTURE_FOLDER = "pictures/"

Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Total = Annotated[int, Field(ge=0, le=MAX_ID)]
Millionths = Annotated[int, Field(ge=0, le=MAX_COUNT * MILLIONTHS)]
Names = Annotated[list[Name], Field(max_length=MAX_FEATURES)]
# A lone question's code, or else one for each aggregated question.
Code = Annotated[int, Field(ge=0)]
Codes = Code | list[Code | None]
Purpose = Literal["routed", "boot", "gold_check"]
Time = Annotated[
    AwareDatetime,
    Field(ge=datetime(1970, 1, 1, tzinfo=UTC), le=datetime(9000, 1, 1, tzinfo=UTC)),
    AfterValidator(lambda time: time.astimezone(UTC)),
]


class Manifest(BaseModel):
    format: str
    version: int
    release: str = ""
    created_at: str = ""
    counts: dict[str, int] = {}
    """The records in each file."""


class Record(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        val_json_bytes="base64",
        defer_build=True,
    )


class Question(Record):
    name: Name
    kind: Name
    classes: list[Name]
    required: bool
    prompt: Text


class Project(Record):
    name: Name
    classes: list[Name] | None = None
    """Before version 5, in place of `questions`."""
    questions: list[Question] | None = None
    created_at: Time
    budget: Millionths
    strategy: Name
    strategy_parts: dict[Name, Name | int]
    routing: Name
    seed: int
    retrain_every: int | None
    target_confidence: float | None
    max_answers_per_item: int
    min_human_answers: int
    lease_seconds: int
    max_wait_seconds: int
    paused: bool
    text_encoder: Text
    image_encoder: Text
    task_count: Count
    feature_names: Names
    extra_names: Names
    vector_width: Annotated[int, Field(ge=1, le=MAX_VECTOR_WIDTH)] | None
    trained: bool
    """Whether its labels rest on a retrain, or were about to."""
    instructions: Text = ""
    class_descriptions: dict[Name, Text] = {}
    currency: Text = ""
    archived: bool = False
    instructions_version: Count = 1
    former_classes: dict[Name, Name] = {}
    goal: Name | None = None
    deadline: Time | None = None
    goal_accuracy: float = 0.95
    judge_price: Millionths | None = None


class PastInstructions(Record):
    version: Count
    instructions: Text
    class_descriptions: dict[Name, Text]
    replaced_at: Time
    prompts: dict[Name, Text] | None = None


class Import(Record):
    id: Id
    name: Text
    items: Count
    answers: Count
    gold: Count
    predictions: Count
    overwritten: Count
    created_at: Time
    undone_at: Time | None


class Picture(Record):
    digest: Digest
    media_type: Name
    import_id: Id | None = None


class Item(Record):
    id: Id
    name: ItemId
    text: Text | None
    features: Features | None
    image_url: MediaUrl | None
    picture: Digest | None
    vector: bytes | None
    extra: Features | None
    gold: Codes | None
    reviewed: bool
    withdrawn: bool
    priority: Priority
    shuffle_key: Annotated[float, Field(ge=0, le=1)]
    reviewed_by: Name | None = None
    import_id: Id | None = None
    content_import_id: Id | None = None
    gold_import_id: Id | None = None
    least_places: Count = 0
    fields: Fields | None = None
    messages: Messages | None = None
    candidates: Candidates | None = None
    audio_url: MediaUrl | None = None
    text_format: TextFormat | None = None
    erased: bool = False


class Tag(Record):
    item_id: Id
    tag: Name


class Prediction(Record):
    item_id: Id
    model: Name
    label: Code
    confidence: Probability | None
    probabilities: bytes | None
    question: Count = 0
    import_id: Id | None = None


class JoinLink(Record):
    id: Id
    name: Name
    price: Millionths
    places: Count
    max_tasks: Count
    test_size: Count
    pass_mark: Annotated[float, Field(ge=0, le=1)]
    completion_code: StudyCode | None
    failure_code: StudyCode | None
    created_at: Time
    reward: Millionths | None = None
    fee: Annotated[float, Field(ge=0, le=1)] = 0
    charged: Millionths = 0
    moved_on: Count = 0
    moved_on_answers: Count = 0


class EarlierStudy(Record):
    study_id: StudyCode | None
    answers: Count
    earned: Millionths


class LanguageModel(Record):
    base_url: Text
    model: Name
    concurrency: int
    parameters: dict[Name, Any]
    prompt_price: Text | None = None
    completion_price: Text | None = None


class Annotator(Record):
    id: Id
    name: Name
    price: Millionths
    max_tasks: Count | None
    max_tasks_per_day: Count | None
    excluded_tags: Tags
    has_eligible_items: bool
    reviewer: bool
    paused: bool
    removed: bool
    imported: bool
    last_answer_day: date | None
    last_day_count: Count
    last_seen_at: Time | None
    arrived_at: Time | None = None
    trial_until: Count = 0
    llm: LanguageModel | None = None
    prompt_tokens: Total = 0
    completion_tokens: Total = 0
    unusable_replies: Count = 0
    join_link_id: Id | None = None
    entry_test: Literal["pending", "passed", "failed"] | None = None
    participant_id: StudyCode | None = None
    study_id: StudyCode | None = None
    session_id: StudyCode | None = None
    expected_accuracy: Probability | None = None
    import_id: Id | None = None
    rejected: bool = False
    hourly_rate: Millionths | None = None
    max_seconds_per_task: Annotated[Count, Field(ge=1)] = 120
    timed_count: Count = 0
    timed_milliseconds: Total = 0
    paid_milliseconds: Total = 0
    quick_count: Count = 0
    has_code: bool = False
    earlier_studies: list[EarlierStudy] | None = None
    rejoined_at: Time | None = None


class Eligibility(Record):
    annotator_id: Id
    item_id: Id


class Contender(Record):
    annotator_id: Id
    estimated_accuracy: float
    agb_score: float


class Why(Record):
    mode: Literal["explore", "relabel"]
    purpose: Purpose
    item_score: float
    annotators: list[Contender]


class Task(Record):
    id: Id
    item_id: Id
    annotator_id: Id
    purpose: Purpose
    state: Literal["open", "answered", "skipped", "expired", "cancelled"]
    price: Millionths
    estimated_accuracy: Annotated[float, Field(ge=0, lt=2)]
    why: Why
    created_at: Time
    expires_at: Time
    instructions_version: Count | None = None
    hourly_rate: Millionths | None = None
    shown_at: Time | None = None
    milliseconds: Total | None = None
    paid_milliseconds: Total | None = None
    reading_milliseconds: Total | None = None
    swapped: bool = False


class Answer(Record):
    id: Id
    item_id: Id
    annotator_id: Id
    label: Codes | None
    merged_from: Name | None
    source: Literal["annotator", "knowledge_base", "import"]
    task_id: Id | None
    replaces_id: Id | None
    original_id: Id | None
    live: bool
    created_at: Time
    set_aside: Literal["rejected", "annotator_rejected", "reopened"] | None = None
    probability: Probability | None = None
    texts: dict[Name, Text] | None = None
    swapped: bool = False
    import_id: Id | None = None


class LedgerEntry(Record):
    annotator_id: Id | None
    task_id: Id | None
    amount: Annotated[int, Field(ge=-MAX_COUNT * MILLIONTHS, le=MAX_COUNT * MILLIONTHS)]
    created_at: Time
    adjusted_task_id: Id | None = None


class Payout(Record):
    id: Id
    reference: Name
    created_at: Time


class PayoutLine(Record):
    payout_id: Id
    annotator_id: Id
    amount: Millionths
    milliseconds: Total = 0


class Flag(Record):
    item_id: Id
    annotator_id: Id
    task_id: Id
    comment: Text
    resolved: bool
    created_at: Time


class Checkpoint(Record):
    spent: Millionths
    answer_count: Count
    estimated_accuracy: Annotated[float, Field(ge=0, lt=2)]
    created_at: Time


class Audit(Record):
    id: Id
    annotator_id: Id | None
    price: Millionths
    item_count: Annotated[Count, Field(ge=1)]
    created_at: Time
    items_ever: Count | None = None
    question: Count = 0


class AuditItem(Record):
    id: Id
    audit_id: Id
    item_id: Id
    delivered: Code | None
    label: Code | None
    answered_at: Time | None
    confidence: Probability | None = None


class Certificate(Record):
    id: Id
    target: Annotated[float, Field(gt=0, lt=1)]
    confidence: Annotated[float, Field(gt=0, lt=1)]
    state: Literal["open", "proved", "stopped"]
    stop_reason: (
        Literal["manager", "budget", "undecided", "no_judge", "no_items", "restored"] | None
    )
    item_count: Count
    items_ever: Count
    judged: Count
    corrected: Count
    undecided: Count
    carried_over: Count
    expected_verdicts: Count
    frozen_at: Time | None
    share: Probability | None
    tolerated: Count | None
    missed: Count | None
    digest: Digest | None
    created_at: Time
    ended_at: Time | None
    question: Count = 0


class CertificateJudge(Record):
    id: Id
    certificate_id: Id
    annotator_id: Id | None
    name: Name
    price: Millionths
    active: bool
    judged: Count


class CertificateItem(Record):
    certificate_id: Id
    item_id: Id
    delivered: Code | None
    confidence: Annotated[float, Field(ge=0, lt=2)]
    place: Count | None
    picked_as: Literal["random", "doubtful", "check", "finish", "earlier"] | None
    judge_id: Id | None
    label: Code | None
    corrected: bool
    answered_at: Time | None
    certified: bool
    certified_label: Text | None


# In an order in which a record refers only to those before it.
FILES: dict[type[Record], str] = {
    Project: "project.jsonl",
    PastInstructions: "past_instructions.jsonl",
    Import: "imports.jsonl",
    Picture: "pictures.jsonl",
    Item: "items.jsonl",
    Tag: "tags.jsonl",
    Prediction: "predictions.jsonl",
    JoinLink: "join_links.jsonl",
    Annotator: "annotators.jsonl",
    Eligibility: "eligibility.jsonl",
    Task: "tasks.jsonl",
    Answer: "answers.jsonl",
    LedgerEntry: "ledger.jsonl",
    Payout: "payouts.jsonl",
    PayoutLine: "payout_lines.jsonl",
    Flag: "flags.jsonl",
    Checkpoint: "checkpoints.jsonl",
    Audit: "audits.jsonl",
    AuditItem: "audit_items.jsonl",
    Certificate: "certificates.jsonl",
    CertificateJudge: "certificate_judges.jsonl",
    CertificateItem: "certificate_items.jsonl",
}
# Older archives lack these files.
SINCE_VERSION: dict[type[Record], int] = {
    Flag: 2,
    Checkpoint: 2,
    JoinLink: 3,
    Audit: 3,
    AuditItem: 3,
    Prediction: 4,
    PastInstructions: 4,
    Import: 4,
    Certificate: 4,
    CertificateJudge: 4,
    CertificateItem: 4,
}
# The kind of record that a field of this name refers to, wherever it occurs.
REFERENCES: dict[str, type[Record]] = {
    "item_id": Item,
    "annotator_id": Annotator,
    "task_id": Task,
    "adjusted_task_id": Task,
    "import_id": Import,
    "content_import_id": Import,
    "gold_import_id": Import,
    "payout_id": Payout,
    "join_link_id": JoinLink,
    "audit_id": Audit,
    "certificate_id": Certificate,
    "judge_id": CertificateJudge,
    "replaces_id": Answer,
    "original_id": Answer,
}


def each_code(codes: Codes | None) -> tuple[int | None, ...] | None:
    return None if codes is None else (codes,) if isinstance(codes, int) else tuple(codes)
