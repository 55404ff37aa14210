"""The ready-made simulated crowds of `crowdwise simulate --crowd`."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from crowdwise.simulation.crowd import Crowd
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.regions import kmeans_cells
from crowdwise.simulation.skills import Skills, good_in_two_cells, regional_crowd


def mixed(dataset: Dataset, seed: int) -> Crowd:
    """Better annotators cost more, two know half of the data each, and one answers at random."""
    skills = Skills(dataset, seed)
    cells = kmeans_cells(dataset.items, 6, seed)
    return Crowd(
        [
            skills.uniform("simulated-expert", "0.10", 0.95),
            skills.uniform("simulated-regular-1", "0.04", 0.80),
            skills.uniform("simulated-regular-2", "0.04", 0.80),
            skills.by_region("simulated-specialist-1", "0.04", [0.95, 0.60] * 3, cells),
            skills.by_region("simulated-specialist-2", "0.04", [0.60, 0.95] * 3, cells),
            skills.uniform("simulated-novice", "0.02", 0.65),
            skills.random_spammer("simulated-spammer", "0.02"),
        ]
    )


def regional(dataset: Dataset, seed: int) -> Crowd:
    """CLA-RA's crowd: at one price, each is good in two cells and near chance in the rest."""
    count = 5
    accuracy = good_in_two_cells(count, len(dataset.classes), np.random.default_rng(seed))
    cells = kmeans_cells(dataset.items, count, seed)
    return regional_crowd(dataset, accuracy, cells, ["0.05"] * count, seed)


def by_class(dataset: Dataset, seed: int) -> Crowd:
    """At one price, each is good at every second class."""
    skills = Skills(dataset, seed)

    def accuracy(number: int) -> dict[str, float]:
        numbered = enumerate(dict.fromkeys([*dataset.classes, *dataset.truth.values()]), number)
        return {label: 0.95 if position % 2 else 0.60 for position, label in numbered}

    return Crowd([skills.by_class(f"simulated-{n}", "0.05", accuracy(n)) for n in range(1, 7)])


def spammers(dataset: Dataset, seed: int) -> Crowd:
    """Half of the crowd is cheap and does not look at the item."""
    skills = Skills(dataset, seed)
    [(commonest, _)] = Counter(dataset.truth.values()).most_common(1)
    return Crowd(
        [
            *(skills.uniform(f"simulated-regular-{n}", "0.05", 0.85) for n in (1, 2, 3)),
            *(skills.random_spammer(f"simulated-spammer-{n}", "0.02") for n in (1, 2)),
            skills.constant_spammer("simulated-constant-spammer", "0.02", commonest),
        ]
    )


CROWDS: dict[str, Callable[[Dataset, int], Crowd]] = {
    "mixed": mixed,
    "regional": regional,
    "by-class": by_class,
    "spammers": spammers,
}
