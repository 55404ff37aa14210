"""The project's labels as they stand, and the verdicts that show how far to believe them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, select

from crowdwise.core.proof.doubt import NO_LABEL, Labels, Verdicts
from crowdwise.db.tables import ITEMS_IN_ORDER, Audit, AuditItem, CertificateItem, Item, Project
from crowdwise.questions.base import Question
from crowdwise.services.projects import item_status

# The fit has a few parameters, and more verdicts than this would not move them.
_MOST_VERDICTS = 20_000


def of_project(project_id: int, question: Question) -> Select[*tuple[Any, ...]]:
    return item_status.standing(question).where(Item.project_id == project_id, ITEMS_IN_ORDER)


def as_arrays(question: Question, found: Sequence[Any]) -> Labels:
    labels = [
        NO_LABEL if row.delivered is None else question.stratum(row.delivered) for row in found
    ]
    return Labels(np.array(labels, dtype=int), np.array([row.confidence for row in found]))


def verdicts(
    db: Connection, project: Project, question: Question, certificate_id: int | None
) -> Verdicts:
    """Those of finished audits and of this certificate; an even sample, where there are many."""
    audits = select(Audit.id).filter_by(
        project_id=project.id, question=question.position, finished=True
    )
    sources = (
        (AuditItem, AuditItem.audit_id.in_(audits)),
        (CertificateItem, CertificateItem.certificate_id == certificate_id),
    )
    found: list[Any] = []
    for table, theirs in sources:
        noted = (table.delivered, table.confidence, table.label)
        known = (column.is_not(None) for column in (*noted, table.answered_at))
        found += db.execute(select(*noted).where(theirs, *known).order_by(table.id))
    found = found[:: 1 + len(found) // _MOST_VERDICTS]
    wrong = [row.label != row.delivered for row in found]
    return Verdicts(as_arrays(question, found), np.array(wrong, dtype=bool))
