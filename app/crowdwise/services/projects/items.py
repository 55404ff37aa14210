"""Adding items."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, delete, select

from crowdwise import buckets
from crowdwise.db import bulk, rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import ALL_ITEMS_IN_ORDER, ITEM_IS_SHOWN, Item, ItemTag, Project
from crowdwise.errors import ConflictError, InvalidError, TooLargeError
from crowdwise.questions.form import Form
from crowdwise.schemas.common import Added
from crowdwise.schemas.items import MAX_FEATURES, ItemCreate
from crowdwise.services.common import lookup, pictures, staging
from crowdwise.services.projects import item_states
from crowdwise.services.selection import (
    llm_scheduling,
    pairs,
    retrains,
    routing_context,
)
from crowdwise.services.work import boot
from crowdwise.settings import Settings

# Names an entry of a batch in a message, by its position.
Place = Callable[[int], str]

# Entries by field. One that none of them gives may be left out.
Given = Mapping[str, Sequence[Any]]

_LISTS = ("fields", "messages", "candidates")
CONTENT = (
    "text",
    "features",
    "image_url",
    "picture",
    "vector",
    *_LISTS,
    "audio_url",
    "text_format",
)
# How an entry's field is stored, where that is not as it is.
_STORED: dict[str, Callable[[Any], Any] | None] = dict.fromkeys((*CONTENT, "extra")) | {
    **dict.fromkeys(("features", "extra"), lambda named: named or None),
    **dict.fromkeys(_LISTS, lambda parts: [each.model_dump() for each in parts] if parts else None),
    "vector": lambda vector: vector and pairs.pack(np.array(vector)),
    "text_format": lambda name: None if name == "plain" else name,
}
_NAMED: Prepared[Item] = Prepared(
    select(Item).where(
        Item.project_id == bindparam("project_id"), among(Item.name, "names"), ITEM_IS_SHOWN
    )
)
_LATEST: Prepared[int] = Prepared(
    select(Item.id)
    .where(Item.project_id == bindparam("project_id"), ALL_ITEMS_IN_ORDER)
    .order_by(Item.id.desc())
    .limit(bindparam("count"))
)


@dataclass
class Growth:
    """What new and changed items do to their project's row."""

    item_count: int = 0
    gold_count: int = 0
    vector_width: int | None = None
    lowest_priority: int = 0
    features: dict[str, None] = field(default_factory=dict)
    extras: dict[str, None] = field(default_factory=dict)
    is_any: bool = False

    def note(self, given: Given, place: Place, gold_count: int = 0) -> None:
        self.is_any, self.gold_count = True, self.gold_count + gold_count
        for position, vector in enumerate(given.get("vector", ())):
            if vector:
                self._note_width(len(vector), place(position))
        self.features = _all_names(self.features, given.get("features", ()), "feature")
        self.extras = _all_names(self.extras, given.get("extra", ()), "extra")

    def _note_width(self, width: int, place: str) -> None:
        self.vector_width = self.vector_width or width
        if width != self.vector_width:
            raise InvalidError(
                f"{place}: the vector has {width} numbers, "
                f"where the project's others have {self.vector_width}"
            )

    def apply(self, db: Connection, project: Project) -> None:
        if not self.is_any:
            return
        if project.vector_width and self.vector_width:
            width, self.vector_width = self.vector_width, project.vector_width
            self._note_width(width, "each new item")
        rows.change(
            db,
            Project,
            project.id,
            add={"item_count": self.item_count, "gold_count": self.gold_count, "revision": 1},
            feature_names=list(_all_names(project.feature_names, [self.features], "feature")),
            extra_names=list(_all_names(project.extra_names, [self.extras], "extra")),
            vector_width=project.vector_width or self.vector_width,
            lowest_priority=min(project.lowest_priority, self.lowest_priority),
            items_stamp=lookup.new_stamp(),
        )


