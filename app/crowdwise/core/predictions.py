"""What a model from elsewhere says of a project's items."""

from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats, Ints


class ModelPredictions(NamedTuple):
    """One model's P predictions."""

    name: str
    item: Ints
    """(P,): row ids, ascending."""
    label: Ints
    """(P,). It stands even where another class has a higher probability."""
    probabilities: Floats
    """(P, C), float32. A lone confidence is on the label, with the rest spread evenly. A row is all
    NaN where the model gave only a label."""

    def on_variables(self) -> "ModelPredictions":
        """From `label` (P, K) and `probabilities` (P, KC). See `Votes.on_variables`."""
        count = self.label.shape[1]
        rows = (self.item[:, None] * count + np.arange(count)).ravel()
        chances = self.probabilities.reshape(-1, self.probabilities.shape[1] // count)
        return ModelPredictions(self.name, rows, self.label.ravel(), chances)
