"""What a model from elsewhere says of a project's items."""

from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Ints
from crowdwise.core.item_tables import ItemTable


class ModelPredictions(NamedTuple):
    """One model's P predictions."""

    name: str
    item: Ints
    """(P,): row ids, ascending."""
    label: Ints
    """(P,). It stands even where another class has a higher probability."""
    probabilities: ItemTable
    """(P, C), float32. A lone confidence is on the label, with the rest spread evenly. A row is all
    NaN where the model gave only a label."""

    def about(self, items: Ints) -> "ModelPredictions":
        """Those of these items, which ascend and are numbered in that order."""
        _, place, kept = np.intersect1d(items, self.item, assume_unique=True, return_indices=True)
        return ModelPredictions(self.name, place, self.label[kept], self.probabilities[kept])

    def on_variables(self) -> "ModelPredictions":
        """From `label` (P, K) and `probabilities` (P, KC). See `Votes.on_variables`."""
        count = self.label.shape[1]
        rows = (self.item[:, None] * count + np.arange(count)).ravel()
        chances = self.probabilities[np.arange(len(self.item))]
        chances = chances.reshape(-1, chances.shape[1] // count)
        return ModelPredictions(self.name, rows, self.label.ravel(), chances)
