"""A retrain as the papers do it: an annotator model, a weighted majority, then a classifier."""

from dataclasses import dataclass
from operator import itemgetter
from typing import Any, cast

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from crowdwise.core.arrays import Floats, Ints
from crowdwise.core.item_tables import alike, either
from crowdwise.core.skill import Skill
from crowdwise.learning import (
    baseline_models,
    blend,
    blend_members,
    copying,
    judged_answers,
    neighbours,
    stored_models,
    text_views,
)
from crowdwise.learning.blend_members import Scorer
from crowdwise.learning.encoding import Matrix, view_of
from crowdwise.learning.model_file import Description
from crowdwise.learning.training_data import TrainingData, TrainingResult

_MAX_LEAVES = 2000


def train(data: TrainingData) -> TrainingResult:
    skill, profiles = _fit_annotators(data)
    new_copies = copying.find(data, skill, profiles)
    votes = data.answers + data.copies + new_copies.as_votes(data.answers)

    pool, width = data.pool, data.question.width
    prior = alike(np.full(width, 1 / data.class_count))
    majority = data.combine(skill, prior, profiles, votes)

    # A wide project learns in single precision, where less would be lost.
    nudge = 1e-6 if data.question.is_wide else 1e-9

    def untied(at: Ints) -> Floats:
        """Breaks ties at random, or each would become a training label of the first class."""
        return majority(at) + _noise(pool.seed, at, width) * nudge

    rows, soft_labels = data.training_rows(votes, untied)
    classify = _fit_classifier(data, rows, soft_labels) if len(rows) else None
    if classify:
        prior = either(pool.has_content, lambda at: classify(pool.matrix[at]), prior)
    if data.predictions:
        # This classifier has seen its items' answers, so it cannot be weighed against them.
        judged = data.has_votes(votes.where(~votes.by_model & ~votes.copied)) | data.is_gold
        predicted = data.with_predictions(alike(np.ones(width)), majority, judged)
        prior = either(data.has_prediction, predicted, prior)
    priors = data.tabulate(prior)
    posterior = data.tabulate(either(data.has_votes(votes), majority, priors.__getitem__))
    return TrainingResult(skill, profiles, priors, posterior, new_copies, classify)


def _noise(seed: int, at: Ints, width: int) -> Floats:
    """Those rows of one seeded table, which is never drawn whole."""
    rng, rows = np.random.default_rng(seed), np.empty((len(at), width))
    bits, drawn = cast(np.random.PCG64, rng.bit_generator), 0
    for place, item in sorted(enumerate(at.tolist()), key=itemgetter(1)):
        bits.advance((item - drawn) * width)
        rows[place], drawn = rng.random(width), item + 1
    return rows


def _fit_annotators(data: TrainingData) -> tuple[Skill, Floats]:
    fitted: tuple[Skill, Floats] | None = None
    match data.strategy.annotator_model:
        case "network":
            # Here, so that torch loads only in a job that needs it, and after any fork.
            from crowdwise.learning import network

            fitted = network.fit(data)
        case "neighbours":
            fitted = neighbours.fit(data, judged_answers.against(data, data.leading_gold))
        case "majority-neighbours":
            fitted = neighbours.fit(data, judged_answers.against_majority(data))
        case "by-class":
            fitted = baseline_models.by_class(data)
        case "logistic":
            fitted = baseline_models.logistic(data)
        case "crowd-entropy":
            fitted = baseline_models.crowd_entropy(data)
    return fitted or (Skill.blank(data.class_count), np.zeros((len(data.gold), 0)))


@dataclass(frozen=True)
class _AllClasses:
    """Gives a class that the model never saw its column, with probability zero."""

    model: Any
    class_count: int

    def __call__(self, matrix: Matrix) -> Floats:
        return self._widen(self.model.predict_proba(matrix))

    def describe(self) -> Description:
        if isinstance(self.model, ExtraTreesClassifier):
            trees = [each.tree_ for each in self.model.estimators_]
            shares = [self._widen(tree.value[:, 0]) for tree in trees]
            return stored_models.describe_forest(trees, shares)
        fitted = np.vstack([self.model.coef_.T, self.model.intercept_])
        # Of two classes, only the second has weights.
        fitted = np.pad(fitted, ((0, 0), (len(self.model.classes_) - fitted.shape[1], 0)))
        linear = stored_models.describe_linear(self._widen(fitted[:-1]))
        return stored_models.describe_blend([linear], np.ones(1), self._widen(fitted[-1], -np.inf))

    def _widen(self, seen: Floats, unseen: float = 0) -> Floats:
        columns = np.full((*seen.shape[:-1], self.class_count), unseen, dtype=float)
        columns[..., self.model.classes_] = seen
        return columns


def _fit_classifier(data: TrainingData, rows: Ints, majority: Floats) -> Scorer:
    kind, pool = data.strategy.classifier, data.pool
    if kind == "blend" or data.question.variables > 1 or data.question.is_wide:
        return blend.train(kind, pool, rows, majority, majority, data.question.variables)[0]
    if kind == "logistic":
        model = LogisticRegression(max_iter=300)
    else:
        leaves = _MAX_LEAVES if len(rows) > _MAX_LEAVES else None
        model = ExtraTreesClassifier(max_leaf_nodes=leaves, random_state=pool.seed)
    matrix = pool.matrix[rows]
    view = text_views.better(matrix, majority - majority.mean(axis=0), np.ones(len(rows)))
    with blend_members.expecting_rare_classes():
        model.fit(view_of(matrix, view), majority.argmax(axis=1))
    return text_views.Reading(view, _AllClasses(model, data.class_count))
