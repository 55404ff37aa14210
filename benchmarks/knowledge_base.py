"""CLA-RA with and without its knowledge base, by the paper's protocol, one change at a time.

    python benchmarks/knowledge_base.py --data DIR [--seeds 5] [--first-seed 0]

DIR holds uci/NAME.csv. It needs the `neural` extra. Unlike the service, this loop consults the
knowledge base as each pair is chosen. To be quick it retrains 5 times, and chooses with 25 trees.
"""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from changes import report
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import cosine_similarity

from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes
from crowdwise.core.papers import clara, knowledge_base
from crowdwise.core.schedule import BOOT_SHARE_OF_ITEMS
from crowdwise.core.strategy import preset
from crowdwise.evaluation.scenarios import clara_simulated
from crowdwise.learning import network
from crowdwise.learning.item_pool import Pool
from crowdwise.learning.training_data import TrainingData
from crowdwise.questions.form import Form
from crowdwise.schemas.items import ItemCreate

SETS = ("car", "ecoli", "kr-vs-kp", "sonar", "spambase", "vehicle")
RETRAINS = 5
UNASKED = -1

draw_scenario = lru_cache(1)(clara_simulated)


@dataclass(frozen=True)
class Protocol:
    threshold: float = knowledge_base.SIMILARITY_THRESHOLD
    standardised: bool = True
    """Whether the cosine is of standardised features, or of the file's own numbers."""
    repeats: int = 1
    """How often each item is in the pool. The budget stays."""
    ask_for_real: bool = False
    """A free answer is the annotator's own answer to the item, and no copy."""


CHANGES = {
    "The paper's protocol": Protocol(),
    "Similarity above 0.8": Protocol(threshold=0.8),
    "Features not standardised": Protocol(standardised=False),
    "The same, and free answers are real": Protocol(standardised=False, ask_for_real=True),
    "Every item three times": Protocol(repeats=3),
}


def raw_numbers(items: list[ItemCreate]) -> Floats:
    """Categories are numbered: the paper's smallest set has 6 features, as car has columns."""
    rows = [item.features or {} for item in items]
    columns = [np.array([row[name] for row in rows]) for name in rows[0]]
    return np.column_stack(
        [
            np.unique(column, return_inverse=True)[1] if column.dtype.kind == "U" else column
            for column in columns
        ]
    )


