"""Asking a project's trained classifier about new items."""

import threading
from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Plan, Project
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.schemas.items import Content, Prediction, Predictions
from crowdwise.services import lookup, retrains

if TYPE_CHECKING:
    from crowdwise.learning.predictor import Predictor

# Raise the number when the pickled classes change. Pickles do not load across versions.
CLASSIFIER_VERSION = f"1 scikit-learn {version('scikit-learn')}"


def predict(database: Database, project_id: int, items: Sequence[Content]) -> Predictions:
    with database.snapshot() as db:
        project = lookup.project(db, project_id)
        predictor = _predictor(db, project)
    if predictor is None:
        with database.write() as db:
            job_id = retrains.request(db, project_id)
        raise ConflictError(
            f"the classifier was stored by another version; job {job_id} is training it again"
        )
    _check_feature_names(project, items)
    try:
        probabilities = predictor.predict([(item.text, item.features) for item in items])
    except ValueError as error:
        raise InvalidError(str(error)) from error
    return Predictions(
        predictions=[
            Prediction(
                label=project.classes[row.index(max(row))],
                probabilities=dict(zip(project.classes, row, strict=True)),
            )
            for row in probabilities.tolist()
        ]
    )


def _check_feature_names(project: Project, items: Sequence[Content]) -> None:
    known = set(project.feature_names)
    for position, item in enumerate(items):
        if unknown := sorted((item.features or {}).keys() - known):
            raise InvalidError(
                f"items.{position}.features: no item of this project has {unknown[0]!r}"
            )


@cached(LRUCache(4), key=lambda _, project: project.plan_stamp, lock=threading.Lock())
def _predictor(db: Connection, project: Project) -> "Predictor | None":
    plan = rows.find(db, Plan, project.id)
    if plan is None or plan.classifier is None:
        raise ConflictError(
            "there is no classifier yet: it needs items with text or features, answers or gold "
            "of at least two classes, and a finished retrain"
        )
    if plan.classifier_version != CLASSIFIER_VERSION:
        return None
    # Imported here so that an API process that never predicts never loads scikit-learn.
    from crowdwise.learning.predictor import Predictor

    return Predictor.from_bytes(plan.classifier)
