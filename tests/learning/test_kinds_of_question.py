"""Training for tags, ratings and pairs, on simulated annotators."""

from dataclasses import replace

import numpy as np
import pytest

from crowdwise.core.arrays import NO_GOLD, Votes
from crowdwise.core.plan import RoutingPlan
from crowdwise.core.predictions import ModelPredictions
from crowdwise.core.strategy import PRESETS, preset
from crowdwise.learning import stored_models, training
from crowdwise.learning.item_pool import Pool
from crowdwise.learning.training_data import TrainingData
from crowdwise.questions.pair import MIRROR, Pair
from crowdwise.questions.rating import Rating
from crowdwise.questions.tags import Tags

ITEMS, PEOPLE = 400, 6
TAGS, RATING, PAIR = Tags("q", tuple("abcdef")), Rating("q", tuple("12345")), Pair("q", ())


def asked(rng, each=3, items=ITEMS):
    """Each answer's item and author."""
    return np.arange(items).repeat(each), rng.random((items, PEOPLE)).argsort()[:, :each].ravel()


def data_of(question, item, author, labels, vectors=None, **changes):
    count = item.max() + 1
    answers = Votes.of_people(item, author, labels.reshape(len(item), -1).astype(int))
    data = TrainingData(
        strategy=replace(preset("auto"), knowledge_base="off"),
        question=question,
        pool=Pool([(None, None)] * count, 0, {} if vectors is None else {"vector": vectors}),
        gold=np.full((count, question.variables), NO_GOLD),
        annotator_ids=np.arange(PEOPLE),
        expected_accuracy=np.full(PEOPLE, np.nan),
        answers=answers,
        times=np.zeros_like(item),
        predictions=[],
        copies=answers.where(answers.copied),
        may_copy=np.zeros(count, dtype=bool),
    )
    return replace(data, **changes)


def tagged(each=3, *, telling=False):
    """The first person ticks nothing, the second ticks freely, and the rest forget some tags."""
    rng = np.random.default_rng(0)
    truth = rng.random((ITEMS, 6)) < [0.4, 0.2, 0.1, 0.1, 0.05, 0.05]
    item, author = asked(rng, each)
    noticed, imagined = np.array([[0, 0.95, 0.7, 0.7, 0.7, 0.7], [0, 0.3, 0.01, 0.01, 0.01, 0.01]])
    chance = np.where(truth[item], noticed[author, None], imagined[author, None])
    vectors = truth + rng.normal(0, 0.3, truth.shape) if telling else None
    return data_of(TAGS, item, author, rng.random(chance.shape) < chance, vectors), truth


def labels_of(data):
    return data.question.decide(training.train(data).posterior).labels


def test_tags_beat_the_majority_with_honest_confidence():
    data, truth = tagged()
    labels, confidence = TAGS.decide(training.train(data).posterior)
    majority = data.answers.label.reshape(ITEMS, 3, -1).sum(axis=1) > 1
    assert (labels != truth).sum() < 0.75 * (majority != truth).sum()
    assert confidence.mean() == pytest.approx((labels == truth).all(axis=1).mean(), abs=0.08)


def test_someone_who_ticks_nothing_is_at_chance():
    data, truth = tagged()
    right = (data.answers.label == truth[data.answers.item]).mean(axis=1)
    assert right[data.answers.annotator == 0].mean() > right[data.answers.annotator == 1].mean()
    skill = training.train(data).skill
    assert skill.accuracy.argmin() == 0
    assert skill.at_chance.tolist() == [True] + [False] * PEOPLE


def test_content_and_imported_predictions_each_improve_tags():
    data, truth = tagged()
    model = ModelPredictions("m", np.arange(ITEMS), truth * 1, np.full((ITEMS, 12), np.nan))
    errors = (labels_of(data) != truth).sum()
    assert (labels_of(tagged(telling=True)[0]) != truth).sum() < 0.6 * errors
    assert (labels_of(replace(data, predictions=[model])) != truth).sum() < 0.6 * errors


def test_correcting_tags_does_not_turn_the_others_over():
    rng = np.random.default_rng(0)
    said, gold = np.eye(6, dtype=int)[rng.integers(6, size=ITEMS)], np.full((ITEMS, 6), NO_GOLD)
    gold[:60] = np.roll(said[:60], 1, axis=1)
    data = data_of(TAGS, np.arange(ITEMS), np.zeros(ITEMS, dtype=int), said, gold=gold)
    assert (labels_of(data) == np.vstack([gold[:60], said[60:]])).all()


