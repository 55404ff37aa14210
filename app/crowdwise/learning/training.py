"""A retrain for one question, by the method that its project's strategy names."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crowdwise.core.arrays import NO_GOLD
from crowdwise.learning import bayesian_training, tag_training, weighted_training
from crowdwise.learning.training_data import TrainingData, TrainingResult

_GOLD_IS_CORRECTIONS = (
    "people's answers on the gold items are worse than guesses, so the gold is taken for "
    "corrections and nothing is learned from it; if it is a fair sample, look for swapped classes"
)


def train(data: TrainingData) -> TrainingResult:
    if not data.strategy.is_bayesian:
        return weighted_training.train(data)
    method = bayesian_training if data.question.exclusive else tag_training
    fit: Callable[[TrainingData], TrainingResult] = method.train
    if not method.gold_is_corrections(data):
        return fit(data)
    result = fit(replace(data, gold=np.full_like(data.gold, NO_GOLD)))
    posterior = data.tabulate(lambda at: data.with_gold(result.posterior[at], at))
    return replace(result, posterior=posterior, warnings=(_GOLD_IS_CORRECTIONS,))