class NewItems(NamedTuple):
    """By column, and fit to be stored."""

    columns: bulk.Columns
    tags: Sequence[list[str]]
    states: item_states.Newcomers


def add(
    db: Connection, project_id: int, batch: Sequence[ItemCreate], place: Place = "items.{}".format
) -> Added:
    project = lookup.project(db, project_id, lock=True)
    names = [entry.id for entry in batch]
    known = {item.name: rows.as_dict(item) for item in named(db, project_id, names)}
    first = {name: at for at, name in reversed(list(enumerate(names))) if name not in known}
    positions = sorted(first.values())
    entries, growth = [batch[at] for at in positions], Growth(vector_width=project.vector_width)
    new = checked(project, by_field(entries), lambda at: place(positions[at]), growth)
    form, stored = (
        lookup.form(project),
        pictures.known(db, project_id, {e.picture for e in batch if e.picture}),
    )
    for position, entry in enumerate(batch):
        before = known.get(entry.id)
        if before and before["erased"]:
            continue
        check_picture(entry.picture, place(position), stored)
        if first.get(entry.id) != position:
            before = before or content_of(form, batch[first[entry.id]], "")
            check_repeat(form, entry, place(position), before)
    if entries:
        _take_names(db, project_id, list(first))
        growth.apply(db, project)
        ids = insert(db, project_id, new, None)
        item_states.reveal(db, routing_context.reload(db, project_id), ids, new.states)
        boot.reopen(db, project_id)
        retrains.after_change(db, project)
        llm_scheduling.schedule_calls(db, project_id)
    return Added(added=len(entries), duplicates=len(batch) - len(entries))


def by_field(batch: Sequence[ItemCreate]) -> Given:
    return {name: list(map(attrgetter(name), batch)) for name in ItemCreate.model_fields}


def checked(project: Project, given: Given, place: Place, growth: Growth) -> NewItems:
    """Entries whose ids are new. They are counted in `growth`."""
    form, names = lookup.form(project), given["id"]
    check_addresses(given, place)
    stored = {name: _stored(name, given[name]) for name in _STORED if name in given}
    for position in range(len(names)) if form.compares else ():
        content = dict.fromkeys(CONTENT) | {name: each[position] for name, each in stored.items()}
        check_candidates(form, content, place(position))
    golds = [
        None if gold is None else form.gold(gold, f"{place(position)}.gold")
        for position, gold in enumerate(given.get("gold") or [None] * len(names))
    ]
    states = item_states.Newcomers(
        list(given.get("priority") or [0] * len(names)),
        [gold is not None and form.is_gold(gold) for gold in golds],
        item_states.shuffle_keys(project.seed, names),
    )
    growth.note(given, place, sum(states.is_gold))
    growth.item_count += len(names)
    growth.lowest_priority = min([growth.lowest_priority, *states.priority])
    return NewItems({"name": names, "gold": golds, **stored}, given.get("tags", ()), states)


def check_repeat(
    form: Form, entry: ItemCreate, place: str, before: Mapping[str, Any], *, may_fill: bool = False
) -> bool:
    """With `may_fill`, an item that is only an id takes its content. Gives whether it does."""
    content = content_of(form, entry, place)
    check_candidates(form, content, place)
    fills = may_fill and is_empty(before) and not is_empty(content)
    # Sending an item again without the gold it has since been given is still a repeat.
    compared = [*(() if fills else CONTENT), *(() if entry.gold is None else ["gold"])]
    if differing := [name for name in compared if before[name] != content[name]]:
        raise ConflictError(
            f"{place}: the id {entry.id!r} is already used by an item with "
            f"different {' and '.join(differing)}; nothing was added"
        )
    return fills


def check_addresses(given: Given, place: Place) -> None:
    settings = cache(Settings)
    for name in ("image_url", "audio_url"):
        for position, address in enumerate(given.get(name, ())):
            try:
                if buckets.holds(address):
                    buckets.check_allowed(address, settings())
            except InvalidError as error:
                raise InvalidError(f"{place(position)}.{name}: {error}") from error


