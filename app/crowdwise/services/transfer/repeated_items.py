"""Items that a file names again. Unless it may update them, it can only give what they lack."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection, exists, or_, select

from crowdwise.db import rows
from crowdwise.db.tables import ITEMS_IN_ORDER, Item
from crowdwise.errors import ConflictError
from crowdwise.formats.importing.intake import Intake
from crowdwise.questions.form import Codes, Form, overlaid
from crowdwise.schemas.items import ItemCreate
from crowdwise.services.projects import items

_NOT_CONTENT: dict[str, object] = {"gold": None, "tags": [], "priority": 0}


@dataclass
class _Places:
    count: int = 0
    first: str = ""

    def add(self, place: str) -> None:
        self.count, self.first = self.count + 1, self.first or place


@dataclass
class Repeats:
    """Checks them, and counts what they bring."""

    form: Form
    has_content: bool
    """A file without any refers to the items that the project has, whatever they hold."""
    ground_truths: bool
    """Label Studio's get marked between its exports, so none is a conflict."""
    filled: int = 0
    gilded: int = 0
    _completed: _Places = field(default_factory=_Places)
    _disputed: _Places = field(default_factory=_Places)

    def may_differ(self, record: Mapping[str, object]) -> bool:
        return self.has_content or record.get("gold") is not None

    def completion(self, entry: ItemCreate, place: str, item: Item) -> ItemCreate | None:
        """The part of the entry that the item lacks."""
        if item.erased:
            return None
        gold = overlaid(item.gold, self.form.gold(entry.gold, place))
        by_itself = self.ground_truths or not self.has_content
        gives_gold = by_itself and gold != item.gold and self._gives_gold(item, gold, place)
        fills = self.has_content and items.check_repeat(
            self.form,
            entry.model_copy(update={"gold": None}) if by_itself else entry,
            place,
            rows.as_dict(item),
            may_fill=True,
        )
        self.filled += fills
        self.gilded += gives_gold
        given = entry.gold if gives_gold else None
        if fills:
            return entry.model_copy(update=_NOT_CONTENT | {"gold": given})
        return ItemCreate(id=entry.id, gold=given) if gives_gold else None

    def _gives_gold(self, item: Item, gold: Codes | None, place: str) -> bool:
        if item.gold is None:
            return True
        if self.ground_truths:
            self._disputed.add(place)
            return False
        if overlaid(gold, item.gold) != gold:
            raise ConflictError(f"{place}: the item {item.name!r} already has other gold")
        self._completed.add(place)
        return True

    def noted(self, intake: Intake) -> Intake:
        if (disputed := self._disputed).count:
            intake = intake.with_note(
                f"{disputed.count:,} item(s) keep the project's gold, though the file has other: "
                f"see {disputed.first}. To take the file's, set the option `on_change` to update."
            )
        if (completed := self._completed).count:
            intake = intake.with_note(
                f"{completed.count:,} item(s) had gold for other questions, so an undo will leave "
                f"all of theirs in place: see {completed.first}."
            )
        return intake


def any_content(db: Connection, project_id: int) -> bool:
    filled = or_(*(getattr(Item, name).is_not(None) for name in items.CONTENT))
    theirs = exists().where(Item.project_id == project_id, ITEMS_IN_ORDER, filled)
    return bool(db.scalar(select(theirs)))
