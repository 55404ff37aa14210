"""Small made-up data sets, and whole projects run on them."""

import numpy as np

from crowdwise.core.arrays import Votes
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.simulation.crowd import Crowd
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.loop import run
from crowdwise.simulation.project import set_up


def votes(*triples: tuple[int, int, int]) -> Votes:
    """From (item, annotator, label)s."""
    return Votes.of_people(*np.array(triples).T)


def blobs(counts: dict[str, int], *, gap=4.0, features=True, seed=0) -> Dataset:
    """A cloud of points for each class, `gap` deviations from the origin along its own axis."""
    rng, items, truth = np.random.default_rng(seed), [], {}
    for axis, (label, count) in enumerate(counts.items()):
        for point in rng.normal(size=(count, 6)) + gap * np.eye(6)[axis]:
            named = {f"x{k}": value for k, value in enumerate(point.tolist())}
            items.append(ItemCreate(id=f"item-{len(items)}", features=named if features else None))
            truth[items[-1].id] = label
    return Dataset("blobs", list(counts), items, truth)


def start(service, dataset, members, budget, *, gold=(), imported=(), **settings):
    body = ProjectCreate(name="test", classes=dataset.classes, budget=budget, **settings)
    return set_up(service, body, dataset, Crowd(members), gold=gold, imported=imported)


def finish(service, dataset, members, budget, *, arrivals="manager", **settings):
    """The project and what it bought."""
    project = start(service, dataset, members, budget, **settings)
    return project, run(project, arrivals=arrivals)


def labels(project) -> dict[str, dict]:
    return {row["id"]: row for row in project.manager.label_rows(project.id)}
