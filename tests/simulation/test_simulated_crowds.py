from statistics import fmean
from typing import get_args

import pytest

from crowdwise.cli.simulate import CrowdName
from crowdwise.schemas.items import ItemCreate
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.presets import CROWDS
from crowdwise.simulation.regions import kmeans_cells
from crowdwise.simulation.skills import Skills, regional_crowd

TRUTH = {str(number): "abc"[number % 3] for number in range(1500)}
DATA = Dataset("letters", list("abc"), [ItemCreate(id=item_id) for item_id in TRUTH], TRUTH)


def share_right(member, item_ids=TRUTH):
    return fmean(member.answer(item_id) == TRUTH[item_id] for item_id in item_ids)


def test_answers_depend_on_the_seed_and_not_on_the_order_of_asking():
    def answers(seed, order, name="one"):
        member = Skills(DATA, seed).uniform(name, "0.05", 0.6)
        return {item_id: member.answer(item_id) for item_id in order}

    assert answers(1, TRUTH) == answers(1, reversed(TRUTH))
    assert answers(1, TRUTH) != answers(2, TRUTH)
    assert answers(1, TRUTH) != answers(1, TRUTH, name="another")


def test_a_regional_crowd_follows_its_table():
    cells = {item_id: int(item_id) % 2 for item_id in TRUTH}
    crowd = regional_crowd(DATA, [[1, 0], [0.5, 0.9]], cells, prices=[5, "0.25"], seed=0)
    by_cell = [[item_id for item_id in TRUTH if cells[item_id] == cell] for cell in (0, 1)]

    measured = [share_right(member, ids) for member in crowd.members for ids in by_cell]

    assert measured == pytest.approx([1, 0, 0.5, 0.9], abs=0.05)
    assert [member.price for member in crowd.members] == [5, 0.25]
    assert crowd.answer("simulated-1", "0") == "a"


def test_skill_by_class_follows_the_true_class():
    member = Skills(DATA, 0).by_class("one", 1, {"a": 1, "b": 0, "c": 1})
    assert {TRUTH[item_id] for item_id in TRUTH if member.answer(item_id) != TRUTH[item_id]} == {
        "b"
    }


def test_spammers_ignore_the_item():
    skills = Skills(DATA, 0)
    assert share_right(skills.random_spammer("one", 1)) == pytest.approx(1 / 3, abs=0.04)
    assert set(map(skills.constant_spammer("two", 1, "c").answer, TRUTH)) == {"c"}


@pytest.mark.parametrize("name", get_args(CrowdName))
def test_every_ready_made_crowd_answers_better_than_chance(name):
    assert fmean(map(share_right, CROWDS[name](DATA, 0).members)) > 0.5


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"features": {"x": 1, "y": None}}, {"features": {"x": 9.5, "y": 2}}),
        ({"features": {"colour": "red", "x": 1}}, {"features": {"colour": "blue", "x": "NA"}}),
        ({"text": "cheap cruise offer"}, {"text": "lunch at noon"}),
    ],
)
def test_alike_items_share_a_cell(first, second):
    items = [ItemCreate(id=str(n), **content) for n, content in enumerate([first, second] * 2)]
    cells = kmeans_cells(items, 6, seed=0)
    assert cells["0"] == cells["2"] != cells["1"] == cells["3"]


@pytest.mark.parametrize(
    ("kind", "truth", "mistakes"),
    [("rating", "a", {"b", "c"}), ("tags", "a;b", {"a", "b", "a;b;c", "a;b;d"})],
)
def test_a_simulated_mistake_is_a_near_miss(kind, truth, mistakes):
    dataset = Dataset("near", list("abcd"), DATA.items, dict.fromkeys(TRUTH, truth), kind=kind)
    always_wrong = Skills(dataset, 0).uniform("simulated", 1, 0)
    assert set(map(always_wrong.answer, TRUTH)) == mistakes
