"""Asking a project's trained classifier about new items, and handing it over."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from cachetools import LRUCache, cached
from sqlalchemy import Connection, select

from crowdwise.db.database import Database
from crowdwise.db.tables import Project, StoredPlan
from crowdwise.errors import ConflictError
from crowdwise.formats.pictures.decoding import decode
from crowdwise.learning import model_file
from crowdwise.schemas.items import Content, Predictions
from crowdwise.services.common import jobs, lookup, picture_sources, stored_plans
from crowdwise.services.selection import retrains
from crowdwise.settings import Settings

if TYPE_CHECKING:
    from PIL.Image import Image

    from crowdwise.learning.predictor import Predictor

_Loaded = TypeVar("_Loaded")

CLASSIFIER_VERSION = f"{model_file.FORMAT} {model_file.VERSION}"
_MOST_CLASSES_UNPRUNED = 300


def predict(database: Database, project_id: int, items: Sequence[Content]) -> Predictions:
    project, predictor = _load(database, project_id, _predictor)
    hosts = Settings().picture_hosts if any(item.image_url for item in items) else []

    def picture(position: int) -> "Image | None":
        digest, url = items[position].picture, items[position].image_url
        if not (digest or url):
            return None
        return decode(picture_sources.load(database, hosts, project_id, digest, url))

    named = replace(predictor, form=lookup.form(project), feature_names=project.feature_names)
    return Predictions(predictions=named.predict(items, picture))


def classifier_file(database: Database, project_id: int) -> bytes:
    project, stored = _load(database, project_id, _stored)
    # Classes may have been renamed since it was trained.
    form = lookup.form(project)
    named = model_file.read(stored) | model_file.names(form)
    named |= {"feature_names": project.feature_names, "version": model_file.lowest_version(named)}
    # Releases that took no more classes than that cannot read pruned weights.
    widest = max(len(question.classes) for question in form.questions)
    return model_file.write(named, unpruned=widest <= _MOST_CLASSES_UNPRUNED)


def _load(
    database: Database, project_id: int, read: Callable[[Connection, Project], _Loaded | None]
) -> tuple[Project, _Loaded]:
    with database.snapshot() as db:
        project = lookup.project(db, project_id)
        loaded = read(db, project)
        job_id = None if loaded else jobs.under_way(db, project_id, retrains.KIND)
    if loaded is None:
        if job_id is None:
            # Without the project's lock: at worst, two requests queue a retrain each.
            with database.write() as db:
                job_id = jobs.enqueue(db, project_id, retrains.KIND)
        raise ConflictError(
            f"the classifier was stored by another version; job {job_id} is training it again"
        )
    return project, loaded


def _stored(db: Connection, project: Project) -> bytes | None:
    """None for one of another version."""
    if (stored := stored_plans.read(db, project, "classifier")) is None:
        raise ConflictError(
            "there is no classifier yet: it needs items with text, features, pictures or vectors, "
            "answers or gold of at least two classes, and a finished retrain"
        )
    version = db.scalar(select(StoredPlan.classifier_version).filter_by(id=project.id))
    return stored if version == CLASSIFIER_VERSION else None


@cached(LRUCache(4), key=lambda _, project: project.plan_stamp, lock=threading.Lock())
def _predictor(db: Connection, project: Project) -> "Predictor | None":
    if (stored := _stored(db, project)) is None:
        return None
    # Imported here so that an API process that never predicts never loads scikit-learn.
    from crowdwise.learning.predictor import Predictor

    return Predictor.from_bytes(stored)
