"""Kinds of simulated annotator. Each answer is fixed by the seed, the name and the item."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from crowdwise.core.arrays import Floats
from crowdwise.simulation.crowd import Crowd, Member
from crowdwise.simulation.dataset import Dataset

Price = Decimal | str | int


@dataclass(frozen=True)
class Skills:
    """Makes simulated annotators for one data set. The kind of question says how they err."""

    dataset: Dataset
    seed: int

    def uniform(self, name: str, price: Price, accuracy: float) -> Member:
        return self._right_with(name, price, lambda _: accuracy)

    def by_region(
        self, name: str, price: Price, accuracy: Sequence[float], cells: Mapping[str, int]
    ) -> Member:
        """`accuracy` has an entry for each cell, and `cells` gives each item's cell."""
        return self._right_with(name, price, lambda item_id: accuracy[cells[item_id]])

    def by_class(self, name: str, price: Price, accuracy: Mapping[str, float]) -> Member:
        """`accuracy` has an entry for each true class."""
        return self._right_with(name, price, lambda item_id: accuracy[self.dataset.truth[item_id]])

    def random_spammer(self, name: str, price: Price) -> Member:
        """Gives one class, whatever the truth is."""
        classes, truth = self.dataset.classes, self.dataset.truth
        return self._right_with(
            name,
            price,
            lambda item_id: (truth[item_id] in classes) / len(classes),
            lambda right: [label for label in classes if label != right],
        )

    def constant_spammer(self, name: str, price: Price, label: str) -> Member:
        return Member(name, Decimal(price), lambda _: label)

    def _slips(self, truth: str) -> list[str]:
        question = self.dataset.question
        return list(map(question.words, question.slips(question.code(question.from_words(truth)))))

    def _right_with(
        self,
        name: str,
        price: Price,
        accuracy: Callable[[str], float],
        mistakes: Callable[[str], list[str]] | None = None,
    ) -> Member:
        def answer(item_id: str) -> str:
            # A generator for each pair, so that the order of asking cannot matter.
            chance = random.Random(repr((int(self.seed), name, item_id)))
            truth = self.dataset.truth[item_id]
            if chance.random() < accuracy(item_id):
                return truth
            return chance.choice((mistakes or self._slips)(truth))

        return Member(name, Decimal(price), answer)


def good_in_two_cells(count: int, class_count: int, draw: np.random.Generator) -> Floats:
    """CLA-RA's accuracy[annotator, cell]: a is good in cells a and a + 2, and else near chance."""
    guessing = 1 / class_count
    accuracy = draw.uniform(guessing, guessing + 0.2, (count, count))
    for annotator in range(count):
        accuracy[annotator, [annotator, (annotator + 2) % count]] = draw.uniform(0.8, 1, 2)
    return accuracy


def regional_crowd(
    dataset: Dataset,
    accuracy: ArrayLike,
    cells: Mapping[str, int],
    prices: Sequence[Price],
    seed: int,
) -> Crowd:
    """A crowd from a table of accuracy[annotator, cell], each item's cell, and a price each."""
    skills = Skills(dataset, seed)
    rows = zip(prices, np.asarray(accuracy, dtype=float).tolist(), strict=True)
    return Crowd(
        [
            skills.by_region(f"simulated-{number}", price, row, cells)
            for number, (price, row) in enumerate(rows, 1)
        ]
    )
