"""The schema. Its constraints enforce the invariants in docs/explanation/design.md.

Money is in integer millionths. A value is a code, which its question explains, and a question is
its position among the aggregated ones. A `stamp` is a random value that changes with what it
covers, so that a process may cache by it.
"""

from crowdwise.db.tables.accounts import (
    Invitation,
    LogEntry,
    Manager,
    Member,
    PasswordAttempt,
    Session,
    SiteAddress,
    Token,
)
from crowdwise.db.tables.base import Base, now
from crowdwise.db.tables.certificates import Certificate, CertificateItem, CertificateJudge
from crowdwise.db.tables.feed import FeedEntry, FeedRound
from crowdwise.db.tables.items import (
    ALL_ITEMS_IN_ORDER,
    ANSWERS_ON_ITEM,
    IS_DISPUTED,
    IS_OVERRULED,
    IS_UNCHECKED,
    ITEM_IS_SHOWN,
    ITEMS_IN_ORDER,
    Embedding,
    ImportedPrediction,
    Item,
    ItemState,
    ItemTag,
    Picture,
    Stage,
)
from crowdwise.db.tables.jobs import (
    Import,
    ImportStep,
    Job,
    StagedImport,
    UploadChunk,
    WorkerHeartbeat,
)
from crowdwise.db.tables.market import Audit, AuditItem, JoinLink, Webhook
from crowdwise.db.tables.money import LedgerEntry, Payout, PayoutLine
from crowdwise.db.tables.persons import Person, PersonalSession, Seat
from crowdwise.db.tables.projects import (
    Checkpoint,
    PastInstructions,
    PlanFile,
    PlanPiece,
    Project,
    ProofOutlook,
    StoredPlan,
)
from crowdwise.db.tables.work import (
    ANSWERS_BY_AUTHOR,
    TASK_IS_OPEN,
    Annotator,
    Answer,
    Eligibility,
    ItemFlag,
    Task,
)

__all__ = [
    "ALL_ITEMS_IN_ORDER",
    "ANSWERS_BY_AUTHOR",
    "ANSWERS_ON_ITEM",
    "IS_DISPUTED",
    "IS_OVERRULED",
    "IS_UNCHECKED",
    "ITEMS_IN_ORDER",
    "ITEM_IS_SHOWN",
    "TASK_IS_OPEN",
    "Annotator",
    "Answer",
    "Audit",
    "AuditItem",
    "Base",
    "Certificate",
    "CertificateItem",
    "CertificateJudge",
    "Checkpoint",
    "Eligibility",
    "Embedding",
    "FeedEntry",
    "FeedRound",
    "Import",
    "ImportStep",
    "ImportedPrediction",
    "Invitation",
    "Item",
    "ItemFlag",
    "ItemState",
    "ItemTag",
    "Job",
    "JoinLink",
    "LedgerEntry",
    "LogEntry",
    "Manager",
    "Member",
    "PasswordAttempt",
    "PastInstructions",
    "Payout",
    "PayoutLine",
    "Person",
    "PersonalSession",
    "Picture",
    "PlanFile",
    "PlanPiece",
    "Project",
    "ProofOutlook",
    "Seat",
    "Session",
    "SiteAddress",
    "Stage",
    "StagedImport",
    "StoredPlan",
    "Task",
    "Token",
    "UploadChunk",
    "Webhook",
    "WorkerHeartbeat",
    "now",
]
