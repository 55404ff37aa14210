from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from crowdwise.schemas.audits import AuditProgress
from crowdwise.schemas.common import (
    MAX_ID,
    Amount,
    Money,
    Name,
    Reply,
    Request,
    RowId,
    example,
    left_out_when_null,
)
from crowdwise.schemas.questions import USUAL_NAME

MAX_JUDGES = 50

Target = Annotated[float, Field(ge=0.5, lt=1)]
Confidence = Annotated[float, Field(ge=0.5, le=0.9999)]
CertificateState = Literal["open", "proved", "stopped"]
StopReason = Literal["manager", "budget", "undecided", "no_judge", "no_items", "restored"]
# Why an item went to the judge. "earlier": they had judged it for an earlier certificate.
PickedAs = Literal["random", "doubtful", "check", "finish", "earlier"]


def exact_percent(share: float) -> str:
    """Unrounded, since 99.96% must not read as 100%."""
    return f"{(Decimal(str(share)) * 100).normalize():f}%"


class Panel(Request):
    """Who judges. With no annotator the managers do, unpaid."""

    model_config = example(judge_name="The head of quality")

    annotator_id: RowId | None = None
    annotator_ids: Annotated[list[RowId], Field(max_length=MAX_JUDGES)] = Field(default=[])
    """Several people, who share the work. Each item is judged once."""
    price: Money | None = None
    """For each verdict. Null: each judge's usual price."""
    judge_name: Name | None = None
    """What the certificate calls a manager who judges."""


class CertificateCreate(Panel):
    model_config = example(target=0.95)

    target: Target
    """The share of the labels that is to be proved right."""
    confidence: Confidence = 0.95
    """The least chance, over the draw, that the claim is true."""
    question: Name | None = left_out_when_null()
    """The one whose labels are certified. Null: the first."""


class EstimateQuery(Request):
    target: Target = 0.95
    confidence: Confidence = 0.95
    annotator_id: Annotated[int, Field(ge=0, le=MAX_ID)] | None = None
    """The judge, for their usual price."""
    price: Money | None = None
    question: Name | None = None


class ExpectedWork(Reply):
    target: float
    verdicts: int
    low: int
    high: int
    """`low` and `high` are for labels that are better and worse than their confidence says."""
    cost: Amount


class AnswersFirst(Reply):
    """More answers from the project's annotators, where those are the better buy."""

    answers: int
    cost: Amount
    verdicts_saved: int
    saving: Amount
    """The price of those verdicts, less `cost`."""


class CertificateEstimate(Reply):
    item_count: int
    price: Amount
    budget_left: Amount
    verdicts_seen: int
    """The earlier verdicts that it rests on. With few, it rests on the labels' own confidence."""
    targets: list[ExpectedWork]
    """The one that was asked about, and then lower ones."""
    answers_first: AnswersFirst | None
    """Null if the judge is unpaid, or is the better buy."""


class JudgingProgress(AuditProgress):
    """All that a judge sees. `size` is an estimate, which changes between rounds."""

    state: CertificateState
    retry_after: float | None
    """Seconds to wait, when it is open and there is no item just now."""


class Judge(Reply):
    annotator_id: int | None
    name: str
    price: Amount
    judged: int
    active: bool


class Draw(Reply):
    """The random check: s, c and m in docs/explanation/proof.md."""

    share: float
    tolerated: int
    missed: int


class Since(Reply):
    """How the project differs today from what was certified. None of this is covered."""

    added: int
    withdrawn: int
    relabelled: int


class Certificate(Reply):
    id: int
    question: str = USUAL_NAME
    attempt: int
    """Its place among the project's certificates, from 1."""
    state: CertificateState
    stop_reason: StopReason | None
    claim: str | None
    """Null unless it is proved."""
    target: float
    confidence: float
    item_count: int
    judged: int
    corrected: int
    """Verdicts that differed from the label."""
    undecided: int
    """The judge could not tell. These count as wrong."""
    carried_over: int
    """The same judges' verdicts for earlier certificates. They are not in `judged`."""
    expected_verdicts: int
    """The estimate of `judged` at the end."""
    judges: list[Judge]
    cost: Amount
    reserved: Amount
    draw: Draw | None
    digest: str | None
    """SHA-256 of the certified labels' export as CSV."""
    created_at: datetime
    ended_at: datetime | None


class CertificateDetail(Certificate):
    picked: dict[PickedAs, int]
    """The verdicts, by why their item was picked."""
    since: Since | None
    """Null unless it is proved."""
    attempts: list[Certificate]
    """Every certificate of the project, this one included."""
    notes: list[str]
