"""Fits the annotator model of `auto`, and infers every item's posterior with it.

It is expectation-maximisation with one change throughout: nothing is evidence for itself. An
answer is judged against its item's posterior without that answer, and weighed by its author's
skill without that answer. The objective is the log-probability of each answer given all the
others, and the iterations end when neither it nor the posteriors move.
"""

from dataclasses import dataclass, replace

import numpy as np

from crowdwise.core.arrays import Floats, Votes, normalise
from crowdwise.core.auto import common_sense, difficulty, frequencies, guessing, skill_grid
from crowdwise.core.auto.answer_model import HeldOut, Likelihood
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.difficulty import Difficulty
from crowdwise.core.auto.guessing import Guessing
from crowdwise.core.auto.observations import Observations
from crowdwise.core.auto.skill_grid import KNOWING
from crowdwise.core.auto.skills import Skills

MAX_ITERATIONS = 30
# For the objective of one answer, and for the probability that moves within one item.
TOLERANCE = 5e-4
_DAMPING = 0.3
# A lone answer is full evidence of skill where its item's prior is this far from the usual one.
_INFORMED_PRIOR = 0.2


@dataclass(frozen=True)
class Parameters:
    knowing: Floats
    """(V, 2): of each answer's author, from their other answers."""
    guessing: Guessing
    difficulty: Difficulty
    frequencies: Floats
    """(C,): how common each class is among the items with gold or an answer."""

    def likelihood(self, votes: Votes, item_count: int, weight: Floats) -> Likelihood:
        hard_share = self.difficulty.of_items(votes, item_count)
        guesses = self.guessing
        return Likelihood(votes, self.knowing, guesses.held_out, guesses.crowd, hard_share, weight)


@dataclass(frozen=True)
class Fit:
    skill: BayesianSkill
    profiles: Floats
    """(N, skill.profile_width)."""
    parameters: Parameters
    item_likelihood: Floats
    """(N, C): what an item's answers and gold alone say, scaled to sum to 1."""
    objective: list[float]
    """The mean held-out log-probability of an answer, at each iteration."""
    converged: bool

    @property
    def frequencies(self) -> Floats:
        return self.parameters.frequencies


