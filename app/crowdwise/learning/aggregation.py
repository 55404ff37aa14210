"""Labels and annotator quality from answers alone, with the annotator model of `auto`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crowdwise.core import item_tables
from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes
from crowdwise.core.auto import inference
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.observations import Observations
from crowdwise.core.auto.tag_inference import TagFit, Ticks
from crowdwise.questions.base import Question
from crowdwise.schemas.items import LabelSource
from crowdwise.schemas.questions import Value

# Far above rounding error, which would otherwise settle a tie.
_TIE = 1e-6
_TAG_ITERATIONS = 16


@dataclass(frozen=True)
class ItemLabel:
    label: Value | None
    confidence: float | None
    source: LabelSource
    answer_count: int
    tied: bool
    probabilities: Mapping[str, float]


@dataclass(frozen=True)
class AnnotatorQuality:
    annotator: str
    answer_count: int
    accuracy: float
    accuracy_spread: float
    """The standard deviation of `accuracy`."""
    checked_count: int
    """Answers to items that have gold or another answer. Only these say anything of accuracy."""
    gold_count: int
    gold_correct: int
    at_chance: bool


@dataclass(frozen=True)
class Aggregation:
    classes: list[str]
    labels: dict[str, ItemLabel]
    """By item id."""
    annotators: list[AnnotatorQuality]
    """The most accurate first."""


def aggregate(
    gold: Mapping[str, Value | None], answers: Sequence[tuple[str, str, Value]], question: Question
) -> Aggregation:
    """`gold` has every item's id, and an answer is an id, an annotator and a value.

    Everything is sorted first, so that no order matters.
    """
    ids, people = sorted(gold), sorted({annotator for _, annotator, _ in answers})
    item, person = _positions(ids), _positions(people)
    triples = sorted((item[i], person[who], question.code(x)) for i, who, x in answers)
    items, annotators, codes = zip(*triples, strict=True)
    votes = Votes.of_people(np.array(items), np.array(annotators), question.split(codes))
    truth = np.full((len(ids), question.variables), NO_GOLD)
    known = {item[i]: question.code(x) for i, x in gold.items() if x is not None}
    truth[list(known)] = question.split(list(known.values()))
    skill, posterior = (_of_classes if question.exclusive else _of_ticks)(
        question, votes, truth, len(people)
    )
    posterior[list(known)] = question.certain(list(known.values()))
    counts = np.bincount(votes.item, minlength=len(ids))
    labels = {
        each: _label(question, posterior[row], int(counts[row]), row in known)
        for row, each in enumerate(ids)
    }
    qualities = _qualities(people, votes, truth, skill, counts)
    return Aggregation(list(question.classes), labels, qualities)


def _positions(names: Sequence[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def _of_classes(
    question: Question, votes: Votes, gold: Ints, people: int
) -> tuple[BayesianSkill, Floats]:
    flat, no_regions = votes.on_variables(votes.label), np.zeros((len(gold), 0), dtype=int)
    seen = Observations(flat, np.arange(people), gold[:, 0], question.class_count, no_regions)
    fit = inference.fit(replace(seen, scale=question.scale))

    def concluded(at: Ints) -> Floats:
        theirs = flat.about(at, len(gold))[0]
        return fit.skill.conclude(fit.frequencies, fit.item_likelihood(at), theirs)

    return fit.skill, item_tables.stacked(concluded, np.arange(len(gold)), question.class_count)


def _of_ticks(
    question: Question, votes: Votes, gold: Ints, people: int
) -> tuple[BayesianSkill, Floats]:
    fit = TagFit(Ticks(votes, np.arange(people), gold, np.full(people, np.nan)))
    fit.iterate(_TAG_ITERATIONS)
    skill = fit.skill()
    prior = question.beliefs(np.tile(fit.frequencies, (len(gold), 1))).reshape(-1, 2)
    verdict = skill.combine(prior, np.zeros((len(prior), 0)), votes.on_variables(votes.label))
    return skill, verdict.posterior.reshape(len(gold), -1)


def _label(question: Question, posterior: Floats, count: int, is_gold: bool) -> ItemLabel:
    if not (count or is_gold):
        return ItemLabel(None, None, "none", 0, False, {})
    chances = question.by_variable(posterior[None])[0]
    top = chances.max(axis=1, keepdims=True)
    best = question.decide(np.where(chances >= top - _TIE, top, chances).reshape(1, -1)).labels
    chosen = np.take_along_axis(chances, best.T, axis=1)
    by_class = question.chances(posterior[None])[0].round(6).tolist()
    return ItemLabel(
        question.value(question.join(best)[0]),
        float(chosen.prod().round(6)),
        "gold" if is_gold else "crowd",
        count,
        bool((abs(chances - chosen) <= _TIE).sum() > question.variables),
        dict(zip(question.classes, by_class, strict=True)),
    )


def _qualities(
    people: list[str], votes: Votes, gold: Ints, skill: BayesianSkill, counts: Ints
) -> list[AnnotatorQuality]:
    truth = gold[votes.item]

    def tally(keep: Bools) -> list[int]:
        return list(map(int, np.bincount(votes.annotator[keep], minlength=len(people))))

    on_gold = truth[:, 0] != NO_GOLD
    given, checked = tally(~votes.copied), tally(on_gold | (counts[votes.item] > 1))
    tested, correct = tally(on_gold), tally((votes.label == truth).all(axis=1))
    qualities = [
        AnnotatorQuality(
            annotator=name,
            answer_count=given[at],
            accuracy=round(float(skill.accuracy[at]), 4),
            accuracy_spread=round(float(skill.spread[at]), 4),
            checked_count=checked[at],
            gold_count=tested[at],
            gold_correct=correct[at],
            at_chance=bool(skill.at_chance[at]),
        )
        for at, name in enumerate(people)
    ]
    return sorted(qualities, key=lambda quality: -quality.accuracy)
