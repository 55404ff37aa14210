"""One class of several that are in rising order, so that a near miss beats a far one."""

from collections.abc import Sequence

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints, Votes
from crowdwise.core.auto.scale import Scale
from crowdwise.questions.base import Question


class Rating(Question):
    kind = "rating"
    usual_columns = ("rating", "score", "stars", "grade")
    scale = Scale(ordered=True)
    told_to_models = "Choose one of these ratings, which are in rising order:"

    def slips(self, code: int) -> list[int]:
        """One step away is three times as likely as two."""
        return [code + step for step in (-2, 2, *(-1, 1) * 3) if self.is_code(code + step)]

    def credit(self, code: int, truth: int) -> float:
        """Nothing from half of the scale away."""
        return max(1 - 2 * abs(code - truth) / (len(self.classes) - 1), 0)

    @classmethod
    def classes_among(cls, labels: Sequence[str]) -> list[str]:
        """Only numbers show their order."""
        try:
            return sorted(labels, key=float)
        except ValueError:
            return []

    @property
    def stars(self) -> int | None:
        count = len(self.classes)
        return count if self.classes == tuple(map(str, range(1, count + 1))) else None

    def _best(self, chances: Floats) -> Ints:
        """The median, which is the fewest steps from the truth on average."""
        median: Ints = (chances.cumsum(axis=2)[:, :, :-1] < 0.5).sum(axis=2)
        return median

    def is_backed(self, votes: Votes, labels: Ints) -> Bools:
        """A label between two answers overrules neither."""
        gap = votes.label - labels[votes.item]
        below, above = (np.bincount(votes.item, side, len(labels)) for side in (gap <= 0, gap >= 0))
        return np.asarray((below > 0) & (above > 0))
