"""Each baseline's annotator model, fitted to a crowd that has the shape it looks for."""

from dataclasses import replace

import numpy as np
import pytest

from crowdwise.core import item_selection
from crowdwise.core.arrays import NO_GOLD, Votes
from crowdwise.core.plan import RoutingPlan
from crowdwise.core.strategy import preset
from crowdwise.learning import weighted_training
from crowdwise.learning.item_pool import Pool
from crowdwise.learning.training_data import TrainingData
from crowdwise.questions.form import Form

ITEMS = 120
TRUTH = np.arange(ITEMS) % 2
PLACE = np.linspace(-1, 1, ITEMS)
NO_VOTES = Votes.of_people(*np.zeros((3, 0), dtype=int))


def trained(name, errs):
    """Four people answer everything, and the first is wrong where `errs`. The plan is stored."""
    item, annotator = np.divmod(np.arange(4 * ITEMS), 4)
    label = TRUTH[item] ^ (errs[item] & (annotator == 0))
    data = TrainingData(
        strategy=preset(name),
        question=Form.of_classes("ab").question(),
        pool=Pool([(None, {"place": place}) for place in PLACE.tolist()], seed=0),
        gold=np.full((ITEMS, 1), NO_GOLD),
        annotator_ids=np.arange(4),
        expected_accuracy=np.full(4, np.nan),
        answers=Votes.of_people(item, annotator, label[:, None]),
        times=np.arange(len(item)),
        predictions=[],
        copies=replace(NO_VOTES, label=NO_VOTES.label[:, None]),
        may_copy=np.zeros(ITEMS, dtype=bool),
    )
    result = weighted_training.train(data)
    return RoutingPlan.from_bytes(RoutingPlan(result.skill).to_bytes()).skill, result.profiles


def test_proactive_learns_in_which_class_someone_errs():
    skill, profiles = trained("proactive", errs=TRUTH == 1)

    promise = skill.promise(profiles[:2], np.eye(2), np.array([0, 1, 4]), np.random.default_rng(0))

    assert promise == pytest.approx(np.array([[1, 1, 0.75], [0, 1, 0.75]]), abs=0.02)


@pytest.mark.parametrize("name", ["alio", "ceal-no-gold"])
def test_it_learns_where_someone_errs_without_gold(name):
    skill, profiles = trained(name, errs=PLACE > 0)

    accuracy = skill.local_accuracy(profiles[[0, -1]], np.array([0, 1, 4]))

    assert accuracy == pytest.approx(np.array([[1, 1, 0.75], [0, 1, 0.75]]), abs=0.02)


def test_daal_asks_about_a_doubtful_item_only_where_people_agree():
    skill, profiles = trained("daal", errs=PLACE > 0)
    even, unseen = np.full((2, 2), 0.5), np.zeros(2)

    verdict = skill.combine(even, profiles[[0, -1]], NO_VOTES)
    need = item_selection.need(preset("daal"), even, verdict, unseen > 0, unseen, None)

    assert need == pytest.approx([1, 0], abs=0.02)
