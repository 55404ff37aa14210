"""A retrain for `auto` on tags: how people tick, and a classifier of all the tags at once."""

from dataclasses import replace

import numpy as np

from crowdwise.core.auto import anchor
from crowdwise.core.auto.tag_inference import TagFit, Ticks
from crowdwise.learning import item_priors
from crowdwise.learning.training_data import NewCopies, TrainingData, TrainingResult

_FIRST_ITERATIONS, _ITERATIONS_WITH_PRIORS = 16, 8


def gold_is_corrections(data: TrainingData) -> bool:
    """Whether people tick the gold's tags less often than the others."""
    tested = data.answers.where(~data.answers.by_model & data.is_gold[data.answers.item])
    gold = data.gold[tested.item]
    return bool((tested.label * gold).sum() * gold.size < tested.label.sum() * gold.sum())


def train(data: TrainingData) -> TrainingResult:
    answers, question, count = data.answers, data.question, len(data.gold)
    fit = TagFit(Ticks(answers, data.annotator_ids, data.gold, data.expected_accuracy))
    fit.iterate(_FIRST_ITERATIONS)
    usual = question.beliefs(fit.frequencies[None])[0]
    teaching = item_priors.Teaching(lambda counted: fit.said(counted).__getitem__, usual)
    priors = item_priors.learn(data, teaching, data.strategy.classifier, np.ones(count, dtype=bool))
    if priors.classify:
        fit.iterate(_ITERATIONS_WITH_PRIORS, question.chances(priors.independent[np.arange(count)]))
    prior = item_priors.with_predictions(data, teaching, priors)

    skill = fit.skill()
    anchor_weight = anchor.weight(answers, data.is_gold) if priors.classify else 0.0
    skill = replace(skill, crowding=anchor.crowding(answers, len(skill.accuracy), anchor_weight))
    profiles = np.zeros((count, 0))
    posterior = data.tabulate(data.combine(skill, prior.__getitem__, profiles, answers))
    return TrainingResult(skill, profiles, prior, posterior, NewCopies.none(), priors.classify)
