"""Each item's prior under `auto`: what the classifier and imported models say, without its answers.

A classifier learns its teacher's mistakes too, and would then vouch for them. So where one source
gave most of the answers, the items that it answered get a classifier that it did not teach.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats, normalise
from crowdwise.core.item_tables import ItemTable, Rows, alike, either
from crowdwise.learning import blend
from crowdwise.learning.blend import Blend
from crowdwise.learning.training_data import TrainingData


class Teaching(NamedTuple):
    """What a fitted annotator model has to teach."""

    said: Callable[[Bools], Rows]
    """What gold and these answers (V,) say of each item."""
    frequencies: Floats
    """(width,)."""


class Priors(NamedTuple):
    overall: ItemTable
    """(N, width), from the classifier that everyone taught."""
    independent: ItemTable
    """(N, width): the same, but for the items that a main teacher answered."""
    apart: Bools
    """(N,): those items."""
    classify: Blend | None


def learn(data: TrainingData, teaching: Teaching, kind: blend.Kind, wanted: Bools) -> Priors:
    """Only the `wanted` items (N,) are predicted, and they must include those with an answer."""
    answers = data.answers
    taught, classify = _taught_by(data, teaching, np.ones(len(answers), dtype=bool), kind, wanted)
    overall = independent = data.tabulate(taught)
    apart = np.zeros_like(wanted)
    for teacher in _main_teachers(data) if classify else ():
        theirs = data.has_votes(answers.where(teacher))
        taught = _taught_by(data, teaching, ~teacher, blend.quicker(kind), theirs)[0]
        independent = data.tabulate(either(theirs, taught, independent.__getitem__))
        apart |= theirs
    return Priors(overall, independent, apart, classify)


def with_predictions(data: TrainingData, teaching: Teaching, priors: Priors) -> ItemTable:
    """The prior to publish. People judge imported models, and are never judged by them."""
    if not data.predictions:
        return priors.independent
    people = ~data.answers.by_model
    judged = data.has_votes(data.answers.where(people)) | data.is_gold
    said = teaching.said(people)
    prior = data.with_predictions(priors.overall.__getitem__, said, judged)
    if priors.apart.any():
        independent = data.with_predictions(priors.independent.__getitem__, said, judged)
        prior = either(priors.apart, independent, prior)
    return data.tabulate(prior)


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
) -> tuple[Rows, Blend | None]:
    pool, usual = data.pool, alike(teaching.frequencies)
    if not pool.has_content.any():
        return usual, None
    # The classifier learns from the answers alone, or it would feed on its own mistakes.
    rows, likelihood = data.training_rows(data.answers.where(counted), teaching.said(counted))
    if not len(rows):
        return usual, None
    soft_labels = likelihood * teaching.frequencies.astype(likelihood.dtype)
    soft_labels = normalise(soft_labels.reshape(-1, data.class_count)).reshape(len(rows), -1)
    classify, held_out = blend.train(
        kind, pool, rows, soft_labels, likelihood, data.question.variables
    )
    place = np.full(len(pool), -1)
    place[rows] = np.arange(len(rows))
    predicted = either(pool.has_content & wanted, lambda at: classify(pool.matrix[at]), usual)
    return either(place >= 0, lambda at: held_out[place[at]], predicted), classify
