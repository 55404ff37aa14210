"""What a trained annotator model leaves behind for the request path.

An item's *profile* is a short vector that says where it lies, in the model's own terms. A row of
NaN stands for an item that the model has not seen. An annotator is a *column*; the last column
stands for anyone the model has not seen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints, Votes, normalise, sigmoid
from crowdwise.core.papers import agb, baselines, clara


class Verdict(NamedTuple):
    posterior: Floats
    """(N, C)."""
    support: Floats
    """(N, C): CLA-RA's conf_score."""
    density: Floats | float = 1.0
    """(N,): Proactive's weight of each item."""
    crowd_entropy: Floats | float = 0.0
    """(N,): how much DAAL expects annotators to disagree."""


def newcomer_accuracy(class_count: int) -> float:
    """Halfway from chance to perfect."""
    return (1 + 1 / class_count) / 2


@dataclass(frozen=True)
class Skill:
    """No annotator model: everyone is alike, and the plain majority decides."""

    annotator_ids: Ints
    """(A,), ascending."""
    accuracy: Floats
    """(A + 1,), over all items."""
    at_chance: Bools
    """(A + 1,)."""

    @classmethod
    def blank(cls, class_count: int) -> Self:
        accuracy = np.array([newcomer_accuracy(class_count)])
        return cls(np.zeros(0, dtype=int), accuracy, np.zeros(1, dtype=bool))

    @property
    def profile_width(self) -> int:
        return 0

    def columns(self, annotator_ids: Ints) -> Ints:
        place = self.annotator_ids.searchsorted(annotator_ids)
        place[self._ids_and_nobody[place] != annotator_ids] = len(self.annotator_ids)
        return place

    @cached_property
    def _ids_and_nobody(self) -> Ints:
        return np.append(self.annotator_ids, -1)

    def local_accuracy(self, profiles: Floats, columns: Ints) -> Floats:
        """Each annotator's chance of being right on each item. → (N, len(columns))."""
        accuracy = np.tile(self.accuracy[columns], (len(profiles), 1))
        if self.profile_width:
            known = ~np.isnan(profiles[:, 0])
            accuracy[known] = self._accuracy_at(profiles[known], columns)
        return accuracy

    def promise(
        self, profiles: Floats, posterior: Floats, columns: Ints, rng: np.random.Generator
    ) -> Floats:
        """The accuracy to choose by. → (N, len(columns))."""
        return self.local_accuracy(profiles, columns)

    def regions(self, profiles: Floats) -> Ints:
        """A number for each item's region, for showing to people. → (N,), with −1 for none."""
        return np.full(len(profiles), -1)

    def handicap(self, columns: Ints, prices: Floats) -> Floats:
        """What to take off each annotator's promise. → (len(columns),)."""
        return np.zeros(len(columns))

    def combine(self, prior: Floats, profiles: Floats, votes: Votes) -> Verdict:
        """The weighted majority. An item with no votes keeps its prior (N, C)."""
        item_count, class_count = prior.shape
        support = clara.confidence_by_class(
            votes, votes.weight * self._vote_weights(profiles, votes), item_count, class_count
        )
        # One more vote, spread over the classes, keeps a lone answer from reading as certain.
        shares = normalise(support + 1 / class_count)
        voted = np.bincount(votes.item, minlength=item_count) > 0
        return Verdict(np.where(voted[:, None], shares, prior), support)

    def _vote_weights(self, profiles: Floats, votes: Votes) -> Floats:
        if not self.profile_width:
            return np.ones(len(votes))
        columns, place = np.unique(votes.annotator, return_inverse=True)
        # The floor lets a vote that the model rates at zero still beat no vote at all.
        return np.maximum(self.local_accuracy(profiles, columns)[votes.item, place], 1e-3)

    def _accuracy_at(self, profiles: Floats, columns: Ints) -> Floats:
        return self.accuracy[columns]


@dataclass(frozen=True)
class NetworkSkill(Skill):
    """CLA-RA's network. A profile is its last hidden layer, so only the output layer is here.

    ALIO's logistic regressions are such a layer too.
    """

    weights: Floats
    """(hidden, A + 1)."""
    bias: Floats
    """(A + 1,)."""

    @property
    def profile_width(self) -> int:
        return len(self.weights)

    def _accuracy_at(self, profiles: Floats, columns: Ints) -> Floats:
        return sigmoid(profiles @ self.weights[:, columns] + self.bias[columns])


@dataclass(frozen=True)
class NeighbourSkill(Skill):
    """AGB's eq. 2. A profile is the item's nearest gold items, then its similarity to each."""

    correct: Floats
    """(gold items, A + 1). Where someone has not answered, their overall accuracy."""
    neighbour_count: Ints
    """A scalar."""

    @property
    def profile_width(self) -> int:
        return 2 * int(self.neighbour_count)

    def _accuracy_at(self, profiles: Floats, columns: Ints) -> Floats:
        neighbours, similarity = np.split(profiles, 2, axis=1)
        return agb.neighbour_accuracy(similarity, self.correct[:, columns][neighbours.astype(int)])


@dataclass(frozen=True)
class ClassSkill(Skill):
    """Proactive's accuracy in each class. A profile is the item's information density."""

    by_class: Floats
    """(C, A + 1)."""

    @property
    def profile_width(self) -> int:
        return 1

    def promise(
        self, profiles: Floats, posterior: Floats, columns: Ints, rng: np.random.Generator
    ) -> Floats:
        return baselines.class_sensitive_accuracy(posterior, self.by_class[:, columns])

    def combine(self, prior: Floats, profiles: Floats, votes: Votes) -> Verdict:
        density = np.nan_to_num(profiles[:, 0], nan=1)
        return super().combine(prior, profiles, votes)._replace(density=density)


@dataclass(frozen=True)
class EntropySkill(Skill):
    """DAAL's: everyone is alike. A profile is the entropy expected of the item's answers."""

    @property
    def profile_width(self) -> int:
        return 1

    def combine(self, prior: Floats, profiles: Floats, votes: Votes) -> Verdict:
        expected = np.nan_to_num(profiles[:, 0])
        return super().combine(prior, profiles, votes)._replace(crowd_entropy=expected)
