"""Fits the annotator model of `auto`, and infers every item's posterior with it.

It is expectation-maximisation with one change throughout: nothing is evidence for itself. An
answer is judged against its item's posterior without that answer, and weighed by its author's
skill without that answer. The objective is the log-probability of each answer given all the
others, and the iterations end when neither it nor the posteriors move.
"""

from dataclasses import dataclass, replace

import numpy as np

from crowdwise.core.arrays import NO_GOLD, Floats, Ints, Votes, normalise
from crowdwise.core.auto import common_sense, difficulty, frequencies, guessing, skill_grid
from crowdwise.core.auto.answer_model import HeldOut, Likelihood
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.difficulty import Difficulty
from crowdwise.core.auto.guessing import Guessing
from crowdwise.core.auto.hypotheses import EVERY_CLASS, Hypotheses
from crowdwise.core.auto.observations import Observations
from crowdwise.core.auto.skill_grid import KNOWING
from crowdwise.core.auto.skills import Skills
from crowdwise.core.item_tables import ItemTable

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
    hypotheses: Hypotheses

    def likelihood(self, votes: Votes, item_count: int, weight: Floats) -> Likelihood:
        hard_share = self.difficulty.of_items(votes, item_count)
        guesses = self.guessing
        return Likelihood(
            votes,
            self.knowing,
            guesses.held_out,
            guesses.crowd,
            hard_share,
            weight,
            self.hypotheses,
        )

    def under(self, hypotheses: Hypotheses, votes: Votes) -> "Parameters":
        guess = hypotheses.carried(self.guessing.held_out, votes.item, self.hypotheses)
        return replace(self, guessing=self.guessing._replace(held_out=guess), hypotheses=hypotheses)


@dataclass(frozen=True)
class Fit:
    skill: BayesianSkill
    profiles: Floats
    """(N, skill.profile_width)."""
    parameters: Parameters
    seen: Observations
    objective: list[float]
    """The mean held-out log-probability of an answer, at each iteration."""
    converged: bool

    @property
    def frequencies(self) -> Floats:
        return self.parameters.frequencies

    def said(self, items: Ints, weight: Floats | None = None) -> Floats:
        """What these items' answers say, each by its `weight` (V,). → (n, C), summing to 1."""
        seen, fitted, guessing = self.seen, self.parameters, self.parameters.guessing
        votes, kept = seen.votes.about(items, len(seen.gold))
        guess = fitted.hypotheses.widened(
            guessing.held_out[kept],
            items[votes.item],
            lambda: guessing.tables.of(votes.annotator, votes.label),
        )
        hard_share = fitted.difficulty.of_items(votes, len(items))
        weight = votes.weight if weight is None else weight[kept]
        knowing = fitted.knowing[kept]
        return Likelihood(votes, knowing, guess, guessing.crowd, hard_share, weight).of_classes()

    def item_likelihood(self, items: Ints) -> Floats:
        """The same, with the gold."""
        possible = EVERY_CLASS.possible(self.seen.gold[items], self.seen.class_count)
        return normalise(self.said(items) * possible)


