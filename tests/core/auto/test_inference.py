"""The Bayesian annotator model, on crowds whose skill is known."""

import io
from dataclasses import fields, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crowdwise.core import plan
from crowdwise.core.arrays import NO_GOLD, Votes
from crowdwise.core.auto import inference
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.guess_tables import GuessTables
from crowdwise.core.auto.observations import Observations
from crowdwise.core.plan import RoutingPlan
from tests.support.worlds import votes

ITEMS, CLASSES = 600, 3
TRUTH, REGION = np.arange(ITEMS) % CLASSES, np.arange(ITEMS) // (ITEMS // 2)
NO_PROFILE = np.zeros((1, 0))


def crowd(*accuracies, gold=None):
    """Everyone answers everything. An accuracy is a number, or one for each item."""
    rng, shape = np.random.default_rng(0), (len(accuracies), ITEMS)
    right = rng.random(shape) < [np.broadcast_to(each, ITEMS) for each in accuracies]
    labels = np.where(right, TRUTH, (TRUTH + rng.integers(1, CLASSES, shape)) % CLASSES)
    annotator, item = np.indices(shape).reshape(2, -1)
    cast = Votes.of_people(item, annotator, labels.ravel())
    cells = np.column_stack([rng.integers(4, size=ITEMS), REGION])
    known = np.full(ITEMS, NO_GOLD) if gold is None else gold
    return Observations(cast, np.arange(shape[0]), known, CLASSES, cells)


def test_posterior_is_prior_times_likelihood():
    skill = replace(BayesianSkill.blank(3), knowing=np.array([[0.7, 0.7]]))
    verdict = skill.combine(np.array([[0.5, 0.3, 0.2]]), NO_PROFILE, votes((0, 0, 1)))
    assert_allclose(verdict.posterior, np.array([[0.05, 0.24, 0.02]]) / 0.31)


def test_shared_mistakes_lower_the_confidence_in_agreement():
    allowing = BayesianSkill.blank(3)
    independent = replace(allowing, hard_share=np.array(1e-9))
    unanimous = votes(*[(0, 0, 1)] * 4)

    hedged, sure = (each.likelihood(NO_PROFILE, unanimous)[0] for each in (allowing, independent))

    assert hedged.argmax() == 1
    assert 1 - hedged[1] > 3 * (1 - sure[1])


def test_always_giving_one_answer_has_no_edge():
    tables = np.array([[[1, 0], [1, 0]], [[0.9, 0.1], [0.3, 0.7]]])
    skill = replace(
        BayesianSkill.blank(2), knowing=np.zeros((2, 2)), guesses=GuessTables.whole(tables)
    )
    assert_allclose(skill.class_edges.T, [[0, 0], [0.6, 0.6]])


def test_it_converges_to_a_better_objective_and_stays_there():
    seen = crowd(0.95, 0.8, 0.65, 0.5, 1 / 3)

    fit = inference.fit(seen)
    again = inference.fit(seen, start=fit)

    assert fit.converged
    assert not inference.fit(seen, max_iterations=2).converged
    assert fit.objective[-1] > fit.objective[0]
    assert_allclose(again.objective, fit.objective[-1], atol=2e-3)
    assert_allclose(again.said(np.arange(ITEMS)), fit.said(np.arange(ITEMS)), atol=0.03)


def test_it_recovers_accuracies_without_gold_and_invents_no_regions():
    evidence = crowd(0.95, 0.8, 0.65, 0.5, 1 / 3)
    record = (evidence.votes.label.reshape(5, ITEMS) == TRUTH).mean(axis=1)

    fit = inference.fit(evidence)

    local = fit.skill.local_accuracy(fit.profiles, np.arange(5))
    assert_allclose(local.mean(axis=0), record, atol=0.04)
    assert local.std(axis=0).max() < 0.025
    assert fit.skill.at_chance.tolist() == [False] * 4 + [True, False]


def test_it_finds_regional_skill_and_spares_the_specialist():
    fit = inference.fit(crowd(np.where(REGION, 0.95, 1 / 3), 0.8, 0.8, 0.8))

    local = fit.skill.local_accuracy(fit.profiles, np.array([0]))[:, 0]
    assert_allclose(local[[0, -1]], [1 / 3, 0.95], atol=0.08)
    assert not fit.skill.at_chance.any()


def test_it_finds_who_is_weak_on_one_class():
    skill = inference.fit(crowd(np.where(TRUTH == 0, 0.4, 0.95), 0.8, 0.8, 0.8)).skill

    known = skill.knowing @ [[1 - skill.hard_share], [skill.hard_share]]
    right = known + (1 - known) * skill.guesses.margins[0]
    assert_allclose(right[0], [0.4, 0.95, 0.95], atol=0.08)
    assert_allclose(right[1:4], 0.8, atol=0.1)


def test_answers_that_nothing_checks_prove_no_skill():
    alone = inference.fit(crowd(1.0)).skill
    assert alone.accuracy[0] == pytest.approx(alone.accuracy[-1], abs=0.03)


def test_gold_anchors_skill_without_overlap():
    gold = np.where(np.arange(ITEMS) < 100, TRUTH, NO_GOLD)
    assert inference.fit(crowd(0.95, gold=gold)).skill.accuracy[0] > 0.88


def test_a_plan_with_whole_tables_of_guesses_is_still_read():
    skill = inference.fit(crowd(0.9, 0.6, 0.8)).skill
    people, classes = np.indices((len(skill.accuracy), len(skill.lures))).reshape(2, -1)
    by_answer = skill.guesses.of(people, classes)
    arrays = {each.name: getattr(skill, each.name) for each in fields(skill)}
    arrays["guesses"] = by_answer.reshape(len(skill.accuracy), *skill.lures.shape).mT
    stored, rest = io.BytesIO(), {"shortlists": np.zeros((0, 0), int), "sure_enough": 0.9}
    np.savez(stored, layout=2, kind="bayesian", **arrays, **rest)

    loaded = RoutingPlan.from_bytes(stored.getvalue()).skill

    assert_allclose(loaded.guesses.of(people, classes), by_answer)
    assert_allclose(loaded.class_edges, skill.class_edges)


def test_a_stored_plan_routes_as_before_and_one_in_another_layout_is_dropped(monkeypatch):
    fit = inference.fit(crowd(np.where(REGION, 0.95, 0.4), 0.8, 0.8))
    stored = RoutingPlan(fit.skill).to_bytes()
    columns = fit.skill.columns(np.array([2, 0, 77]))

    loaded = RoutingPlan.from_bytes(stored).skill

    assert columns.tolist() == [2, 0, 3]
    assert_allclose(
        loaded.local_accuracy(fit.profiles, columns),
        fit.skill.local_accuracy(fit.profiles, columns),
    )
    monkeypatch.setattr(plan, "LAYOUT", plan.LAYOUT + 1)
    assert RoutingPlan.from_bytes(stored) is None
