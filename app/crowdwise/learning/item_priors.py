"""Each item's prior under `auto`: what the classifier and imported models say, without its answers.

A classifier learns its teacher's mistakes too, and would then vouch for them. So where one source
gave most of the answers, the items that it answered get a classifier that it did not teach.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats, normalise
from crowdwise.learning import blend
from crowdwise.learning.blend import Blend
from crowdwise.learning.training_data import TrainingData


class Teaching(NamedTuple):
    """What a fitted annotator model has to teach."""

    said: Callable[[Bools], Floats]
    """What gold and these answers (V,) say of each item. → (N, width)."""
    frequencies: Floats
    """(width,)."""


class Priors(NamedTuple):
    overall: Floats
    """(N, width), from the classifier that everyone taught."""
    independent: Floats
    """(N, width): the same, but for the items that a main teacher answered."""
    classify: Blend | None


def learn(data: TrainingData, teaching: Teaching, kind: blend.Kind, wanted: Bools) -> Priors:
    """Only the `wanted` items (N,) are predicted, and they must include those with an answer."""
    answers = data.answers
    overall, classify = _taught_by(data, teaching, np.ones(len(answers), dtype=bool), kind, wanted)
    independent = overall.copy() if classify else overall
    for teacher in _main_teachers(data) if classify else ():
        theirs = data.has_votes(answers.where(teacher))
        independent[theirs] = _taught_by(data, teaching, ~teacher, blend.quicker(kind), theirs)[0][
            theirs
        ]
    return Priors(overall, independent, classify)


def with_predictions(data: TrainingData, teaching: Teaching, priors: Priors) -> Floats:
    """The prior to publish. People judge imported models, and are never judged by them."""
    if not data.predictions:
        return priors.independent
    people = ~data.answers.by_model
    judged = data.has_votes(data.answers.where(people)) | data.is_gold
    said, apart = teaching.said(people), (priors.overall != priors.independent).any(axis=1)
    prior = data.with_predictions(priors.overall, said, judged)
    if apart.any():
        prior[apart] = data.with_predictions(priors.independent, said, judged)[apart]
    return prior


def _main_teachers(data: TrainingData) -> Iterator[Bools]:
    """The answers (V,) of each. The language models count as one, however few their answers."""
    answers = data.answers
    sources = np.bincount(answers.item)[answers.item] + data.is_gold[answers.item]
    items_taught = np.bincount(answers.annotator, ~answers.by_model / sources)
    labelled = np.count_nonzero(data.has_votes(answers) | data.is_gold)
    for annotator in np.flatnonzero(items_taught > labelled / 2):
        yield answers.annotator == annotator
    if answers.by_model.any():
        yield answers.by_model


def _taught_by(
    data: TrainingData, teaching: Teaching, counted: Bools, kind: blend.Kind, wanted: Bools
) -> tuple[Floats, Blend | None]:
    pool, prior = data.pool, np.tile(teaching.frequencies, (len(data.gold), 1))
    if not pool.has_content.any():
        return prior, None
    # The classifier learns from the answers alone, or it would feed on its own mistakes.
    likelihood = teaching.said(counted)
    rows = data.training_rows(data.answers.where(counted), likelihood)
    if not len(rows):
        return prior, None
    soft_labels = normalise((likelihood[rows] * teaching.frequencies).reshape(-1, data.class_count))
    classify, prior[rows] = blend.train(
        kind,
        pool,
        rows,
        soft_labels.reshape(len(rows), -1),
        likelihood[rows],
        data.question.variables,
    )
    if len(others := np.setdiff1d(np.flatnonzero(pool.has_content & wanted), rows)):
        prior[others] = classify(pool.matrix[others])
    return prior, classify
