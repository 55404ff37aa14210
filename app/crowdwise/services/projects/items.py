"""Adding items."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np
from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, select

from crowdwise import buckets
from crowdwise.db import bulk, rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import ITEM_IS_SHOWN, Item, ItemState, ItemTag, Project
from crowdwise.errors import ConflictError, InvalidError, TooLargeError
from crowdwise.questions.form import Form
from crowdwise.schemas.common import Added
from crowdwise.schemas.items import MAX_FEATURES, ItemCreate
from crowdwise.services.common import lookup, pictures
from crowdwise.services.selection import (
    assessment,
    llm_scheduling,
    pairs,
    retrains,
    routing_context,
)
from crowdwise.services.selection.beliefs import Beliefs
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import boot
from crowdwise.settings import Settings

# Names an entry of a batch in a message, by its position.
Place = Callable[[int], str]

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
_FILLED = (*CONTENT, "extra")
_NAMED: Prepared[Item] = Prepared(
    select(Item).where(
        Item.project_id == bindparam("project_id"), among(Item.name, "names"), ITEM_IS_SHOWN
    )
)


def add(
    db: Connection,
    project_id: int,
    batch: Sequence[ItemCreate],
    place: Place = "items.{}".format,
    *,
    fill_empty: bool = False,
    import_id: int | None = None,
) -> Added:
    """With `fill_empty`, an item that is only an id takes its content, and counts as added."""
    project = lookup.project(db, project_id, lock=True)
    known = _stored_content(db, project_id, [entry.id for entry in batch])
    stored_pictures = pictures.known(db, project_id, {e.picture for e in batch if e.picture})
    width = vector_width(project, batch, place)
    check_addresses(batch, place)
    form = lookup.form(project)
    new: list[ItemCreate] = []
    filled: list[ItemCreate] = []
    for position, entry in enumerate(batch):
        if known.get(entry.id, {}).get("erased"):
            continue
        content = content_of(form, entry, place(position))
        check_content(form, content, place(position), stored_pictures)
        if entry.id not in known:
            known[entry.id] = content
            new.append(entry)
            continue
        if fill_empty and is_empty(known[entry.id]) and not is_empty(content):
            known[entry.id] |= {field: content[field] for field in _FILLED}
            filled.append(entry)
        # Sending an item again without the gold it has since been given is still a repeat.
        compared = CONTENT if entry.gold is None else (*CONTENT, "gold")
        if differing := [field for field in compared if known[entry.id][field] != content[field]]:
            raise ConflictError(
                f"{place(position)}: the id {entry.id!r} is already used by an item with "
                f"different {' and '.join(differing)}; nothing was added"
            )
    if new or filled:
        gold_count = sum(form.is_gold(known[entry.id]["gold"]) for entry in new)
        grow_project(db, project, new, filled, width, gold_count)
        _insert(db, project, new, known, import_id)
        for entry in filled:
            given = {field: known[entry.id][field] for field in _FILLED}
            given["content_import_id"] = import_id
            rows.change(db, Item, lookup.item(db, project_id, entry.id).id, **given)
        boot.reopen(db, project_id)
        retrains.after_change(db, project)
        llm_scheduling.schedule_calls(db, project_id)
    added = len(new) + len(filled)
    return Added(added=added, duplicates=len(batch) - added)


def vector_width(project: Project, batch: Sequence[ItemCreate], place: Place) -> int | None:
    width = project.vector_width or next((len(e.vector) for e in batch if e.vector), None)
    for position, entry in enumerate(batch):
        if entry.vector and len(entry.vector) != width:
            raise InvalidError(
                f"{place(position)}: the vector has {len(entry.vector)} numbers, "
                f"where the project's others have {width}"
            )
    return width


def check_addresses(batch: Sequence[ItemCreate], place: Place) -> None:
    settings = cache(Settings)
    for (position, entry), field in product(enumerate(batch), ("image_url", "audio_url")):
        if buckets.holds(address := getattr(entry, field)):
            try:
                buckets.check_allowed(address, settings())
            except InvalidError as error:
                raise InvalidError(f"{place(position)}.{field}: {error}") from error


def is_empty(content: Mapping[str, Any]) -> bool:
    return not any(content[field] for field in CONTENT)


def stored_form(entry: ItemCreate) -> dict[str, Any]:
    return {
        "text": entry.text,
        "features": entry.features or None,
        "image_url": entry.image_url,
        "picture": entry.picture,
        "vector": entry.vector and pairs.pack(np.array(entry.vector)),
        "extra": entry.extra or None,
        "fields": _plain(entry.fields),
        "messages": _plain(entry.messages),
        "candidates": _plain(entry.candidates),
        "audio_url": entry.audio_url,
        "text_format": None if entry.text_format == "plain" else entry.text_format,
    }


def _plain(parts: Sequence[BaseModel] | None) -> list[dict[str, Any]] | None:
    return [part.model_dump() for part in parts] if parts else None


def content_of(form: Form, entry: ItemCreate, place: str) -> dict[str, Any]:
    return stored_form(entry) | {"gold": form.gold(entry.gold, f"{place}.gold")}


def check_content(
    form: Form, content: Mapping[str, Any], place: str, stored_pictures: Container[str]
) -> None:
    if content["picture"] and content["picture"] not in stored_pictures:
        raise InvalidError(f"{place}: this project has no picture {content['picture']}")
    if content["candidates"] or is_empty(content):
        return
    if asking := [each.name for each in form.questions if each.compares and each.required]:
        raise InvalidError(f"{place}: the question {asking[0]!r} needs the item's two candidates")


def _stored_content(db: Connection, project_id: int, names: list[str]) -> dict[str, dict[str, Any]]:
    return {item.name: rows.as_dict(item) for item in named(db, project_id, names)}


def named(db: Connection, project_id: int, names: list[str]) -> list[Item]:
    """Those of the names that the project has."""
    return _NAMED.every(db, project_id=project_id, names=names)


def _all_names(known: list[str], more: Iterable[Iterable[str] | None], kind: str) -> list[str]:
    names = dict.fromkeys(known)
    for some in filter(None, more):
        names |= dict.fromkeys(some)
    if len(names) > MAX_FEATURES:
        raise TooLargeError(
            f"these items would give the project {len(names):,} {kind} names, "
            f"and the limit is {MAX_FEATURES:,}"
        )
    return list(names)


def grow_project(
    db: Connection,
    project: Project,
    new: Sequence[ItemCreate],
    filled: Sequence[ItemCreate],
    width: int | None,
    gold_count: int = 0,
) -> None:
    given = [*new, *filled]
    rows.change(
        db,
        Project,
        project.id,
        add={"item_count": len(new), "gold_count": gold_count, "revision": 1},
        feature_names=_all_names(project.feature_names, (e.features for e in given), "feature"),
        extra_names=_all_names(project.extra_names, (e.extra for e in given), "extra"),
        vector_width=width,
        lowest_priority=min([project.lowest_priority, *(entry.priority for entry in new)]),
        items_stamp=lookup.new_stamp(),
    )


def _insert(
    db: Connection,
    project: Project,
    new: Sequence[ItemCreate],
    content: dict[str, dict[str, Any]],
    import_id: int | None,
) -> None:
    names = [entry.id for entry in new]
    contents = {field: [content[name][field] for name in names] for field in (*_FILLED, "gold")}
    contents["import_id"] = [import_id] * len(new)
    bulk.insert(db, Item, {"project_id": [project.id] * len(new), "name": names, **contents})
    stored = select(Item.name, Item.id).where(Item.project_id == project.id)
    ids = {row.name: row.id for row in db.execute(stored.where(among(Item.name, "names", names)))}
    tag(db, {ids[entry.id]: entry.tags for entry in new})
    context = routing_context.reload(db, project.id)
    is_gold = map(context.form.is_gold, contents["gold"])
    states = [
        _NewState(ids[e.id], project.id, e.priority, gold, _shuffle_key(project.seed, e.id))
        for e, gold in zip(new, is_gold, strict=True)
    ]
    _insert_states(db, context, states)


class _NewState(NamedTuple):
    id: int
    project_id: int
    priority: int
    is_gold: bool
    shuffle_key: float
    withdrawn: bool = False
    predicted: bool = False
    places_taken: int = 0
    least_places: int = 0
    open_tasks: int = 0
    emphasis: float = 1


def _insert_states(db: Connection, context: RoutingContext, states: list[_NewState]) -> None:
    """Assessed before they are stored, which spares writing each row and its indexes twice."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for some in rows.chunks(states, assessment.CHUNK_SIZE):
        beliefs = [Beliefs.blank(each, len(some)) for each in context.each]
        assessed = assessment.assess(db, context, cast(list[ItemState], some), beliefs)
        for name, values in assessed.items():
            columns[name] += values
    if states:
        given = dict(zip(_NewState._fields, zip(*states, strict=True), strict=True))
        bulk.insert(db, ItemState, {**given, **columns})


def _shuffle_key(seed: int, name: str) -> float:
    """Depends on the id alone, so that the order of a file decides nothing."""
    digest = hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def tag(db: Connection, tags: dict[int, list[str]]) -> None:
    pairs = [{"item_id": item, "tag": tag} for item, names in tags.items() for tag in set(names)]
    rows.create_many(db, ItemTag, pairs)


def tags_of(db: Connection, item_ids: Sequence[int]) -> dict[int, list[str]]:
    tags = defaultdict(list)
    for row in rows.every(db, select(ItemTag).where(ItemTag.item_id.in_(item_ids))):
        tags[row.item_id].append(row.tag)
    return {item_id: sorted(tags[item_id]) for item_id in item_ids}
