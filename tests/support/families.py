"""Generated projects with simulated annotators, and `auto`'s retrain on them without a database."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from crowdwise.core.arrays import NO_GOLD, Votes, normalise, softmax, sum_by
from crowdwise.core.strategy import preset
from crowdwise.learning import training
from crowdwise.learning.item_pool import Pool
from crowdwise.learning.training_data import TrainingData
from crowdwise.questions.form import Form


@dataclass
class World:
    truth: np.ndarray
    class_count: int
    votes: Votes
    vectors: np.ndarray | None
    chances: np.ndarray
    """Each item's true posterior. Scoring by it leaves out the luck of the draw."""

    def counts(self):
        counts = np.zeros((len(self.truth), self.class_count))
        np.add.at(counts, (self.votes.item, self.votes.label), 1)
        return counts

    def majority_accuracy(self):
        """With ties broken at random."""
        counts = self.counts()
        top = counts == counts.max(axis=1, keepdims=True)
        return (normalise(top) * self.chances).sum(axis=1).mean()

    def accuracy(self, result):
        return self.chances[np.arange(len(self.truth)), result.posterior.argmax(axis=1)].mean()

    def train(self, *, gold=0, expected=None, times=None, predictions=()):
        """The first `gold` items are gold. `expected` maps annotators to accuracies."""
        count, annotators = len(self.truth), range(self.votes.annotator.max(initial=-1) + 1)
        embeddings = {} if self.vectors is None else {"vector": self.vectors}
        answers = replace(self.votes, label=self.votes.label[:, None])
        data = TrainingData(
            strategy=preset("auto"),
            question=Form.of_classes(map(str, range(self.class_count))).question(),
            pool=Pool([(None, None)] * count, 0, embeddings),
            gold=np.where(np.arange(count) < gold, self.truth, NO_GOLD)[:, None],
            annotator_ids=np.array(annotators, dtype=int),
            expected_accuracy=np.array([(expected or {}).get(a, np.nan) for a in annotators]),
            answers=answers,
            times=np.zeros_like(self.votes.item) if times is None else times,
            predictions=[each._replace(label=each.label[:, None]) for each in predictions],
            copies=answers.where(answers.copied),
            may_copy=np.zeros(count, dtype=bool),
        )
        # As in the service. Beside another test worker, more threads take ten times as long.
        with threadpool_limits(1):
            return training.train(data)


def answer(rng, truth, accuracy, class_count):
    wrong = (truth + rng.integers(1, class_count, len(truth))) % class_count
    return np.where(rng.random(len(truth)) < accuracy, truth, wrong)


def generate(seed, shares, accuracies, overlap, *, items=400, gap=None, hard=None):
    """`overlap` random annotators answer each item. Classes lie `gap` deviations apart.

    With `hard`, that is everyone's accuracy on every fifth item, and one more annotator, who is
    always right, answers just those.
    """
    rng, class_count = np.random.default_rng(seed), len(shares)
    truth = rng.choice(class_count, items, p=np.divide(shares, sum(shares)))
    item = np.repeat(np.arange(items), overlap)
    annotator = rng.random((items, len(accuracies))).argsort(axis=1)[:, :overlap].ravel()
    accuracy = np.array(accuracies)[annotator]
    if hard is not None:
        fifth = np.arange(0, items, 5)
        accuracy = np.append(np.where(item % 5, accuracy, hard), np.ones(len(fifth)))
        item, annotator = np.append(item, fifth), np.append(annotator, fifth * 0 + len(accuracies))
    votes = Votes.of_people(item, annotator, answer(rng, truth[item], accuracy, class_count))
    vectors = None if gap is None else rng.normal(size=(items, 8)) + gap * np.eye(8)[truth]
    said = votes.label[:, None] == np.arange(class_count)
    likelihood = np.where(said, accuracy[:, None], (1 - accuracy[:, None]) / (class_count - 1))
    logits = np.log(shares) + sum_by(item, np.log(likelihood + 1e-12), items)
    if vectors is not None:
        logits += gap * vectors[:, :class_count]
    return World(truth, class_count, votes, vectors, softmax(logits))
