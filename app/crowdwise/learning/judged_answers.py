"""What the papers' annotator models learn from without gold: who agreed with a majority."""

from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import NO_GOLD, Ints, Votes
from crowdwise.core.papers import clara
from crowdwise.learning.training_data import TrainingData


class Judged(NamedTuple):
    answers: Votes
    truth: Ints
    """(V,): what each answer is held against."""


def against(data: TrainingData, truth: Ints) -> Judged:
    """The answers to the items whose `truth` (N,) is not NO_GOLD."""
    answers = data.leading(data.answers).where(truth[data.answers.item] != NO_GOLD)
    return Judged(answers, truth[answers.item])


def against_majority(data: TrainingData) -> Judged:
    """On a gold item the gold stands in for the majority."""
    majority = clara.majority(data.answer_counts)
    return against(data, np.where(data.is_gold, data.leading_gold, majority))
