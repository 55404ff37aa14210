"""The delivered classifier: content in, class probabilities out."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.learning.encoding import Content, Encoder
from crowdwise.learning.members import Scorer


@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    classify: Scorer

    def predict(self, contents: Sequence[Content]) -> Floats:
        """(N, C), in the project's class order. A ValueError names content that cannot be used."""
        if not contents:
            return np.zeros((0, 0))
        self.encoder.check(contents)
        return self.classify(self.encoder.transform(contents))

    def to_bytes(self) -> bytes:
        return pickle.dumps(self)

    @staticmethod
    def from_bytes(stored: bytes) -> "Predictor":
        """Unpickling runs code: this is only for what our own jobs stored."""
        predictor: Predictor = pickle.loads(stored)
        return predictor
