"""A retrain for one question, by the method that its project's strategy names."""

from crowdwise.learning import bayesian_training, weighted_training
from crowdwise.learning.training_data import TrainingData, TrainingResult


def train(data: TrainingData) -> TrainingResult:
    if data.strategy.is_bayesian and data.question.variables == 1:
        return bayesian_training.train(data)
    return weighted_training.train(data)
