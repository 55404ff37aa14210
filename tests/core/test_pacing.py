import numpy as np
import pytest

from crowdwise.core import pacing

DOUBT, PLACES = np.array([0.5, 0.1]), np.array([10, 10])


def bar(money, *, supply=1.0, places=PLACES):
    """Two items, and annotators of merit 2 and 1 at a price of 1."""
    merits = np.array([[2.0, 1.0], [2.0, 1.0]])
    return pacing.bar(DOUBT, merits, np.ones((2, 2)) * supply, places, np.ones(2), money)


@pytest.mark.parametrize(("money", "worth"), [(1, 1), (2, 0.3), (3, 0.2), (4, 0.06), (5, 0)])
def test_the_bar_is_the_worth_of_the_last_pair_that_the_money_buys(money, worth):
    assert bar(money) == pytest.approx(worth)


def test_a_pair_that_cannot_be_had_sets_no_bar():
    assert bar(1, supply=np.array([0, 1])) == pytest.approx(0.5)
    assert bar(1, supply=0) == 0
    assert bar(2, places=np.array([1, 1])) == pytest.approx(0.2)


def test_merit_is_gain_for_money_and_nothing_below_chance():
    merits = pacing.merit(np.array([[1, 1, 0.75, 0.3]]), np.array([1.0, 4, 1, 1]), 2)
    assert merits[0] == pytest.approx([1, 0.25, 0.25, 0])


def test_recent_answers_move_a_loose_estimate_more_than_a_firm_one():
    wrong, right = np.full(8, 0.05), np.full(8, 0.95)
    loose, firm = (pacing.revised_accuracy(0.7, spread, wrong, 2) for spread in (0.2, 0.02))
    assert loose < 0.5 < 0.65 < firm < 0.7 < pacing.revised_accuracy(0.7, 0.2, right, 2)


def test_answers_that_nothing_checks_move_nothing():
    assert pacing.revised_accuracy(0.7, 0.2, np.full(20, 0.25), 4) == pytest.approx(0.7)


def test_a_goal_asks_more_certainty_where_a_class_is_rare():
    even, rare = np.array([0.5, 0.5]), np.array([0.99, 0.01])
    assert pacing.sure_enough(even, 50) == pytest.approx(0.98)
    assert pacing.sure_enough(rare, 50) == pytest.approx(0.9996)
    assert pacing.sure_enough(even, 49) > 1


def test_the_more_someone_could_still_do_the_longer_their_trial():
    assert pacing.benefit_of_doubt(5, 20) == 0
    assert 0 < pacing.benefit_of_doubt(300, 1000) < pacing.benefit_of_doubt(5, 1000) < 1.5
