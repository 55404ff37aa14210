"""What imported models' predictions are worth, learned from people's answers.

An item's logits are w₀ log p₀ for the classifier, and for each model that predicts it
w₁ log p + w₂ [its label] + a row of that model's confusion table. The weights make the answers most
probable. Before any answer, the models are taken at their word and share one vote.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from crowdwise.core.arrays import Bools, Floats, normalise, softmax, sum_by
from crowdwise.core.predictions import ModelPredictions

# What is assumed of a label that comes with no confidence, and the most that one is believed.
_BARE_ACCURACY = 0.8
_MOST_CONFIDENT = 0.99


def speak_for(predictions: Sequence[ModelPredictions], item_count: int) -> Bools:
    """The items that some model predicts. Here and below, `item` is a position. → (N,)."""
    spoken = np.zeros(item_count, dtype=bool)
    for model in predictions:
        spoken[model.item] = True
    return spoken


def _log_probabilities(model: ModelPredictions) -> Floats:
    """Centred. The label comes first even where the model's confidence in it is under chance."""
    given = model.probabilities[np.arange(len(model.item))]
    class_count = given.shape[1]
    chosen = model.label[:, None] == np.arange(class_count)
    bare = np.where(chosen, _BARE_ACCURACY, (1 - _BARE_ACCURACY) / (class_count - 1))
    stated = np.where(np.isnan(given), bare, given)
    logs = np.log(np.maximum(stated, (1 - _MOST_CONFIDENT) / (class_count - 1)))
    logs[chosen] = logs.max(axis=1) + 0.1
    centred: Floats = logs - logs.mean(axis=1, keepdims=True)
    return centred


def usual_weights(model_count: int, class_count: int) -> Floats:
    """The prior mean of the weights, which each have a variance of 1."""
    return np.append(1, np.tile(np.append(1, np.zeros(1 + class_count**2)), model_count))


class Stack:
    def __init__(self, prior: Floats, predictions: Sequence[ModelPredictions]) -> None:
        """For items that some model predicts."""
        self._class_count, self._log_prior = prior.shape[1], np.log(prior + 1e-9)
        self._models = [(m.item, m.label, _log_probabilities(m)) for m in predictions]
        self._sharing = np.bincount(np.concatenate([item for item, *_ in self._models]))[:, None]

    def probabilities(self, weights: Floats) -> Floats:
        logits = np.zeros_like(self._log_prior)
        for (item, label, logs), own in zip(
            self._models, np.split(weights[1:], len(self._models)), strict=True
        ):
            logits[item] += own[0] * logs + own[2:].reshape(self._class_count, -1)[label]
            logits[item, label] += own[1]
        return softmax(weights[0] * self._log_prior + logits / self._sharing)

    def fitted(self, usual: Floats, likelihood: Floats) -> Floats:
        """The weights that make the answers' `likelihood` (N, C) most probable."""
        return np.asarray(minimize(self._loss, usual, (usual, likelihood), "L-BFGS-B", jac=True).x)

    def _loss(self, weights: Floats, usual: Floats, likelihood: Floats) -> tuple[float, Floats]:
        """−log P(answers, weights), and its gradient."""
        prior, shift = self.probabilities(weights), weights - usual
        joint = prior * likelihood + 1e-12
        slope = prior - normalise(joint)
        gradient, shared = [np.vdot(slope, self._log_prior)[None]], slope / self._sharing
        for item, label, logs in self._models:
            table = sum_by(label, shared[item], self._class_count)
            gradient += [np.array([np.vdot(shared[item], logs), table.trace()]), table.ravel()]
        value = shift @ shift / 2 - np.log(joint.sum(axis=1)).sum()
        return float(value), shift + np.concatenate(gradient)
