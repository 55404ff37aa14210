"""Uploaded pictures. Each is stored once in a project, under the digest of its bytes."""

from collections.abc import Iterable

from sqlalchemy import Connection, exists, select, update

from crowdwise.db import rows
from crowdwise.db.tables import Item, Picture, StagedImport
from crowdwise.formats.pictures.decoding import digest_of

IS_SHOWN = ~exists().where(
    StagedImport.id == Picture.project_id, StagedImport.import_id == Picture.import_id
)


def known(db: Connection, project_id: int, digests: Iterable[str]) -> set[str]:
    query = select(Picture.digest).where(Picture.project_id == project_id, IS_SHOWN)
    return {
        digest
        for chunk in rows.chunks(list(digests))
        for digest in db.scalars(query.where(Picture.digest.in_(chunk)))
    }


def store(
    db: Connection, project_id: int, content: bytes, media_type: str, import_id: int | None = None
) -> str:
    """The caller holds the project's lock, and has checked that this is a picture."""
    digest = digest_of(content)
    same = (Picture.project_id == project_id) & (Picture.digest == digest)
    if db.scalar(select(Picture.id).where(same)):
        # It must not go if the import that brought it fails.
        db.execute(update(Picture).where(same, ~IS_SHOWN).values(import_id=import_id))
    else:
        fields = {"digest": digest, "media_type": media_type, "content": content}
        rows.create(db, Picture, project_id=project_id, import_id=import_id, **fields)
    return digest


def find(db: Connection, project_id: int, digest: str) -> Picture | None:
    query = select(Picture).where(Picture.project_id == project_id, Picture.digest == digest)
    return rows.first(db, query.where(IS_SHOWN))


def url_of(item: Item) -> str | None:
    if item.picture:
        return f"/api/v1/projects/{item.project_id}/pictures/{item.picture}"
    return item.image_url