class Loop:
    def __init__(self, data: Path, name: str, seed: int, protocol: Protocol) -> None:
        scenario = draw_scenario(data, name, seed)
        dataset, members = scenario.dataset, scenario.crowd.members
        self.protocol, self.budget = protocol, int(scenario.budget)
        self.class_count = len(dataset.classes)
        self.rng, items = np.random.default_rng(seed), list(dataset.items) * protocol.repeats
        self.pool = Pool([(None, item.features) for item in items], seed)
        self.test = self.pool.encoder.transform(
            [(None, item.features) for item in scenario.test], {}
        )
        self.truth, self.test_truth = (
            np.array([dataset.classes.index(dataset.truth[item.id]) for item in part])
            for part in (items, scenario.test)
        )
        self.would_say = np.array(
            [
                [dataset.classes.index(member.answer(item.id)) for member in members]
                for item in items
            ]
        )
        vectors = self.pool.matrix if protocol.standardised else raw_numbers(items)
        self.similarity = cosine_similarity(vectors)
        self.said = np.full_like(self.would_say, UNASKED)
        self.bought, self.kept = np.zeros((2, *self.said.shape), dtype=bool)
        self.boot = max(self.class_count, round(BOOT_SHARE_OF_ITEMS * len(dataset.items)))

    def run(self) -> tuple[float, int, int]:
        """The test accuracy, the number of free answers, and how many of those are right."""
        self.said[: self.boot], self.bought[: self.boot] = self.would_say[: self.boot], True
        confidence = self.fit_annotators()
        for item, annotator in np.argwhere(self.bought):
            self.remember(item, annotator, confidence)
        for spent in np.linspace(self.bought.sum(), self.budget, RETRAINS + 1)[1:]:
            trees = self.fit_classifier(confidence, 25)
            doubt = clara.entropy(np.pad(trees.predict_proba(self.pool.matrix), ((0, 0), (0, 1))))
            # Where nearly all answers are free, the pairs can run out before the money does.
            while self.bought.sum() < spent and (self.said == UNASKED).any():
                self.ask(self.choose_item(doubt, confidence), confidence)
            confidence = self.fit_annotators()
        accuracy = self.fit_classifier(confidence, 100).score(self.test, self.test_truth)
        free = (self.said != UNASKED) & ~self.bought
        return 100 * accuracy, free.sum(), (self.said == self.truth[:, None])[free].sum()

    def choose_item(self, doubt: Floats, confidence: Floats) -> int:
        asked = (self.said != UNASKED).sum(axis=1)
        unseen, unfinished = asked == 0, (asked > 0) & (asked < self.said.shape[1])
        if unseen.any() and (self.rng.random() < clara.EXPLORATION or not unfinished.any()):
            return int(np.where(unseen, doubt, -np.inf).argmax())
        disagreement = clara.disagreement(self.support(confidence))
        return int(np.where(unfinished, disagreement, -np.inf).argmax())

    def ask(self, item: int, confidence: Floats) -> None:
        annotator = np.where(self.said[item] == UNASKED, confidence[item], -1).argmax()
        theirs = np.where(self.kept[:, annotator], self.similarity[item], -1)
        [entry] = knowledge_base.recall(theirs[None], self.protocol.threshold)
        paid = entry == knowledge_base.NO_ENTRY
        source = item if paid or self.protocol.ask_for_real else entry
        self.said[item, annotator] = self.would_say[source, annotator]
        if paid:
            self.bought[item, annotator] = True
            self.remember(item, annotator, confidence)

    def remember(self, item: int, annotator: int, confidence: Floats) -> None:
        [self.kept[item, annotator]] = knowledge_base.admits(
            confidence[[item]], np.array([annotator])
        )

    def votes(self, given: Bools) -> Votes:
        return Votes.of_people(*np.nonzero(given), self.said[given])

    def support(self, confidence: Floats) -> Floats:
        given = self.said != UNASKED
        return clara.confidence_by_class(
            self.votes(given), confidence[given], len(given), self.class_count
        )

    def fit_annotators(self) -> Floats:
        (items, annotators), answers = self.said.shape, self.votes(self.said != UNASKED)
        columns, none = np.arange(annotators), np.zeros(len(answers), dtype=bool)
        answers = replace(answers, label=answers.label[:, None])
        data = TrainingData(
            strategy=preset("clara"),
            question=Form.of_classes(map(str, range(self.class_count))).question(),
            pool=self.pool,
            gold=np.full((items, 1), NO_GOLD),
            annotator_ids=columns,
            expected_accuracy=np.full(annotators, np.nan),
            answers=answers,
            times=np.zeros(len(answers), dtype=int),
            predictions=[],
            copies=answers.where(none),
            may_copy=np.zeros(items, dtype=bool),
        )
        if fitted := network.fit(data):
            return fitted[0].local_accuracy(fitted[1], columns)
        return np.full(self.said.shape, 0.5)

    def fit_classifier(self, confidence: Floats, trees: int) -> ExtraTreesClassifier:
        rows: Ints = np.flatnonzero((self.said != UNASKED).any(axis=1))
        model = ExtraTreesClassifier(trees, random_state=self.pool.seed)
        return model.fit(self.pool.matrix[rows], self.support(confidence)[rows].argmax(axis=1))


@cache
def without_copies(data: Path, name: str, seed: int, repeats: int) -> float:
    return Loop(data, name, seed, Protocol(threshold=np.inf, repeats=repeats)).run()[0]


def compare(data: Path, name: str, seed: int, protocol: Protocol) -> dict[str, float]:
    loop = Loop(data, name, seed, protocol)
    accuracy, free, right = loop.run()
    without = without_copies(data, name, seed, protocol.repeats) if free else accuracy
    return {
        "Items with a match": 100 * ((loop.similarity > protocol.threshold).sum(axis=1) > 1).mean(),
        "Free answers for 100 bought": 100 * free / loop.budget,
        "Right among those": 100 * right / loop.budget,
        "Bought answers right": 100 * (loop.said == loop.truth[:, None])[loop.bought].mean(),
        "Without": without,
        "With": accuracy,
        "Gain": accuracy - without,
    }


if __name__ == "__main__":
    report(__doc__, SETS, CHANGES, compare)
