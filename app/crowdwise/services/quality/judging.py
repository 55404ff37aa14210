"""What audits and certificates share: who may judge, at what price, and what they are shown."""

from decimal import Decimal

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.tables import Item
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import to_millionths, written
from crowdwise.schemas.tasks import TaskItem
from crowdwise.services.accounts import log
from crowdwise.services.common import lookup
from crowdwise.services.work import leases


def price(db: Connection, project_id: int, annotator_id: int | None, asked: Decimal | None) -> int:
    if annotator_id is None:
        if asked:
            raise ConflictError("managers are not paid; give a price only with an annotator_id")
        return 0
    judge = lookup.annotator(db, project_id, annotator_id)
    if judge.removed or judge.imported or judge.llm:
        raise ConflictError(f"{judge.name!r} cannot audit: it takes a person with an invite link")
    return judge.price if asked is None else to_millionths(asked)


def log_hiring(db: Connection, project_id: int, annotator_id: int | None, agreed: int) -> None:
    if annotator_id is not None:
        log.record(db, project_id, "judge.hired", annotator_id=annotator_id, price=written(agreed))


def shown(db: Connection, item_id: int, alias: str | None) -> TaskItem:
    item = leases.show_content(rows.load(db, Item, item_id))
    return item.known_as(alias) if alias else item
