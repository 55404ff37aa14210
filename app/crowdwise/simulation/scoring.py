"""Compares a project's exported labels with the truth."""

from dataclasses import dataclass, field
from decimal import Decimal

from crowdwise.simulation.loop import RunRecord
from crowdwise.simulation.project import SimulatedProject


@dataclass(frozen=True)
class Score:
    spent: Decimal
    answers: int
    items_asked: int
    """Items with at least one bought answer."""
    accuracy: float | None


def exported_labels(project: SimulatedProject) -> dict[str, str | None]:
    rows = project.manager.label_rows(project.id)
    return {row["id"]: project.dataset.label_in(row) for row in rows}


def label_accuracy(project: SimulatedProject) -> float | None:
    """Over every item whose class is known and was not given as gold; None if there are none.

    An item without a label counts as wrong.
    """
    truth = {id_: label for id_, label in project.dataset.truth.items() if id_ not in project.gold}
    if not truth:
        return None
    labels = exported_labels(project)
    return sum(labels.get(id_) == label for id_, label in truth.items()) / len(truth)


def score(project: SimulatedProject, record: RunRecord) -> Score:
    items_asked = len({purchase.item_id for purchase in record.purchases})
    return Score(record.spent, len(record.purchases), items_asked, label_accuracy(project))


@dataclass
class Curve:
    """Accuracy against spending. Each point costs an export, so there is at most one a `step`."""

    project: SimulatedProject
    step: Decimal
    points: list[Score] = field(default_factory=list)

    def observe(self, record: RunRecord) -> None:
        """Pass this as a run's `on_retrain`."""
        last = self.points[-1].spent if self.points else Decimal(0)
        if self.step and record.spent // self.step > last // self.step:
            self.points.append(score(self.project, record))

    def finish(self, record: RunRecord) -> None:
        final = score(self.project, record)
        self.points = [*(point for point in self.points if point.answers < final.answers), final]
