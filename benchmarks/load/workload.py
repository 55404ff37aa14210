"""Generated texts and a simulated crowd, the same for every run."""

import csv
import string
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from crowdwise.core.arrays import Floats, Ints

VOCABULARY = 30_000
WORDS_IN_TEXT = (8, 32)
TOPICAL_SHARE = 0.15
TOPIC_WORDS = 200


@dataclass(frozen=True)
class Workload:
    """It starts with one answer an item on average: two each for half of the items."""

    items: int
    annotators: int = 50
    class_count: int = 10

    @cached_property
    def classes(self) -> list[str]:
        return [f"class-{number}" for number in range(self.class_count)]

    @cached_property
    def _truth(self) -> Ints:
        return np.random.default_rng(0).integers(self.class_count, size=self.items)

    @cached_property
    def _accuracy(self) -> Floats:
        return np.random.default_rng(1).uniform(0.65, 0.95, self.annotators)

    def answer(self, item: int, annotator: int) -> str:
        luck = hash((item, annotator))
        right = luck % 1000 < 1000 * self._accuracy[annotator]
        shift = 0 if right else 1 + luck // 1000 % (self.class_count - 1)
        return self.classes[(self._truth[item % self.items] + shift) % self.class_count]

    def write(self, folder: Path, first_id: int = 0) -> None:
        self._write_items(folder / "items.csv", first_id)
        self._write_answers(folder / "answers.csv")

    def _write_items(self, file: Path, first_id: int) -> None:
        """Words follow Zipf's law, and some of each text's come from its class's own."""
        rng = np.random.default_rng(2)
        letters = list(string.ascii_lowercase)
        words = ["".join(rng.choice(letters, rng.integers(3, 10))) for _ in range(VOCABULARY)]
        topics = rng.integers(VOCABULARY, size=(self.class_count, TOPIC_WORDS))
        shape = (self.items, WORDS_IN_TEXT[1])
        general = (VOCABULARY ** rng.random(shape)).astype(int) - 1
        topical = topics[self._truth[:, None], (TOPIC_WORDS ** rng.random(shape)).astype(int) - 1]
        chosen = np.where(rng.random(shape) < TOPICAL_SHARE, topical, general)
        lengths = rng.integers(*WORDS_IN_TEXT, size=self.items, endpoint=True)
        with file.open("w", newline="") as output:
            table = csv.writer(output)
            table.writerow(["id", "text"])
            for item, (row, length) in enumerate(zip(chosen, lengths, strict=True), first_id):
                table.writerow([item, " ".join(words[word] for word in row[:length].tolist())])

    def _write_answers(self, file: Path) -> None:
        rng = np.random.default_rng(3)
        items = rng.permutation(self.items)[: self.items // 2]
        first = rng.integers(self.annotators, size=len(items))
        second = (first + rng.integers(1, self.annotators, size=len(items))) % self.annotators
        with file.open("w", newline="") as output:
            table = csv.writer(output)
            table.writerow(["item_id", "annotator", "label"])
            for item, *pair in np.column_stack([items, first, second]).tolist():
                table.writerows([item, f"simulated-{a}", self.answer(item, a)] for a in pair)
