"""Makes one item of the rows that share an id."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.entries import Entries, Fields, checked
from crowdwise.formats.importing.item_fields import ItemFields, read_extras
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles, which_one
from crowdwise.formats.importing.layouts.content_roles import ADDRESSES
from crowdwise.formats.reading.doubts import UnclearError
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.vocabulary import NAMES, listed
from crowdwise.progress import Report
from crowdwise.schemas.items import ItemCreate


@dataclass(frozen=True)
class Items:
    items: Entries[ItemCreate]
    places: Chunks[str]
    picture_files: dict[str, str]
    notes: list[str]


def without_answer_details(plan: ColumnPlan, same_id: Groups, rows: ItemFields) -> ColumnPlan:
    """An extra that varies within an item, such as the time taken, is not the item's."""
    keys = plan.keys("extra") if plan.layout != "items" and same_id.repeats else {}
    varied = _varied(same_id, rows.columns["extra"]) if keys else set()
    if not (varying := [column for column, key in keys.items() if key in varied]):
        return plan
    rows.columns["extra"] = read_extras(plan, {c: k for c, k in keys.items() if k not in varied})
    note = f"Left out, since they differ among the answers to one item: {listed(varying)}."
    ignored: Roles = dict.fromkeys(varying, "ignore")
    return replace(plan, roles=plan.roles | ignored, notes=[*plan.notes, note])


def _varied(same_id: Groups, extras: Iterable[Fields]) -> set[str]:
    varied: set[str] = set()
    for group in same_id.of(extras):
        seen: Fields = {}
        for _, _, extra in group:
            varied.update(key for key, x in extra.items() if seen.setdefault(key, x) != x)
    return varied


def build_items(
    plan: ColumnPlan, ids: Chunks[str], same_id: Groups, rows: ItemFields, report: Report
) -> Items:
    is_described = any(rows.columns.values())
    merged = _merged(plan, ids, same_id, rows) if same_id.repeats and is_described else rows
    picture_files = {}

    def record(item_id: str, fields: Fields) -> Fields:
        if image := fields.pop("image", None):
            if image.lower().startswith(ADDRESSES):
                fields["image_url"] = image
            else:
                picture_files[item_id] = image
        return {"id": item_id, "tags": [], **fields}

    places = plan.table.places(plan.table.rows.lines.kept(same_id.are_first))
    records = map(record, ids.kept(same_id.are_first), merged)
    items = checked(ItemCreate, records, places, report)
    note = f"{same_id.repeats:,} row(s) that repeat an earlier one were left out."
    are_repeated = plan.layout == "items" and same_id.repeats
    return Items(items, places, picture_files, [note] if are_repeated else [])


def features_by_row(rows: ItemFields, same_id: Groups, items: Items) -> Iterator[Fields]:
    """An item's first row has the item's features, even where a later row gave them."""
    of_items = iter(items.items.field("features"))
    for is_first, own in zip(same_id.are_first, rows.columns["features"], strict=False):
        yield (next(of_items) or {}) if is_first else own


def _merged(
    plan: ColumnPlan, ids: Chunks[str], same_id: Groups, rows: Iterable[Fields]
) -> Chunks[Fields]:
    """The fields of each item. The earliest row that contradicts another is refused."""
    clash: tuple[int, int, str] | None = None

    def merged(group: Iterator[tuple[int, int, Fields]]) -> Fields:
        nonlocal clash
        _, _, kept = next(group)
        for first, row, other in group:
            if other != kept and (name := _merge(plan, kept, other)):
                clash = min(clash or (row, first, name), (row, first, name))
        return kept

    items = Spool(map(merged, same_id.of(rows)))
    if clash:
        row, first, name = clash
        cause = f"the id {ids[row][:60]!r} is also on {plan.table.where(first)}"
        raise _refusal(plan, f"{plan.table.place(row)}: {cause}, with different {name}")
    return items


def _merge(plan: ColumnPlan, kept: Fields, other: Fields) -> str | None:
    """Among answers, an item need be described only once. Elsewhere its rows must be equal.

    Returns the field in which they differ.
    """
    names = kept.keys() | other.keys() if plan.layout == "items" else kept.keys() & other.keys()
    for name in sorted(names):
        if name == "extra" and plan.layout != "items":
            kept[name] |= other[name]
        elif kept.get(name) != other.get(name):
            return name
    kept |= other | kept
    return None


def _refusal(plan: ColumnPlan, cause: str) -> InvalidError:
    if plan.layout == "items" and (who := plan.table.find(*NAMES["annotator"])):
        return UnclearError(
            f"{cause}; if the rows are answers, give their column of labels the role `label`",
            "question",
            "Which column has the answers?",
            which_one((column for column in plan.columns("extra") if column != who), "label"),
        )
    return InvalidError(f"{cause}; give each item its own id")