def rated(each=3):
    rng = np.random.default_rng(0)
    truth, (item, author) = rng.integers(5, size=ITEMS), asked(rng, each)
    noise = rng.normal(0, np.array([0.5, 0.6, 0.7, 1, 1.5, 3])[author])
    return data_of(RATING, item, author, np.rint(truth[item] + noise).clip(0, 4)), truth


def test_ratings_come_closer_than_the_median():
    data, truth = rated()
    median = np.median(data.answers.label.reshape(ITEMS, 3), axis=1)
    assert np.abs(labels_of(data)[:, 0] - truth).mean() < 0.85 * np.abs(median - truth).mean()


def test_an_unchecked_rating_stands_against_any_prior():
    prior = np.array([[0.96, 0.01, 0.01, 0.01, 0.01]] * 2)
    votes = Votes.of_people(np.array([0, 1, 1]), np.zeros(3, dtype=int), np.array([3, 2, 4]))
    posterior = RATING.blank_skill().combine(prior, np.zeros((2, 0)), votes).posterior
    assert RATING.decide(posterior).labels.tolist() == [[3], [2]]


def compared(each=3):
    """Unless they know, four people pick the side shown first, and two the second."""
    rng = np.random.default_rng(0)
    truth, (item, author) = rng.choice(3, ITEMS, p=[0.4, 0.4, 0.2]), asked(rng, each)
    swapped = rng.random(len(item)) < 0.5
    labels = np.where(rng.random(len(item)) < 0.5, truth[item], (author >= 4) ^ swapped)
    data = data_of(PAIR, item, author, labels)
    return replace(data, answers=replace(data.answers, swapped=swapped)), truth


def test_a_bias_for_one_side_is_learned_and_discounted():
    data, truth = compared()
    guesses = training.train(data).skill.guesses.margins[1][:PEOPLE]
    assert guesses.argmax(axis=1).tolist() == [0, 0, 0, 0, 1, 1]
    blind = replace(data, answers=replace(data.answers, swapped=data.answers.copied))
    errors, blind_errors = ((labels_of(each)[:, 0] != truth).sum() for each in (data, blind))
    assert errors < 0.7 * blind_errors


def test_which_candidate_an_item_lists_first_changes_nothing():
    skill = training.train(compared()[0]).skill
    votes = Votes.of_people(np.arange(2), np.zeros(2, dtype=int), np.arange(2))
    votes = replace(votes, swapped=np.array([False, True]))
    first, second = skill.combine(np.full((2, 3), 1 / 3), np.zeros((2, 0)), votes).posterior
    assert first == pytest.approx(second[list(MIRROR)])


@pytest.mark.parametrize("world", [tagged, rated, compared])
def test_a_stored_skill_gives_the_labels_of_its_retrain(world):
    data, _ = world()
    result = training.train(data)
    skill = RoutingPlan.from_bytes(RoutingPlan(result.skill).to_bytes()).skill
    again = data.tabulate(
        data.combine(skill, result.prior.__getitem__, result.profiles, data.answers)
    )
    assert np.abs(again - result.posterior).mean() < 0.02


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("auto", "agb", "majority-3") else pytest.mark.slow)
        for name in [*PRESETS, "majority-3"]
    ],
)
@pytest.mark.parametrize("question", [TAGS, Tags("q", ("a",)), RATING, PAIR], ids=lambda q: q.width)
def test_every_strategy_follows_a_unanimous_crowd(question, name):
    strategy = replace(preset(name), knowledge_base="off")
    if strategy.annotator_model == "network":
        pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    truth = rng.integers(question.class_count, size=(40, question.variables))
    item, author = asked(rng, items=40)
    gold = np.where(np.arange(40)[:, None] < 5, truth, NO_GOLD)
    data = data_of(question, item, author, truth[item], truth * 1.0, gold=gold, strategy=strategy)
    result = training.train(data)
    assert (question.decide(result.posterior).labels == truth).all()
    assert result.classify(data.pool.matrix) == pytest.approx(
        stored_models.score(result.classify.describe(), data.pool.matrix), abs=1e-3
    )
