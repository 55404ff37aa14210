"""Reads what a project's items hold, with the embeddings that are stored for them."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, func, select

from crowdwise.core.arrays import Floats
from crowdwise.db import texts
from crowdwise.db.tables import ITEMS_IN_ORDER, Embedding, Item
from crowdwise.learning import embedding
from crowdwise.learning.embedding import AUTO, SENTENCE_MODEL, TFIDF, Embeddings, Encoders
from crowdwise.learning.encoding import Content
from crowdwise.schemas.contents import whole_text

Query = Select[*tuple[Any, ...]]

_READ_AT_ONCE = 2000


class Contents(NamedTuple):
    plain: list[Content]
    embeddings: Embeddings


def of_items(project_id: int, *columns: Any) -> Query:
    """A row for each item that is learned from, in order."""
    wanted = (Item.project_id == project_id, ITEMS_IN_ORDER, ~Item.withdrawn)
    return select(*columns).select_from(Item).where(*wanted).order_by(Item.id)


def cache_key(kind: str, encoder: str) -> str:
    """One model may encode both an item's text and its picture."""
    # What the first release stored under "picture" took no account of transparency or depth.
    seen = "shown picture" if kind == "picture" else kind
    return f"{seen}:{SENTENCE_MODEL if encoder == AUTO else encoder}"


def cached_under(key: str) -> ColumnElement[bool]:
    return (Embedding.item_id == Item.id) & (Embedding.encoder == key)


def encoded_count(db: Connection, project_id: int, encoders: Encoders) -> int:
    theirs = Embedding.encoder.in_([cache_key(*each) for each in encoders.by_kind().items()])
    stored = (Embedding.item_id == Item.id) & theirs & Embedding.vector.is_not(None)
    query = of_items(project_id, func.count()).join(Embedding, stored).order_by(None)
    return int(db.scalars(query).one())


def read(db: Connection, project_id: int, encoders: Encoders) -> Contents:
    wanted = encoders.text in (TFIDF, AUTO)
    stored = db.execute(of_items(project_id, Item.features, *(texts.COLUMNS if wanted else ())))
    plain = [(whole_text(row) if wanted else None, row.features) for row in stored]
    cached = of_items(project_id, Embedding.vector)
    queries = {
        kind: cached.outerjoin(Embedding, cached_under(cache_key(kind, encoder)))
        for kind, encoder in encoders.by_kind().items()
    }
    queries["vector"] = of_items(project_id, Item.vector)
    return Contents(plain, {kind: _stack(db, query, len(plain)) for kind, query in queries.items()})


def _stack(db: Connection, query: Query, count: int) -> Floats:
    any_stored = db.scalar(select(query.where(query.selected_columns[0].is_not(None)).exists()))
    streamed = query.execution_options(yield_per=_READ_AT_ONCE)
    with db.scalars(streamed) if any_stored else nullcontext(()) as packed:
        vectors = ((k, np.frombuffer(row, "<f4")) for k, row in enumerate(packed) if row)
        return embedding.stack(vectors, count)
