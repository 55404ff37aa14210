"""One method on one scenario, through the service, and what it achieved."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crowdwise.core.arrays import Bools, Floats
from crowdwise.errors import ConflictError
from crowdwise.evaluation.attendance import Attendance, Pattern
from crowdwise.evaluation.local_service import LocalService, throwaway_service
from crowdwise.evaluation.scenarios import Scenario
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.predictions import PredictionBatch
from crowdwise.schemas.projects import ProjectCreate, StrategyParts
from crowdwise.simulation.crowd import Crowd
from crowdwise.simulation.dataset import decided
from crowdwise.simulation.loop import RunRecord, run
from crowdwise.simulation.project import SimulatedProject, set_up
from crowdwise.simulation.scoring import exported_labels

_CALIBRATION_BINS = 10
_CURVE_POINTS = 6


@dataclass(frozen=True)
class Result:
    measures: dict[str, float]
    curve: list[tuple[float, float]] = field(default_factory=list)
    """(share of the budget spent, accuracy)."""


@dataclass(frozen=True)
class Routed:
    """A project run to its end."""

    strategy: str
    parts: dict[str, Any] = field(default_factory=dict)
    attendance: Pattern | None = None
    """How people pull their own tasks. None: the router calls on whomever it likes."""
    settings: dict[str, Any] = field(default_factory=dict)
    target_confidence: float | None = None
    curve: bool = False
    only: str = ""
    """Hires only the members whose names start so."""

    def __call__(self, scenario: Scenario, seed: int) -> Result:
        hired = [each for each in scenario.crowd.members if each.name.startswith(self.only)]
        scenario = replace(scenario, crowd=Crowd(hired))
        settings = settings_for(scenario, seed, self.strategy, self.parts)
        settings.target_confidence = self.target_confidence
        settings = settings.model_copy(update=self.settings)
        if self.strategy.startswith("majority-") and not self.curve:
            # Fixed overlap buys the same answers whatever is learned on the way.
            settings.retrain_every = 0
        points: list[tuple[float, float]] = []

        def note_point(record: RunRecord) -> None:
            share = float(record.spent / scenario.budget)
            if self.curve and share * _CURVE_POINTS >= len(points) + 1 and share < 0.95:
                points.append((share, _measure(service, project, scenario)["accuracy"]))

        with throwaway_service() as service:
            free = scenario.crowd.answers_to(scenario.gold)
            project = set_up(
                service,
                settings,
                scenario.dataset,
                scenario.crowd,
                gold=scenario.gold,
                imported=free,
            )
            for annotator_id, participant in project.participants.items():
                if participant.member.name in scenario.models:
                    service.mark_as_model(project.id, annotator_id)
            if scenario.predictions:
                batch = PredictionBatch(model="model", predictions=list(scenario.predictions))
                service.add_predictions(project.id, batch)
            if self.attendance:
                people = Attendance(service, project, scenario.models, seed)
                record = people.run(self.attendance)
                measures = {"waiting": 100 * people.waited / (people.waited + people.worked)}
            else:
                record, measures = run(project, seed=seed, on_retrain=note_point), {}
            measures |= _measure(service, project, scenario) | _spending(scenario, record)
            labels = exported_labels(project)
            sources = [row["source"] for row in service.answer_rows(project.id)]
        measures["free answers"] = sources.count("knowledge_base")
        overruled = [labels[each.item_id] != each.label for each in record.purchases]
        measures["answers overruled"] = 100 * sum(overruled) / max(len(overruled), 1)
        last = (float(record.spent / scenario.budget), measures["accuracy"])
        return Result(measures, [*points, last] if self.curve else [])


@dataclass(frozen=True)
class Unrouted:
    """A fixed number of random answers an item, or all of them, imported and then aggregated.

    This is what `majority-N` buys, without the time that buying takes.
    """

    strategy: str
    parts: dict[str, Any] = field(default_factory=dict)
    per_item: int | None = None

    def __call__(self, scenario: Scenario, seed: int) -> Result:
        settings = settings_for(scenario, seed, self.strategy, self.parts)
        settings.retrain_every = 0
        answers = draw_answers(scenario, self.per_item, seed)
        with throwaway_service() as service:
            project = set_up(service, settings, scenario.dataset, Crowd([]), imported=answers)
            service.wait_for_job(service.retrain(project.id).id)
            cost = {"answers an item": len(answers) / len(scenario.dataset.items)}
            return Result(_measure(service, project, scenario) | cost)


def draw_answers(scenario: Scenario, per_item: int | None, seed: int) -> list[ImportedAnswer]:
    dataset = scenario.dataset
    answers = scenario.crowd.answers_to(
        (item.id for item in dataset.items), dataset.question.from_words
    )
    random.Random(f"overlap {seed}").shuffle(answers)
    taken: Counter[str] = Counter()
    drawn = []
    for answer in answers:
        taken[answer.item_id] += 1
        if per_item is None or taken[answer.item_id] <= per_item:
            drawn.append(answer)
    return drawn


def settings_for(
    scenario: Scenario, seed: int, strategy: str, parts: dict[str, Any]
) -> ProjectCreate:
    return ProjectCreate(
        name=scenario.dataset.name,
        **scenario.dataset.asked,
        budget=scenario.budget,
        strategy=strategy,
        strategy_parts=StrategyParts(**parts),
        seed=seed,
        retrain_every=scenario.retrain_every,
    )


def calibration_error(confidence: Floats, right: Bools) -> float:
    """Expected calibration error, over ten bins of equal width."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def label_measures(confidence: Floats, right: Bools) -> dict[str, float]:
    return {
        "accuracy": 100 * float(right.mean()),
        "claimed": 100 * float(confidence.mean()),
        "calibration error": calibration_error(confidence, right),
    }


def _measure(
    service: LocalService, project: SimulatedProject, scenario: Scenario
) -> dict[str, float]:
    truth = scenario.dataset.truth
    if scenario.test:
        try:
            labels = [each.label for each in service.predict(project.id, scenario.test)]
        except ConflictError:
            return {"accuracy": 0.0}
        pairs = zip(labels, scenario.test, strict=True)
        return {
            "accuracy": 100 * float(np.mean([label == truth[item.id] for label, item in pairs]))
        }
    rows = [row for row in service.label_rows(project.id) if row["id"] in truth]
    found = {row["id"]: scenario.dataset.label_in(row) for row in rows}
    right = np.array([label == truth[item_id] for item_id, label in found.items()])
    confidence = np.array([decided(row)["confidence"] or 0 for row in rows])
    more = scenario.scored(scenario.dataset, found) if scenario.scored else {}
    return more | label_measures(confidence, right)


def _spending(scenario: Scenario, record: RunRecord) -> dict[str, float]:
    truth, bought = scenario.dataset.truth, record.purchases
    right = [each.label == truth[each.item_id] for each in bought if each.item_id in truth]
    return {
        "answers": len(bought),
        "answers an item": len(bought) / len(scenario.dataset.items),
        "spent": float(record.spent),
        "price": float(record.spent) / max(len(bought), 1),
        "answer accuracy": 100 * sum(right) / max(len(right), 1),
    }
