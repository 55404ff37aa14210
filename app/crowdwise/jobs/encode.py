"""Encodes the texts and pictures that have no embedding yet.

Each batch is committed, so a job that is started again goes on from where it stopped.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

from cachetools import TTLCache
from sqlalchemy import Connection, delete, exists, select

from crowdwise.core.arrays import Floats
from crowdwise.db import rows, texts
from crowdwise.db.database import Database
from crowdwise.db.tables import Embedding, Item
from crowdwise.errors import InvalidError, TooLargeError
from crowdwise.formats.pictures.decoding import decode
from crowdwise.jobs.contents import cache_key, cached_under, of_items
from crowdwise.learning import embedding
from crowdwise.learning.embedding import TFIDF
from crowdwise.schemas.contents import whole_text
from crowdwise.services.common import lookup, picture_sources
from crowdwise.services.selection import pairs
from crowdwise.settings import Settings

BATCH_SIZES = {"text": 256, "picture": 16}
_HOLDS = {
    "text": texts.HAS_ANY,
    "picture": Item.picture.is_not(None) | Item.image_url.is_not(None),
}
_FETCHES_AT_ONCE = 8

# A vector, or why there is none.
Encoded = Floats | str
Wait = Callable[[Collection[Future[bytes]]], object]

# Fetches that a turn did not wait for, by project, digest and URL. The next turn takes them up.
_fetches: TTLCache[tuple[int, str | None, str | None], Future[bytes]] = TTLCache(1000, 120)


def pending(db: Connection, project_id: int, kind: str, encoder: str) -> Sequence[int]:
    """The ids of the items to encode."""
    if encoder == TFIDF:
        return []
    done = exists().where(cached_under(cache_key(kind, encoder)))
    return db.scalars(of_items(project_id, Item.id).where(_HOLDS[kind], ~done)).all()


def in_batches(
    database: Database, kind: str, encoder: str, item_ids: Sequence[int], wait_for: Wait = wait
) -> Iterator[int]:
    """Encodes as far as it is iterated, and yields how many items are stored.

    It ends early if `wait_for` gives up on a picture.
    """
    done = 0
    for batch in rows.chunks(item_ids, BATCH_SIZES[kind]):
        with database.read() as db:
            items = rows.every(db, select(Item).where(Item.id.in_(batch)))
        if kind == "text":
            encoded = _texts(encoder, items)
        else:
            items, encoded = _pictures(database, encoder, items, wait_for)
        if items:
            with database.write() as db:
                _store(db, cache_key(kind, encoder), items, encoded)
        done += len(items)
        yield done
        if len(items) < len(batch):
            return


def warnings(db: Connection, project_id: int, image_encoder: str) -> list[str]:
    failed = cached_under(cache_key("picture", image_encoder)) & Embedding.vector.is_(None)
    query = of_items(project_id, Item.name, Embedding.error).join(Embedding, failed)
    if not (unread := db.execute(query).all()):
        return []
    name, cause = unread[0]
    return [
        f"the classifier does without {len(unread):,} of the pictures, which could not be read; "
        f"the first is that of item {name!r}: {cause}"
    ]


def _texts(encoder: str, items: Sequence[Item]) -> list[Encoded]:
    return list(embedding.of_texts(encoder, [whole_text(item) or "" for item in items]))


def _pictures(
    database: Database, encoder: str, items: Sequence[Item], wait_for: Wait
) -> tuple[list[Item], list[Encoded]]:
    """Those that have arrived."""
    load = partial(picture_sources.load, database, Settings().picture_hosts)
    sources = [(item.project_id, item.picture, item.image_url) for item in items]
    threads = ThreadPoolExecutor(_FETCHES_AT_ONCE)
    loads = [_fetches.get(source) or threads.submit(load, *source) for source in sources]
    threads.shutdown(wait=False)
    wait_for(loads)
    arrived, encoded = [], []
    for item, source, each in zip(items, sources, loads, strict=True):
        _fetches[source] = each
        if each.done():
            del _fetches[source]
            arrived.append(item)
            encoded.append(_picture(encoder, each.result))
    return arrived, encoded


def _picture(encoder: str, content: Callable[[], bytes]) -> Encoded:
    try:
        image = decode(content())
    except (InvalidError, TooLargeError) as error:
        return str(error).replace("\0", "")
    return embedding.of_picture(encoder, image)


def _store(db: Connection, key: str, items: Sequence[Item], encoded: Sequence[Encoded]) -> None:
    lookup.project(db, items[0].project_id, lock=True)
    # A job that was taken for abandoned may have stored these too.
    theirs = Embedding.item_id.in_([item.id for item in items])
    db.execute(delete(Embedding).where(theirs, Embedding.encoder == key))
    erased = set(db.scalars(select(Item.id).where(Item.id.in_([i.id for i in items]), Item.erased)))
    entries = [
        {
            "item_id": item.id,
            "encoder": key,
            "vector": None if isinstance(outcome, str) else pairs.pack(outcome),
            "error": outcome if isinstance(outcome, str) else None,
        }
        for item, outcome in zip(items, encoded, strict=True)
        if item.id not in erased
    ]
    rows.create_many(db, Embedding, entries)
