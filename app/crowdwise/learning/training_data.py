"""What a retrain is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes
from crowdwise.core.papers import clara
from crowdwise.core.predictions import ModelPredictions
from crowdwise.core.skill import Skill
from crowdwise.core.strategy import Strategy
from crowdwise.learning import imported_models
from crowdwise.learning.blend import MAX_TRAINING_ROWS
from crowdwise.learning.blend_members import Scorer
from crowdwise.learning.item_pool import Pool


@dataclass(frozen=True)
class TrainingData:
    strategy: Strategy
    class_count: int
    pool: Pool
    gold: Ints
    """(N,): a class, or NO_GOLD."""
    annotator_ids: Ints
    """(A,), ascending: everyone who has answered, or of whom something is expected."""
    expected_accuracy: Floats
    """(A,): NaN where the manager has said nothing."""
    answers: Votes
    """From people and language models."""
    times: Ints
    """(V,): the order in which the answers were given. Imported ones have none, and come first."""
    predictions: list[ModelPredictions]
    """Their `item` is a position, as in `answers`."""
    copies: Votes
    """The knowledge base's earlier answers."""
    may_copy: Bools
    """(N,): the items that the knowledge base may answer."""

    @cached_property
    def is_gold(self) -> Bools:
        marked: Bools = self.gold != NO_GOLD
        return marked

    @cached_property
    def has_prediction(self) -> Bools:
        return imported_models.speak_for(self.predictions, len(self.gold))

    @cached_property
    def answer_counts(self) -> Floats:
        """(N, C)."""
        ones = np.ones(len(self.answers))
        return clara.confidence_by_class(self.answers, ones, len(self.gold), self.class_count)

    def has_votes(self, votes: Votes) -> Bools:
        return np.bincount(votes.item, minlength=len(self.gold)) > 0

    def with_gold(self, probabilities: Floats) -> Floats:
        certain = self.gold[:, None] == np.arange(self.class_count)
        return np.where(self.is_gold[:, None], certain, probabilities)

    def training_rows(self, votes: Votes, soft_labels: Floats) -> Ints:
        """The labelled items with content, shuffled. Empty until two classes have been seen."""
        rows = np.flatnonzero((self.has_votes(votes) | self.is_gold) & self.pool.has_content)
        rows = np.random.default_rng(self.pool.seed).permutation(rows)[:MAX_TRAINING_ROWS]
        return rows if len(set(soft_labels[rows].argmax(axis=1))) > 1 else rows[:0]


@dataclass(frozen=True)
class NewCopies:
    """Answers that the knowledge base adds."""

    item: Ints
    original: Ints
    """Positions in `TrainingData.answers`."""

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
    """(N, C)."""
    posterior: Floats
    """(N, C)."""
    new_copies: NewCopies
    classify: Scorer | None
    warnings: tuple[str, ...] = ()
