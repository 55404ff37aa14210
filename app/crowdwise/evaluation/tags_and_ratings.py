"""Recorded crowds that gave tags and ratings, and the usual ways to aggregate their answers."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from statistics import fmean, median_low

import numpy as np

from crowdwise.evaluation import scenarios
from crowdwise.evaluation.scenarios import Scenario
from crowdwise.evaluation.trial import Result, Routed, Unrouted, draw_answers
from crowdwise.formats.reading.tables import read_table
from crowdwise.schemas.items import ItemCreate
from crowdwise.simulation import labels
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.recorded import read_recording, read_truth

Found = Mapping[str, str | None]
PER_ITEM = 3


def tagged(data: Path, name: str, _seed: int) -> Scenario:
    """Each item is its text alone, and its truth is what other annotators chose."""
    folder = data / "questions" / name
    dataset, crowd = read_recording(folder, Decimal(1), kind="tags")
    items = {item.id: ItemCreate(id=item.id, text=item.text) for item in dataset.items}
    reference = read_truth(read_table(folder / "reference.csv"), "tags", items, "tags")
    truth = labels.checked(reference, "tags", dataset.classes)
    dataset = replace(dataset, items=list(items.values()), truth=truth)
    return Scenario(dataset, crowd, Decimal(PER_ITEM * len(items)), scored=_micro_f1)


def rated(data: Path, name: str, seed: int) -> Scenario:
    scenario = scenarios.recorded(data, name, seed, PER_ITEM)
    return replace(scenario, dataset=replace(scenario.dataset, kind="rating"), scored=_mean_error)


def _micro_f1(dataset: Dataset, found: Found) -> dict[str, float]:
    split = dataset.question.from_words
    both = [({*split(found.get(id_) or "")}, {*split(true)}) for id_, true in dataset.truth.items()]
    shared = sum(len(ours & true) for ours, true in both)
    return {"micro F1": 200 * shared / sum(len(ours) + len(true) for ours, true in both)}


def _mean_error(dataset: Dataset, found: Found) -> dict[str, float]:
    """In steps. An item with no label counts as the middle class."""
    step, middle = dataset.classes.index, dataset.classes[len(dataset.classes) // 2]
    gaps = (step(found.get(id_) or middle) - step(true) for id_, true in dataset.truth.items())
    return {"mean absolute error": fmean(map(abs, gaps))}


def _result(scenario: Scenario, found: Found) -> Result:
    assert scenario.scored
    right = fmean(found.get(id_) == true for id_, true in scenario.dataset.truth.items())
    return Result(scenario.scored(scenario.dataset, found) | {"accuracy": 100 * right})


def _drawn_codes(scenario: Scenario, per_item: int | None, seed: int) -> dict[str, dict[str, int]]:
    """The same answers as `Unrouted` gets, by item and annotator."""
    question, codes = scenario.dataset.question, defaultdict[str, dict[str, int]](dict)
    for each in draw_answers(scenario, per_item, seed):
        words = scenario.crowd.answer(each.annotator, each.item_id)
        codes[each.item_id][each.annotator] = question.code(question.from_words(words))
    return codes


@dataclass(frozen=True)
class Median:
    """Of each variable, the lower one of two. For a tag that is the majority."""

    per_item: int | None = PER_ITEM

    def __call__(self, scenario: Scenario, seed: int) -> Result:
        question, found = scenario.dataset.question, {}
        for item_id, codes in _drawn_codes(scenario, self.per_item, seed).items():
            medians = [median_low(each) for each in question.split([*codes.values()]).T]
            found[item_id] = question.words(*question.join(np.array([medians])))
        return _result(scenario, found)


def dawid_skene_by_tag(scenario: Scenario, seed: int) -> Result:
    """crowd-kit's, with its defaults."""
    import pandas
    from crowdkit.aggregation import DawidSkene

    question, drawn = scenario.dataset.question, _drawn_codes(scenario, PER_ITEM, seed)
    rows = [(id_, name, code) for id_, codes in drawn.items() for name, code in codes.items()]
    table = pandas.DataFrame(rows, columns=["task", "worker", "code"])
    by_tag = [
        DawidSkene().fit_predict(table.assign(label=ticks))[list(drawn)]
        for ticks in question.split(table["code"].tolist()).T
    ]
    codes = question.join(np.column_stack(by_tag))
    return _result(scenario, dict(zip(drawn, map(question.words, codes), strict=True)))


def routed_at_two(scenario: Scenario, seed: int) -> Result:
    return Routed("auto")(replace(scenario, budget=Decimal(2 * len(scenario.dataset.items))), seed)


def as_a_choice(scenario: Scenario, seed: int) -> Result:
    unordered = replace(scenario, dataset=replace(scenario.dataset, kind="choice"))
    return Unrouted("auto", per_item=PER_ITEM)(unordered, seed)