def fit(
    seen: Observations,
    prior: Floats | None = None,
    start: Fit | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit:
    """`prior` (N, C) must not have seen each item's own answers. None: class frequencies."""
    votes, parameters = seen.votes, start.parameters if start else _first_guess(seen)
    objective: list[float] = []
    posterior, count = np.zeros_like(seen.possible), max(len(votes), 1)
    while True:
        step = _Step(seen, parameters, prior)
        parameters = step.parameters()
        objective.append(step.skills.held_out_score / count)
        moved = np.abs(step.posterior - posterior).sum(axis=1)[votes.item].sum() / (2 * count)
        converged = len(objective) > 1 and max(np.ptp(objective[-2:]), moved) < TOLERANCE
        if converged or len(objective) >= max_iterations:
            break
        posterior = step.posterior
        # Its arrays are large, and would live on while the next step's are made.
        del step
    skill, profiles = step.for_requests(parameters)
    said = parameters.likelihood(votes, len(seen.gold), votes.weight).of_classes()
    return Fit(skill, profiles, parameters, normalise(said * seen.possible), objective, converged)


def _first_guess(seen: Observations) -> Parameters:
    votes, count = seen.votes, seen.annotator_count
    return Parameters(
        knowing=(seen.priors @ KNOWING)[votes.annotator],
        guessing=Guessing.usual(
            frequencies.usual_guess(seen, seen.checked.astype(float)), votes, count
        ),
        difficulty=Difficulty(difficulty.MOST_HARD, np.zeros(count)),
        frequencies=seen.answer_shares,
    )


class _Step:
    """One iteration: the E step when it is made, and the M step in `parameters`."""

    def __init__(self, seen: Observations, before: Parameters, prior: Floats | None) -> None:
        self._seen, self._before, votes = seen, before, seen.votes
        likelihood = before.likelihood(votes, len(seen.gold), votes.share)
        joint = likelihood.joint(
            seen.possible * (before.frequencies if prior is None else prior + 1e-9)
        )
        self.posterior: Floats = joint.sum(axis=0)
        self._hard = likelihood.hard_share, joint[1].sum(axis=1)
        held_out = likelihood.held_out(joint)
        if votes.by_model.any():
            self._judge_models_by_people(likelihood, held_out)
        self._split = held_out.split(before.knowing)
        belief = held_out.truth.sum(axis=0)
        self._likeliest = belief.argmax(axis=1)
        self._is_sure = belief[np.arange(len(votes)), self._likeliest] > common_sense.SURE

        log_evidence = np.log(held_out.probability(KNOWING, before.guessing.held_out))
        self._testable = np.maximum(self._compared_share(prior), seen.comparable_mix)
        log_evidence *= (self._testable * seen.may_move_expectation)[:, None]
        on_gold, unfair = seen.is_gold[votes.item], before.difficulty.unfair
        fair = difficulty.fairness(log_evidence, votes.annotator, on_gold, seen.priors, unfair)
        self._fair = np.where(on_gold, 1, fair[votes.annotator])
        expected = seen.expected._replace(weight=np.maximum(seen.expected.weight, unfair))
        evidence = skill_grid.Evidence(log_evidence * self._fair[:, None])
        self.skills = Skills(evidence, seen, expected)

    def _judge_models_by_people(self, likelihood: Likelihood, held_out: HeldOut) -> None:
        """Another model would vouch for a model's mistakes, and so would a classifier."""
        models = self._seen.votes.by_model
        people = replace(likelihood, weight=1.0 - models)
        judged = people.held_out(people.joint(self._seen.possible * self._before.frequencies))
        held_out.truth[:, models] = judged.truth[:, models]
        held_out.is_right[models] = judged.is_right[models]
        held_out.is_lure[models] = judged.is_lure[models]

    def _compared_share(self, prior: Floats | None) -> Floats:
        """From 0 for an answer that no gold, answer or classifier bears on, to 1. → (V,)."""
        seen, votes = self._seen, self._seen.votes
        informed = np.zeros(len(seen.gold))
        if prior is not None:
            informed = np.abs(prior - self._before.frequencies).sum(axis=1) / 2 / _INFORMED_PRIOR
        of_people = np.maximum(np.minimum(informed, 1), seen.compared)[votes.item]
        return np.where(votes.by_model, seen.checked, of_people)

    def parameters(self) -> Parameters:
        seen, before = self._seen, self._before
        usual = frequencies.usual_guess(seen, self._testable)
        weight = self._fair * (seen.checked | ~seen.votes.by_model)
        guesses = guessing.estimate(
            seen.votes, weight, self._split, usual, before.guessing, seen.scale
        )
        knowing = _DAMPING * before.knowing + (1 - _DAMPING) * self.skills.held_out_knowing
        guess = _DAMPING * before.guessing.held_out + (1 - _DAMPING) * guesses.held_out
        common = frequencies.estimate(seen, knowing[:, 0], usual, before.frequencies)
        return Parameters(
            knowing,
            guesses._replace(held_out=guess),
            before.difficulty.updated(seen.votes, seen.compared, *self._hard),
            frequencies.freed(seen, common, self.posterior) if seen.scale.mirror else common,
        )

    def for_requests(self, parameters: Parameters) -> tuple[BayesianSkill, Floats]:
        seen, votes, regions = self._seen, self._seen.votes, self.skills.regions()
        checks = seen.checked * self._fair
        skill = BayesianSkill.of(
            seen.annotator_ids,
            self.skills.now,
            regions,
            parameters.guessing,
            parameters.difficulty,
            np.rint(np.bincount(votes.annotator, checks, seen.annotator_count)),
        ).on(seen.scale)
        tested = np.zeros((seen.annotator_count, seen.class_count))
        np.add.at(tested, (votes.annotator, self._likeliest), checks * self._is_sure)
        useless = common_sense.at_chance(
            self.skills.now, regions.posterior, skill.class_edges, tested
        )
        return replace(skill, at_chance=useless), regions.profiles
