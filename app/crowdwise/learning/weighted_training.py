"""A retrain as the papers do it: an annotator model, a weighted majority, then a classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from crowdwise.core.arrays import Floats, Ints
from crowdwise.core.skill import Skill
from crowdwise.learning import blend, copying, neighbours
from crowdwise.learning.encoding import Matrix
from crowdwise.learning.lesson import Lesson, Outcome
from crowdwise.learning.members import Scorer

_MAX_LEAVES = 2000


def train(lesson: Lesson) -> Outcome:
    skill, profiles = _fit_annotators(lesson)
    new_copies = copying.find(lesson, skill, profiles)
    votes = lesson.answers + lesson.copies + new_copies.as_votes(lesson.answers)

    prior = np.full((len(lesson.gold), lesson.class_count), 1 / lesson.class_count)
    majority = lesson.with_gold(skill.combine(prior, profiles, votes).posterior)
    # A tie would otherwise always teach the first class.
    noise = np.random.default_rng(lesson.pool.seed).random(majority.shape) * 1e-9
    rows = lesson.training_rows(votes, majority + noise)
    classify = _fit_classifier(lesson, rows, (majority + noise)[rows]) if len(rows) else None
    if classify:
        prior = np.where(lesson.pool.has_content[:, None], classify(lesson.pool.matrix), prior)
    posterior = np.where(lesson.has_votes(votes)[:, None], majority, prior)
    return Outcome(skill, profiles, prior, posterior, new_copies, classify)


def _fit_annotators(lesson: Lesson) -> tuple[Skill, Floats]:
    fitted: tuple[Skill, Floats] | None = None
    if lesson.strategy.annotator_model == "network":
        # Here, so that torch loads only in a job that needs it, and after any fork.
        from crowdwise.learning import network

        fitted = network.fit(lesson)
    elif lesson.strategy.annotator_model == "neighbours":
        fitted = neighbours.fit(lesson)
    return fitted or (Skill.blank(lesson.class_count), np.zeros((len(lesson.gold), 0)))


@dataclass(frozen=True)
class _AllClasses:
    """Gives a class that the model never saw its column, with probability zero."""

    model: Any
    class_count: int

    def __call__(self, matrix: Matrix) -> Floats:
        probabilities = np.zeros((matrix.shape[0], self.class_count))
        probabilities[:, self.model.classes_] = self.model.predict_proba(matrix)
        return probabilities


def _fit_classifier(lesson: Lesson, rows: Ints, majority: Floats) -> Scorer:
    kind, pool = lesson.strategy.classifier, lesson.pool
    if kind == "blend":
        return blend.train(kind, pool, rows, majority, majority)[0]
    if kind == "logistic":
        model = LogisticRegression(max_iter=300)
    else:
        leaves = _MAX_LEAVES if len(rows) > _MAX_LEAVES else None
        model = ExtraTreesClassifier(max_leaf_nodes=leaves, random_state=pool.seed)
    return _AllClasses(model.fit(pool.matrix[rows], majority.argmax(axis=1)), lesson.class_count)