def is_empty(content: Mapping[str, Any]) -> bool:
    return not any(content[name] for name in CONTENT)


def _stored(name: str, values: Sequence[Any]) -> Sequence[Any]:
    convert = _STORED[name]
    return [None if x is None else convert(x) for x in values] if convert else values


def stored_form(entry: ItemCreate) -> dict[str, Any]:
    given = vars(entry)
    return {
        name: convert(given[name]) if convert and given[name] is not None else given[name]
        for name, convert in _STORED.items()
    }


def content_of(form: Form, entry: ItemCreate, place: str) -> dict[str, Any]:
    return stored_form(entry) | {"gold": form.gold(entry.gold, f"{place}.gold")}


def check_picture(digest: str | None, place: str, stored: Container[str]) -> None:
    if digest and digest not in stored:
        raise InvalidError(f"{place}: this project has no picture {digest}")


def check_candidates(form: Form, content: Mapping[str, Any], place: str) -> None:
    if content["candidates"] or is_empty(content):
        return
    if asking := [each.name for each in form.questions if each.compares and each.required]:
        raise InvalidError(f"{place}: the question {asking[0]!r} needs the item's two candidates")


def named(db: Connection, project_id: int, names: list[str]) -> list[Item]:
    """Those of the names that the project has."""
    return _NAMED.every(db, project_id=project_id, names=names)


def _all_names(
    known: Iterable[str], more: Iterable[Iterable[str] | None], kind: str
) -> dict[str, None]:
    names = dict.fromkeys(known)
    for some in filter(None, more):
        names |= dict.fromkeys(some)
    if len(names) > MAX_FEATURES:
        raise TooLargeError(
            f"these items would give the project {len(names):,} {kind} names, "
            f"and the limit is {MAX_FEATURES:,}"
        )
    return names


def _take_names(db: Connection, project_id: int, names: list[str]) -> None:
    """From the hidden items of an import. The caller has found that no shown item has them."""
    query = select(Item.id).where(Item.project_id == project_id, among(Item.name, "names", names))
    if hidden := db.scalars(query).all():
        staging.make_way(db, project_id)
        _remove(db, hidden)


def remove_staged(db: Connection, ids: Sequence[int], import_id: int) -> None:
    """A request may have taken an item's name, and on SQLite its id too."""
    theirs = select(Item.id).where(among(Item.id, "ids", ids), Item.import_id == import_id)
    _remove(db, db.scalars(theirs).all())


def _remove(db: Connection, ids: Sequence[int]) -> None:
    db.execute(delete(ItemTag).where(among(ItemTag.item_id, "ids", ids)))
    db.execute(delete(Item).where(among(Item.id, "ids", ids)))


def insert(db: Connection, project_id: int, new: NewItems, import_id: int | None) -> list[int]:
    """Under the lock. Gives their ids; they are hidden until they are revealed."""
    count = len(new.columns["name"])
    shared: bulk.Columns = {"project_id": [project_id] * count, "import_id": [import_id] * count}
    bulk.insert(db, Item, {**new.columns, **shared})
    ids = _LATEST.scalars(db, project_id=project_id, count=count)[::-1]
    tag(db, {item_id: tags for item_id, tags in zip(ids, new.tags, strict=False) if tags})
    return ids


def tag(db: Connection, tags: dict[int, list[str]]) -> None:
    pairs = [{"item_id": item, "tag": tag} for item, names in tags.items() for tag in set(names)]
    rows.create_many(db, ItemTag, pairs)


def tags_of(db: Connection, item_ids: Sequence[int]) -> dict[int, list[str]]:
    tags = defaultdict(list)
    for row in rows.every(db, select(ItemTag).where(ItemTag.item_id.in_(item_ids))):
        tags[row.item_id].append(row.tag)
    return {item_id: sorted(tags[item_id]) for item_id in item_ids}
