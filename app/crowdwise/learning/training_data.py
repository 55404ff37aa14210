"""What a retrain is given, and what it gives back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crowdwise.core import item_tables
from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes, sum_by
from crowdwise.core.item_tables import ItemTable, Rows
from crowdwise.core.papers import clara
from crowdwise.core.predictions import ModelPredictions
from crowdwise.core.skill import Skill
from crowdwise.core.strategy import Strategy
from crowdwise.learning import imported_models
from crowdwise.learning.blend import MAX_TRAINING_ROWS
from crowdwise.learning.blend_members import Scorer
from crowdwise.learning.item_pool import Pool
from crowdwise.questions.base import Question

_MOST_CELLS_JUDGED = 4_000_000


@dataclass(frozen=True)
class TrainingData:
    """For one question, of K variables with C classes each."""

    strategy: Strategy
    question: Question
    pool: Pool
    gold: Ints
    """(N, K): classes, or a row of NO_GOLD."""
    annotator_ids: Ints
    """(A,), ascending: everyone who has answered, or of whom something is expected."""
    expected_accuracy: Floats
    """(A,): NaN where the manager has said nothing."""
    answers: Votes
    """From people and language models. Every `label`, here and below, has K columns."""
    times: Ints
    """(V,): the order in which the router bought the answers, from 1. An imported one has 0."""
    predictions: list[ModelPredictions]
    """Their `item` is a position, as in `answers`."""
    copies: Votes
    """The knowledge base's earlier answers."""
    may_copy: Bools
    """(N,): the items that the knowledge base may answer."""

    @property
    def class_count(self) -> int:
        return self.question.class_count

    @cached_property
    def is_gold(self) -> Bools:
        marked: Bools = self.gold[:, 0] != NO_GOLD
        return marked

    @cached_property
    def _leading(self) -> Ints:
        """For a model that reads one variable of each item: its only one, or its likeliest tag."""
        ticks = sum_by(self.answers.item, self.answers.label.astype(float), len(self.gold))
        return np.asarray(np.where(self.is_gold[:, None], self.gold, ticks).argmax(axis=1))

    @cached_property
    def leading_gold(self) -> Ints:
        """(N,)."""
        return self.gold[np.arange(len(self.gold)), self._leading]

    def leading(self, votes: Votes) -> Votes:
        """With one label (V,) each."""
        return replace(votes, label=votes.label[np.arange(len(votes)), self._leading[votes.item]])

    @cached_property
    def has_prediction(self) -> Bools:
        return imported_models.speak_for(self.predictions, len(self.gold))

    @cached_property
    def answer_counts(self) -> Floats:
        """(N, C), of the leading variables."""
        answers, ones = self.leading(self.answers), np.ones(len(self.answers))
        return clara.confidence_by_class(answers, ones, len(self.gold), self.class_count)

    def has_votes(self, votes: Votes) -> Bools:
        return np.bincount(votes.item, minlength=len(self.gold)) > 0

    def tabulate(self, rows: Rows) -> ItemTable:
        if self.question.is_wide:
            return item_tables.condensed(rows, len(self.gold), self.class_count)
        return item_tables.stacked(rows, np.arange(len(self.gold)), self.question.width)

    def with_gold(self, probabilities: Floats, at: Ints) -> Floats:
        """Of the items `at`. (len(at), width)."""
        certain = self.gold[at, :, None] == np.arange(self.class_count)
        return np.where(self.is_gold[at, None], certain.reshape(probabilities.shape), probabilities)

    def combine(self, skill: Skill, prior: Rows, profiles: Floats, votes: Votes) -> Rows:
        """The posterior as the request path works it out, with the gold."""

        def posterior(at: Ints) -> Floats:
            theirs = votes.about(at, len(self.gold))[0]
            verdict = skill.combine(
                prior(at).reshape(-1, self.class_count),
                profiles[at].repeat(self.question.variables, axis=0),
                theirs.on_variables(theirs.label),
            )
            return self.with_gold(verdict.posterior.reshape(len(at), -1), at)

        return posterior

    def with_predictions(self, prior: Rows, likelihood: Rows, judged: Bools) -> Rows:
        """`prior`, with the predictions weighed in. It must not have seen its item's answers.

        `likelihood` is what people and gold say of the items that are `judged` (N,).
        """
        flat = (-1, self.class_count)

        def stack(at: Ints) -> imported_models.Stack:
            models = [each.about(at).on_variables() for each in self.predictions]
            return imported_models.Stack(prior(at).reshape(flat), models)

        known = np.flatnonzero(self.has_prediction & judged)
        if self.question.is_wide:
            known = np.sort(self._shuffled(known)[: _MOST_CELLS_JUDGED // self.class_count])
        weights = imported_models.usual_weights(len(self.predictions), self.class_count)
        if len(known):
            weights = stack(known).fitted(weights, likelihood(known).reshape(flat))

        def combined(at: Ints) -> Floats:
            rows, spoken = prior(at), self.has_prediction[at]
            if spoken.any():
                rows[spoken] = stack(at[spoken]).probabilities(weights).reshape(-1, rows.shape[1])
            return rows

        return combined

    def _shuffled(self, rows: Ints) -> Ints:
        return np.random.default_rng(self.pool.seed).permutation(rows)

    def training_rows(self, votes: Votes, soft_labels: Rows) -> tuple[Ints, Floats]:
        """The labelled items with content, shuffled, and their `soft_labels`.

        There are none until two classes have been seen.
        """
        rows: Ints = np.flatnonzero((self.has_votes(votes) | self.is_gold) & self.pool.has_content)
        if not len(rows := self._shuffled(rows)[:MAX_TRAINING_ROWS]):
            return rows, np.zeros((0, self.question.width))
        precision = np.float32 if self.question.is_wide else float
        soft = item_tables.stacked(soft_labels, rows, self.question.width, precision)
        labels = self.question.by_variable(soft).argmax(axis=2)
        return (rows, soft) if (labels != labels[:1]).any() else (rows[:0], soft[:0])


@dataclass(frozen=True)
class NewCopies:
    """Answers that the knowledge base adds."""

    item: Ints
    original: Ints
    """Positions in `TrainingData.answers`."""

    @classmethod
    def none(cls) -> "NewCopies":
        return cls(np.zeros(0, dtype=int), np.zeros(0, dtype=int))

    def as_votes(self, answers: Votes) -> Votes:
        copied = np.ones(len(self.item), dtype=bool)
        return Votes(
            self.item,
            answers.annotator[self.original],
            answers.label[self.original],
            copied,
            ~copied,
            ~copied,
        )


@dataclass(frozen=True)
class TrainingResult:
    skill: Skill
    profiles: Floats
    """(N, skill.profile_width)."""
    prior: ItemTable
    """(N, width)."""
    posterior: ItemTable
    """(N, width)."""
    new_copies: NewCopies
    classify: Scorer | None
    """It gives (N, width)."""
    warnings: tuple[str, ...] = ()