def fit(
    seen: Observations,
    prior: ItemTable | None = None,
    start: Fit | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit:
    """`prior` (N, C) must not have seen each item's own answers. None: class frequencies."""
    votes = seen.votes
    hypotheses = seen.hypotheses(start.frequencies if start else seen.answer_shares, prior)
    possible = hypotheses.possible(seen.gold, seen.class_count)
    if start:
        parameters = start.parameters.under(hypotheses, votes)
    else:
        parameters = _first_guess(seen, hypotheses, possible.shape[1])
    narrowed = None if prior is None else hypotheses.narrowed(prior)
    objective: list[float] = []
    posterior, count = np.zeros_like(possible), max(len(votes), 1)
    while True:
        step = _Step(seen, parameters, possible, narrowed)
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
    return Fit(skill, profiles, parameters, seen, objective, converged)


def _first_guess(seen: Observations, hypotheses: Hypotheses, width: int) -> Parameters:
    votes, count = seen.votes, seen.annotator_count
    return Parameters(
        knowing=(seen.priors @ KNOWING)[votes.annotator],
        guessing=Guessing.usual(
            frequencies.usual_guess(seen, seen.checked.astype(float)), votes, count, width
        ),
        difficulty=Difficulty(difficulty.MOST_HARD, np.zeros(count)),
        frequencies=seen.answer_shares,
        hypotheses=hypotheses,
    )


class _Step:
    """One iteration: the E step when it is made, and the M step in `parameters`."""

    def __init__(
        self, seen: Observations, before: Parameters, possible: Floats, prior: Floats | None
    ) -> None:
        self._seen, self._before, votes = seen, before, seen.votes
        likelihood = before.likelihood(votes, len(seen.gold), votes.share)
        usual = before.hypotheses.narrowed(before.frequencies)
        joint = likelihood.joint(possible * (usual if prior is None else prior + 1e-9))
        self.posterior: Floats = joint.sum(axis=0)
        self._hard = likelihood.hard_share, joint[1].sum(axis=1)
        held_out = likelihood.held_out(joint)
        if votes.by_model.any():
            self._judge_models_by_people(likelihood, held_out, possible * usual)
        self._split = held_out.split(before.knowing)
        belief = held_out.truth.sum(axis=0)
        likeliest = belief.argmax(axis=1)
        self._likeliest = before.hypotheses.classes_of(votes.item, likeliest)
        self._is_sure = belief[np.arange(len(votes)), likeliest] > common_sense.SURE
        self._is_sure &= self._likeliest != NO_GOLD

        log_evidence = np.log(held_out.probability(KNOWING, before.guessing.held_out))
        self._testable = np.maximum(self._compared_share(prior, usual), seen.comparable_mix)
        log_evidence *= (self._testable * seen.may_move_expectation)[:, None]
        on_gold, unfair = seen.is_gold[votes.item], before.difficulty.unfair
        fair = difficulty.fairness(log_evidence, votes.annotator, on_gold, seen.priors, unfair)
        self._fair = np.where(on_gold, 1, fair[votes.annotator])
        expected = seen.expected._replace(weight=np.maximum(seen.expected.weight, unfair))
        evidence = skill_grid.Evidence(log_evidence * self._fair[:, None])
        self.skills = Skills(evidence, seen, expected)

    def _judge_models_by_people(
        self, likelihood: Likelihood, held_out: HeldOut, prior: Floats
    ) -> None:
        """Another model would vouch for a model's mistakes, and so would a classifier."""
        models = self._seen.votes.by_model
        people = replace(likelihood, weight=1.0 - models)
        judged = people.held_out(people.joint(prior))
        held_out.truth[:, models] = judged.truth[:, models]
        held_out.is_right[models] = judged.is_right[models]
        held_out.is_lure[models] = judged.is_lure[models]

    def _compared_share(self, prior: Floats | None, usual: Floats) -> Floats:
        """From 0 for an answer that no gold, answer or classifier bears on, to 1. → (V,)."""
        seen, votes = self._seen, self._seen.votes
        informed = np.zeros(len(seen.gold))
        if prior is not None:
            informed = np.abs(prior - usual).sum(axis=1) / 2 / _INFORMED_PRIOR
        of_people = np.maximum(np.minimum(informed, 1), seen.compared)[votes.item]
        return np.where(votes.by_model, seen.checked, of_people)

    def parameters(self) -> Parameters:
        seen, before = self._seen, self._before
        usual = frequencies.usual_guess(seen, self._testable)
        weight = self._fair * (seen.checked | ~seen.votes.by_model)
        guesses = guessing.estimate(
            seen.votes, weight, self._split, usual, before.guessing, seen.scale, before.hypotheses
        )
        knowing = _DAMPING * before.knowing + (1 - _DAMPING) * self.skills.held_out_knowing
        guess = _DAMPING * before.guessing.held_out + (1 - _DAMPING) * guesses.held_out
        common = frequencies.estimate(seen, knowing[:, 0], usual, before.frequencies)
        return Parameters(
            knowing,
            guesses._replace(held_out=guess),
            before.difficulty.updated(seen.votes, seen.compared, *self._hard),
            frequencies.freed(seen, common, self.posterior) if seen.scale.mirror else common,
            before.hypotheses,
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
