"""Seeded simulations in which the truth is known."""

import numpy as np
import pytest

from crowdwise.core.ranking import bradley_terry, sampling, win_rates
from crowdwise.core.ranking.evidence import Evidence, Outcomes
from crowdwise.core.ranking.sampling import Pairing
from crowdwise.evaluation import coverage


def outcomes(*shares):
    return Outcomes.of(np.array(shares, dtype=float), np.ones(len(shares)))


def pairing(*pairs):
    first, second = np.array(pairs).T
    return Pairing(first, second, int(np.max(pairs)) + 1)


def test_scores_are_the_log_odds_with_a_tie_as_half_a_win():
    evidence = Evidence.alone(outcomes(*[1, 1, 0.5, 0.5] * 500))
    pairs = pairing(*[(0, 1)] * 2000)
    score = bradley_terry.scores(pairs, evidence).score
    assert score == pytest.approx([np.log(3) / 2, -np.log(3) / 2], abs=0.001)
    assert win_rates.overall(pairs, evidence).rate == pytest.approx([0.75, 0.25])


def test_a_system_that_never_loses_has_a_finite_score_and_room_for_doubt():
    pairs, evidence = pairing(*[(0, 1)] * 5), Evidence.alone(outcomes(*[1] * 5))
    scores, rates = bradley_terry.scores(pairs, evidence), win_rates.overall(pairs, evidence)
    assert scores.low[0] < scores.score[0] < scores.high[0] < 5
    assert (rates.rate[0], rates.high[0]) == (1, 1)
    assert 0.45 < rates.low[0] < 0.6


def test_systems_that_never_met_are_in_groups_of_their_own():
    pairs = pairing((0, 3), (3, 4), (1, 2), (2, 4), (5, 5))
    evidence = Evidence.alone(outcomes(1, 1, 0, np.nan, 1))
    scores = bradley_terry.scores(pairs, evidence)
    assert scores.group.tolist() == [0, 1, 1, 0, 0, 5]
    assert np.bincount(scores.group, scores.score) == pytest.approx(0, abs=1e-9)
    assert win_rates.overall(pairs, evidence).items.tolist() == [1, 1, 1, 2, 1, 0]


def test_gold_is_due_once_the_random_order_has_reached_it():
    keys, routed = np.array([0.1, 0.2, 0.3, 0.4, 0.5]), np.array([1, 0, 1, 1, 0]) > 0
    due = sampling.were_due(np.ones(5), keys, routed, np.array([1, 0, 1, 0, 0]) > 0)
    assert due.tolist() == [True, True, True, False, False]
    assert sampling.were_due(np.ones(5), keys, routed, routed).all()


@pytest.mark.parametrize(
    "name", ["2 systems, 10 items", "2 systems, 40 items, 5 answers each", "8 systems, 60 items"]
)
def test_the_intervals_hold_the_truth(name):
    found = coverage.measure(coverage.WORLDS[name], seed=0, runs=100)
    assert min(found["win rates held"], found["head to head held"], found["scores held"]) >= 93


def test_a_biased_judge_narrows_the_interval_and_a_useless_one_does_no_harm():
    alone, biased, useless = (
        coverage.measure(coverage.World((0, 0.4), 500, 100, noise, 1), seed=0, runs=100)
        for noise in (None, 0.3, 100)
    )
    assert biased["width"] < 0.95 * alone["width"]
    assert useless["width"] == pytest.approx(alone["width"], rel=0.01)
    assert min(biased["win rates held"], useless["win rates held"]) >= 93


def test_weights_undo_the_emphasis_on_rare_systems():
    """The common system always beats its common rival, and always loses to twenty rare ones."""
    pairs = pairing(*[(0, 1)] * 2000, *[(0, 2 + each % 20) for each in range(2000)])
    emphasis = sampling.emphasis(pairs)
    need = sampling.need(np.zeros(4000), np.random.default_rng(0).random(4000), emphasis)
    share = np.where(need > np.quantile(need, 0.75), pairs.second == 1, np.nan)
    assert np.nanmean(share) < 0.3
    rates = win_rates.overall(pairs, Evidence.alone(Outcomes.of(share, emphasis)))
    assert rates.rate[0] == pytest.approx(0.5)
