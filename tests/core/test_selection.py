from typing import get_args

import numpy as np
import pytest

from crowdwise.core import annotator_selection, item_selection, schedule
from crowdwise.core.annotator_selection import Market
from crowdwise.core.strategy import AnnotatorSelection, preset


def worth(rule, accuracy, prices, *, labels=100, per_place=0.0, **options):
    market = Market(np.array(prices, dtype=float), 2, 0.9, labels, per_place)
    return annotator_selection.worth(rule, np.array([accuracy]), market, **options)[0]


@pytest.mark.parametrize("rule", get_args(AnnotatorSelection))
@pytest.mark.parametrize("prices", [[0, 0, 0], [0, 1, 10**15]])
@pytest.mark.parametrize("labels", [0, 10**6])
def test_worth_is_finite_and_positive_at_any_price(rule, prices, labels):
    values = worth(rule, [0.0, 0.5, 1.0], prices, labels=labels)
    assert np.isfinite(values).all()
    assert (values > 0).all()


@pytest.mark.parametrize("rule", get_args(AnnotatorSelection))
def test_the_best_at_each_price_include_an_items_best_buy(rule):
    rng, market = np.random.default_rng(0), Market(np.array([3.0, 1, 0, 3, 1]), 2, 0.9, 100, 0.1)
    accuracy, allowed = rng.random((50, 5)), rng.random((50, 5)) < 0.4

    def best(accuracy, allowed, market):
        return (annotator_selection.worth(rule, accuracy, market) * allowed).max(axis=1).tolist()

    fewer = annotator_selection.best_at_each_price(accuracy, allowed, market)
    assert best(*fewer) == best(accuracy, allowed, market)


def test_a_near_guesser_does_not_win_by_being_nearly_free():
    cheap, expert = worth("agb-gain", [0.6, 0.97], [1, 500], per_place=10)
    assert expert > cheap


def test_the_gain_tells_annotators_apart_after_the_printed_bound_has_stopped():
    accuracy, prices = [0.8, 0.95], [1, 1]
    printed = worth("agb", accuracy, prices, labels=10_000)
    gain = worth("agb", accuracy, prices, labels=10_000, comparable=True)
    assert printed[1] / printed[0] < 1.001
    assert gain[1] / gain[0] == pytest.approx((0.9 - 0.4) / (0.6 - 0.4), rel=0.01)


def test_an_items_last_place_is_kept_for_the_most_accurate_of_those_allowed():
    allowed = np.array([[True, True, False]] * 2)
    accuracy = np.array([[0.6, 0.9, 0.99]] * 2)
    kept = annotator_selection.keep_last_place(allowed, accuracy, np.array([False, True]))
    assert kept.tolist() == [[True, True, False], [False, True, False]]


def test_near_equals_share_the_work_and_leftovers_of_little_worth_wait():
    value = np.array([[0.9, 1.0], [0.5, 1.0], [0.1, 0.0]])
    assert annotator_selection.well_placed(value, 0, across_items=False).tolist() == [1, 0, 1]
    assert annotator_selection.well_placed(value, 0, across_items=True).tolist() == [1, 0, 0]


def test_clara_explores_three_times_in_four():
    rng = np.random.default_rng(0)
    turns = [item_selection.turns(preset("clara"), 1, rng) for _ in range(2000)]
    assert np.mean([each.explore < each.relabel for each in turns]) == pytest.approx(0.75, abs=0.03)


def test_rank_comes_before_turn():
    rank, turn = np.array([9, 2, 2, 0]), np.array([0, 1, 2, 0])
    front = item_selection.front_of_queue(rank, turn, np.array([False, True, True, True]))
    assert front.tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("strategy", "items", "gold", "annotators", "budget", "size"),
    [
        ("clara", 360, 0, 5, 360, 11),
        ("clara", 40, 0, 5, 360, 4),
        ("clara", 10**6, 0, 5, 10**6, 50),
        ("clara", 10_000, 0, 200, 4000, 5),
        ("auto", 10_000, 0, 200, 10_000, 2),
        ("auto", 150, 0, 3, 200, 10),
        ("agb", 1000, 20, 5, 1000, 20),
        ("majority-3", 1000, 20, 5, 1000, 0),
    ],
)
def test_boot_is_three_percent_of_the_items_unless_that_costs_too_much(
    strategy, items, gold, annotators, budget, size
):
    prices = np.ones(annotators, dtype=int)
    assert schedule.boot_size(preset(strategy), items, 4, gold, prices, budget) == size
