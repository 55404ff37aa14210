"""The data and the crowd of each benchmark setting, drawn from a seed."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np

from crowdwise.formats.reading.tables import read_table
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.predictions import ImportedPrediction
from crowdwise.simulation.crowd import Crowd, Member
from crowdwise.simulation.dataset import Dataset, read_dataset
from crowdwise.simulation.recorded import read_recording
from crowdwise.simulation.regions import kmeans_cells
from crowdwise.simulation.skills import Skills, good_in_two_cells, regional_crowd

AGB_CELLS = 30
# Price, cells of expertise, and accuracy inside and outside them.
AGB_CROWD = (
    (5, 27, 0.95, 0.61),
    (4, 21, 0.925, 0.585),
    (3, 15, 0.9, 0.56),
    (2, 10, 0.875, 0.535),
    (1, 5, 0.85, 0.51),
)


@dataclass(frozen=True)
class Scenario:
    dataset: Dataset
    crowd: Crowd
    budget: Decimal
    test: Sequence[ItemCreate] = ()
    """Held-out items to score the classifier on. Without them the labels are scored."""
    gold: list[str] = field(default_factory=list)
    """Everyone has answered these, free."""
    retrain_every: int | None = None
    models: tuple[str, ...] = ()
    """The members who stand for language models."""
    predictions: Sequence[ImportedPrediction] = ()
    scored: Callable[[Dataset, Mapping[str, str | None]], dict[str, float]] | None = None
    """More measures than accuracy, from each item's label."""


@cache
def _table(path: Path) -> Dataset:
    return read_dataset(path)


@cache
def _recording(folder: Path) -> tuple[Dataset, Crowd]:
    return read_recording(folder, price=Decimal(1))


def _sample(dataset: Dataset, size: int, seed: int) -> list[ItemCreate]:
    return random.Random(f"sample {seed}").sample(dataset.items, min(size, len(dataset.items)))


def _split(
    dataset: Dataset, items: list[ItemCreate], share: float
) -> tuple[Dataset, list[ItemCreate]]:
    cut = round(share * len(items))
    return replace(dataset, items=items[:cut]), items[cut:]


def _clara_scenario(train: Dataset, test: list[ItemCreate], crowd: Crowd) -> Scenario:
    """A fifth of all possible answers, and 15 retrains."""
    answers = len(train.items) * len(crowd.members) // 5
    return Scenario(train, crowd, Decimal(answers), test, retrain_every=math.ceil(answers / 15))


def clara_simulated(data: Path, name: str, seed: int) -> Scenario:
    """Annotator a is good in k-means cells a and a + 2, and near chance in the others."""
    dataset = _table(data / "uci" / f"{name}.csv")
    items = _sample(dataset, 600, seed)
    train, test = _split(dataset, items, 0.6)
    draw = np.random.default_rng(seed)
    count = int(draw.integers(4, 7))
    accuracy = good_in_two_cells(count, len(dataset.classes), draw)
    crowd = regional_crowd(train, accuracy, kmeans_cells(items, count, seed), [1] * count, seed)
    return _clara_scenario(train, test, crowd)


def _unit_length(item: ItemCreate) -> ItemCreate:
    weights = {name: float(value or 0) for name, value in (item.features or {}).items()}
    length = math.hypot(*weights.values()) or 1
    return ItemCreate(id=item.id, features={name: w / length for name, w in weights.items()})


def clara_recorded(data: Path, name: str, seed: int) -> Scenario:
    """Real annotators who each answered every item. The reports' features are term weights."""
    dataset, crowd = _recording(data / "crowd" / name)
    items = _sample(dataset, len(dataset.items), seed)
    if name.startswith("reports-"):
        items = [_unit_length(item) for item in items]
    train, test = _split(dataset, items, 0.6)
    return _clara_scenario(train, test, Crowd([replace(m, eligible=None) for m in crowd.members]))


def clara_any(data: Path, name: str, seed: int) -> Scenario:
    return (clara_recorded if name.startswith("reports-") else clara_simulated)(data, name, seed)


def agb_without_gold(data: Path, name: str, seed: int) -> Scenario:
    """Five annotators priced 5 to 1, each an expert in some of 30 cells."""
    dataset = _table(data / "uci" / f"{name}.csv")
    items = _sample(dataset, 2000, seed)
    train, test = _split(dataset, items, 0.7)
    draw = np.random.default_rng(seed)
    accuracy = [
        np.where(draw.permutation(AGB_CELLS) < expert_cells, inside, outside)
        for _, expert_cells, inside, outside in AGB_CROWD
    ]
    prices = [price for price, *_ in AGB_CROWD]
    crowd = regional_crowd(train, accuracy, kmeans_cells(items, AGB_CELLS, seed), prices, seed)
    return Scenario(train, crowd, Decimal(1000), test, retrain_every=20)


def agb_with_gold(data: Path, name: str, seed: int) -> Scenario:
    """As the paper: 5% of the rows are gold, 65% can be bought and 30% are the test."""
    scenario = agb_without_gold(data, name, seed)
    gold = scenario.dataset.choose_gold(5 / 70, seed)
    return replace(scenario, budget=Decimal(200), gold=gold, retrain_every=5)


def _part_of(dataset: Dataset, crowd: Crowd, size: int, seed: int) -> tuple[Dataset, Crowd]:
    items = _sample(dataset, size, seed)
    kept = {item.id for item in items}
    members = [
        replace(member, eligible=[each for each in member.eligible or () if each in kept])
        for member in crowd.members
    ]
    truth = {item_id: label for item_id, label in dataset.truth.items() if item_id in kept}
    return replace(dataset, items=items, truth=truth), Crowd([m for m in members if m.eligible])


