"""A retrain for `auto`: the annotator model and the items' priors, each refining the other."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints, normalise
from crowdwise.core.auto import anchor, common_sense, inference
from crowdwise.core.auto.observations import Observations
from crowdwise.core.item_tables import Rows, either
from crowdwise.learning import blend, copying, item_priors
from crowdwise.learning.training_data import TrainingData, TrainingResult


class _Schedule(NamedTuple):
    first_iterations: int
    rounds: int
    """Each learns the priors, and then iterates with them."""
    iterations_in_round: int


_THOROUGH = _Schedule(inference.MAX_ITERATIONS, rounds=2, iterations_in_round=6)
# Each annotator's skill shows at once in this many answers, and an iteration takes seconds.
_BRIEF = _Schedule(4, rounds=1, iterations_in_round=2)
MANY_ANSWERS = 50_000


def gold_is_corrections(data: TrainingData) -> bool:
    answers = data.leading(data.answers)
    return common_sense.gold_is_corrections(answers, data.leading_gold, data.class_count)


def train(data: TrainingData) -> TrainingResult:
    answers, gold = data.leading(data.answers), data.leading_gold
    pool, final = data.pool, data.strategy.classifier
    schedule = _BRIEF if len(answers) >= MANY_ANSWERS else _THOROUGH
    no_regions = np.zeros((len(pool), 0), dtype=int)
    seen = Observations(
        answers,
        data.annotator_ids,
        gold,
        data.class_count,
        no_regions,
        data.times,
        data.expected_accuracy,
        data.question.scale,
    )
    fit = inference.fit(seen, max_iterations=schedule.first_iterations)
    if data.strategy.annotator_model == "bayesian":
        seen = replace(seen, cells=pool.cells)
    labelled = data.has_votes(answers) | data.is_gold
    rounds = [(blend.quicker(final), labelled)] * (schedule.rounds - 1) + [
        (final, np.ones_like(labelled))
    ]
    for kind, wanted in rounds:
        priors = item_priors.learn(data, _teaching(data, fit), kind, wanted)
        if classify := priors.classify:
            fit = inference.fit(seen, priors.independent, fit, schedule.iterations_in_round)
    prior = item_priors.with_predictions(data, _teaching(data, fit), priors)

    anchor_weight = anchor.weight(answers, data.is_gold) if classify else 0.0
    skill = replace(
        fit.skill,
        crowding=anchor.crowding(answers, len(fit.skill.accuracy), anchor_weight),
        copy_trust=np.array(copying.measure_trust(data, fit, prior)),
    )
    new_copies = copying.find(data, skill, fit.profiles)
    copies = data.leading(data.copies) + new_copies.as_votes(answers)
    is_known = labelled | data.has_votes(copies)

    def concluded(at: Ints) -> Floats:
        likelihood, theirs = fit.item_likelihood(at), copies.about(at, len(pool))[0]
        if len(theirs):
            likelihood *= skill.likelihood(fit.profiles[at], theirs)
        return skill.conclude(prior[at], likelihood, answers.about(at, len(pool))[0])

    posterior = data.tabulate(either(is_known, concluded, lambda at: normalise(prior[at] + 1e-12)))
    return TrainingResult(skill, fit.profiles, prior, posterior, new_copies, classify)


def _teaching(data: TrainingData, fit: inference.Fit) -> item_priors.Teaching:
    answers = data.leading(data.answers)
    pull = anchor.weight(answers, data.is_gold)

    def said(counted: Bools) -> Rows:
        weight = answers.weight * counted
        informed = answers.where(counted & ~fit.skill.at_chance[answers.annotator])

        def rows(at: Ints) -> Floats:
            modelled, theirs = fit.said(at, weight), informed.about(at, len(data.gold))[0]
            anchored = anchor.toward_face_value(modelled, theirs, data.expected_accuracy, pull)
            return data.with_gold(anchored, at)

        return rows

    return item_priors.Teaching(said, fit.frequencies)
