"""Makes one item of the rows that share an id."""

from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.item_fields import Fields
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles, which_one
from crowdwise.formats.importing.layouts.content_roles import ADDRESSES
from crowdwise.formats.reading.doubts import UnclearError
from crowdwise.formats.reading.vocabulary import NAMES, listed
from crowdwise.schemas.common import first_cause
from crowdwise.schemas.items import ItemCreate


@dataclass
class Items:
    items: list[ItemCreate] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    picture_files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def without_answer_details(plan: ColumnPlan, ids: list[str], rows: list[Fields]) -> ColumnPlan:
    """An extra that varies within an item, such as the time taken, is not the item's."""
    keys = plan.keys("extra") if plan.layout != "items" else {}
    varying = [column for column, key in keys.items() if _varies(key, ids, rows)]
    if not varying:
        return plan
    for fields in rows:
        for column in varying:
            fields.get("extra", {}).pop(keys[column], None)
        if fields.get("extra") == {}:
            del fields["extra"]
    note = f"Left out, since they differ among the answers to one item: {listed(varying)}."
    ignored: Roles = dict.fromkeys(varying, "ignore")
    return replace(plan, roles=plan.roles | ignored, notes=[*plan.notes, note])


def _varies(key: str, ids: list[str], rows: list[Fields]) -> bool:
    values = (fields.get("extra", {}).get(key) for fields in rows)
    pairs = {pair for pair in zip(ids, values, strict=True) if pair[1] is not None}
    return len(pairs) > len({item_id for item_id, _ in pairs})


def build_items(plan: ColumnPlan, ids: list[str], rows: list[Fields]) -> Items:
    first_rows: dict[str, int] = {}
    for row, item_id in enumerate(ids):
        if (first := first_rows.setdefault(item_id, row)) != row and rows[first] != rows[row]:
            _merge(plan, item_id, rows, first, row)
    built = Items()
    for item_id, row in first_rows.items():
        fields = rows[row]
        if image := fields.pop("image", None):
            if image.lower().startswith(ADDRESSES):
                fields["image_url"] = image
            else:
                built.picture_files[item_id] = image
        try:
            built.items.append(ItemCreate(id=item_id, **{"tags": [], **fields}))
        except ValidationError as error:
            raise plan.table.fault(row, first_cause(error)) from error
        built.places.append(plan.table.place(row))
    if plan.layout == "items" and (repeats := len(ids) - len(first_rows)):
        built.notes.append(f"{repeats:,} row(s) that repeat an earlier one were left out.")
    return built


def _merge(plan: ColumnPlan, item_id: str, rows: list[Fields], first: int, row: int) -> None:
    """Among answers, an item need be described only once. Elsewhere its rows must be equal."""
    kept, other = rows[first], rows[row]
    names = kept.keys() | other.keys() if plan.layout == "items" else kept.keys() & other.keys()
    for name in sorted(names):
        if name == "extra" and plan.layout != "items":
            kept[name] |= other[name]
        elif kept.get(name) != other.get(name):
            cause = f"the id {item_id[:60]!r} is also on {plan.table.where(first)}"
            raise _refusal(plan, f"{plan.table.place(row)}: {cause}, with different {name}")
    rows[first] = other | kept


def _refusal(plan: ColumnPlan, cause: str) -> InvalidError:
    if plan.layout == "items" and (who := plan.table.find(*NAMES["annotator"])):
        return UnclearError(
            f"{cause}; if the rows are answers, give their column of labels the role `label`",
            "question",
            "Which column has the answers?",
            which_one((column for column in plan.columns("extra") if column != who), "label"),
        )
    return InvalidError(f"{cause}; give each item its own id")