def recorded(
    data: Path, name: str, seed: int, per_item: int | None = None, most_items: int | None = None
) -> Scenario:
    """Only recorded pairs can be bought. The budget is Σ min(`per_item`, recorded)."""
    dataset, crowd = _recording(data / "crowd" / name)
    if most_items and most_items < len(dataset.items):
        dataset, crowd = _part_of(dataset, crowd, most_items, seed)
    recorded_ids = [item_id for member in crowd.members for item_id in member.eligible or ()]
    counts = np.unique(recorded_ids, return_counts=True)[1]
    budget = int(np.minimum(counts, per_item or counts.max()).sum())
    shuffled = replace(dataset, items=_sample(dataset, len(dataset.items), seed))
    return Scenario(shuffled, crowd, Decimal(budget))


def model_labelled(data: Path, name: str, seed: int) -> Scenario:
    """A model's label and confidence for every text, and 400 answers by someone always right."""
    path = data / "model-labels" / f"{name}.csv"
    dataset, table = _table(path), read_table(path)
    said = zip(dataset.items, table.names("predicted"), table.names("confidence"), strict=True)
    predictions = [
        ImportedPrediction(item_id=item.id, label=label, confidence=float(confidence))
        for item, label, confidence in said
    ]
    items = [
        ItemCreate(id=each.id, text=each.text)
        for each in _sample(dataset, len(dataset.items), seed)
    ]
    expert = Skills(dataset, seed).uniform("simulated-expert", 1, 1.0)
    return Scenario(
        replace(dataset, items=items), Crowd([expert]), Decimal(400), predictions=predictions
    )


def near_duplicates(data: Path, name: str, seed: int) -> Scenario:
    """1,000 texts, a fifth of them light edits of others, and five annotators of mixed skill."""
    dataset = _table(data / "text" / f"{name}.csv")
    draw = random.Random(f"edits {seed}")
    originals = _sample(dataset, 800, seed)
    items, truth = list(originals), dict(dataset.truth)
    for number, original in enumerate(draw.choices(originals, k=200)):
        text = original.text or ""
        edited = draw.choice([text.capitalize() + "?", f"hi, {text}", f"{text} please"])
        items.append(ItemCreate(id=f"edit-{number}", text=edited))
        truth[items[-1].id] = truth[original.id]
    draw.shuffle(items)
    texts = replace(dataset, items=items, truth={item.id: truth[item.id] for item in items})
    skills = Skills(texts, seed)
    accuracies = enumerate((0.9, 0.85, 0.8, 0.75, 0.7), 1)
    crowd = Crowd([skills.uniform(f"simulated-{k}", 1, accuracy) for k, accuracy in accuracies])
    return Scenario(texts, crowd, Decimal(3 * len(items)))


def team(data: Path, name: str, seed: int, *, with_model: bool) -> Scenario:
    """800 items and 80.00, for five people whose prices only roughly follow their skill."""
    dataset = _table(next(data.glob(f"*/{name}.csv")))
    items = replace(dataset, items=_sample(dataset, 800, seed))
    skills = Skills(items, seed)
    people = (("0.30", 0.97), ("0.10", 0.9), ("0.10", 0.75), ("0.05", 0.8), ("0.05", 0.55))
    members = [skills.uniform(f"simulated-{k}", *terms) for k, terms in enumerate(people, 1)]
    models = [skills.uniform("model", "0.002", 0.8)] if with_model else []
    return Scenario(items, Crowd(members + models), Decimal(80), models=("model",))


def ample_budget(data: Path, name: str, seed: int) -> Scenario:
    """1,000 texts and 150.00, which is enough for all of five people to answer them all."""
    dataset = _table(data / "text" / f"{name}.csv")
    texts = replace(dataset, items=_sample(dataset, 1000, seed))
    skills = Skills(texts, seed)
    people = [skills.uniform(f"simulated-{k}", "0.03", 0.7 + 0.05 * k) for k in range(1, 6)]
    return Scenario(texts, Crowd(people), Decimal(150))


def mixed_market(data: Path, name: str, seed: int) -> Scenario:
    """1,000 texts and 30.00, for a model at 0.002, five people at 0.03 and an expert at 0.30.

    The model is 95% right, but in three classes 50%, and there it always errs toward one other.
    """
    dataset = _table(data / "text" / f"{name}.csv")
    texts = replace(dataset, items=_sample(dataset, 1000, seed))
    skills, shuffled = Skills(texts, seed), random.Random(seed).sample(dataset.classes, 6)
    mistaken_for = dict(zip(shuffled[:3], shuffled[3:], strict=True))
    usual = skills.uniform("model", "0.002", 0.95)

    def answer(item_id: str) -> str:
        truth = dataset.truth[item_id]
        errs = truth in mistaken_for and random.Random(f"{seed} {item_id}").random() < 0.5
        return mistaken_for[truth] if errs else usual.answer(item_id)

    accuracies = enumerate((0.9, 0.85, 0.8, 0.75, 0.7), 1)
    members = [
        Member(usual.name, usual.price, answer),
        *(skills.uniform(f"crowd-{k}", "0.03", accuracy) for k, accuracy in accuracies),
        skills.uniform("expert", "0.30", 0.98),
    ]
    return Scenario(texts, Crowd(members), Decimal(30), models=(usual.name,))
