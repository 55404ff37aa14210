"""What a retrain is given, and what it gives back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes, sum_by
from crowdwise.core.papers import clara
from crowdwise.core.predictions import ModelPredictions
from crowdwise.core.skill import Skill
from crowdwise.core.strategy import Strategy
from crowdwise.learning import imported_models
from crowdwise.learning.blend import MAX_TRAINING_ROWS
from crowdwise.learning.blend_members import Scorer
from crowdwise.learning.item_pool import Pool
from crowdwise.questions.base import Question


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
    """(V,): the order in which the answers were given. Imported ones have none, and come first."""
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

    def with_gold(self, probabilities: Floats) -> Floats:
        """(N, width)."""
        certain = self.gold[:, :, None] == np.arange(self.class_count)
        return np.where(self.is_gold[:, None], certain.reshape(probabilities.shape), probabilities)

    def combine(self, skill: Skill, prior: Floats, profiles: Floats, votes: Votes) -> Floats:
        """The posterior as the request path works it out, with the gold. (N, width)."""
        verdict = skill.combine(
            prior.reshape(-1, self.class_count),
            profiles.repeat(self.question.variables, axis=0),
            votes.on_variables(votes.label),
        )
        return self.with_gold(verdict.posterior.reshape(prior.shape))

    def with_predictions(self, prior: Floats, likelihood: Floats, judged: Bools) -> Floats:
        """See `imported_models.add_to`. `prior` and `likelihood` are (N, width)."""
        count, flat = self.question.variables, (-1, self.class_count)
        models = [each.on_variables() for each in self.predictions]
        return imported_models.add_to(
            prior.reshape(flat), models, likelihood.reshape(flat), judged.repeat(count)
        ).reshape(prior.shape)

    def training_rows(self, votes: Votes, soft_labels: Floats) -> Ints:
        """The labelled items with content, shuffled. Empty until two classes have been seen."""
        rows = np.flatnonzero((self.has_votes(votes) | self.is_gold) & self.pool.has_content)
        rows = np.random.default_rng(self.pool.seed).permutation(rows)[:MAX_TRAINING_ROWS]
        labels = self.question.by_variable(soft_labels[rows]).argmax(axis=2)
        return rows if (labels != labels[:1]).any() else rows[:0]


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
    prior: Floats
    """(N, width)."""
    posterior: Floats
    """(N, width)."""
    new_copies: NewCopies
    classify: Scorer | None
    """It gives (N, width)."""
    warnings: tuple[str, ...] = ()
