"""What the service says of its accuracy, beside the truth, with and without random checks.

The auditor is simulated, and always right.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, delete, select

from crowdwise.core.arrays import Bools, Floats
from crowdwise.db import rows
from crowdwise.db.tables import AuditItem, Item, ItemState, now
from crowdwise.evaluation.local_service import LocalService, throwaway_service
from crowdwise.evaluation.scenarios import Scenario
from crowdwise.evaluation.trial import (
    Result,
    calibration_error,
    draw_answers,
    label_measures,
    settings_for,
)
from crowdwise.schemas.audits import AuditCreate
from crowdwise.schemas.forecasts import ForecastQuery
from crowdwise.schemas.reports import Estimate
from crowdwise.services.common import confidences, lookup
from crowdwise.services.quality import accuracy, audits
from crowdwise.services.reports import forecasts
from crowdwise.simulation.crowd import Crowd
from crowdwise.simulation.loop import RunRecord, run
from crowdwise.simulation.project import set_up

_VERDICTS = 300
_FEW_VERDICTS = 100
_FORECAST_AT = (0.25, 0.5, 0.75)
_AUDITS_A_FORECAST = 3
_AUDITS_OF_A_FIT = 20
_TARGET, _NEAR_ENOUGH = 0.9, 0.02


@dataclass(frozen=True)
class _Checker:
    service: LocalService
    project_id: int
    truth: Mapping[str, str]

    def labels(self, db: Connection) -> tuple[Floats, Bools]:
        """Each item's confidence as it is shown, and whether its label is right."""
        project = lookup.project(db, self.project_id)
        query = select(Item.name, ItemState.codes, ItemState.confidence).join(ItemState)
        found = [row for row in db.execute(query) if row.name in self.truth]
        form, stored = lookup.form(project), np.array([row[2] for row in found])
        curve = confidences.calibration(project, form.question())
        right = [form.label(row.codes) == self.truth[row.name] for row in found]
        return curve.of(stored) if curve else stored, np.array(right)

    def audit(self, db: Connection, size: int) -> None:
        drawn = audits.draw(db, self.project_id, AuditCreate(size=size))
        classes = lookup.form(lookup.project(db, self.project_id)).classes
        query = select(AuditItem.id, Item.name).join(Item).where(AuditItem.audit_id == drawn.id)
        ids, names = zip(*db.execute(query), strict=True)
        said = [classes.index(self.truth[name]) if name in self.truth else None for name in names]
        rows.change_many(db, AuditItem, ids, {"label": said, "answered_at": [now()] * len(ids)})
        audits.close(db, self.project_id, drawn.id)

    def after_each_audit(self, size: int, count: int) -> Iterator[Connection]:
        """Each stands alone, and all are rolled back, so the run goes on as without them."""
        with self.service.database.write() as db, db.begin_nested() as trial:
            for _ in range(count):
                db.execute(delete(AuditItem))
                self.audit(db, size)
                yield db
            trial.rollback()

    def calibration(self) -> dict[str, float]:
        with self.service.database.read() as db:
            confidence, right = self.labels(db)
        errors, estimates, promised = [], [], []
        for db in self.after_each_audit(_VERDICTS, _AUDITS_OF_A_FIT):
            checked, _ = self.labels(db)
            errors.append(calibration_error(checked, right))
            promised.append(_keeps_the_target(checked, right))
            estimates.append(accuracy.of(db, lookup.project(db, self.project_id)).estimate)
        error, held = _errors([each for each in estimates if each], float(right.mean()))
        return label_measures(confidence, right) | {
            "calibration error, checked": float(np.mean(errors)),
            "error in the accuracy, checked": error,
            "in the interval": held,
            "0.9 holds, checked": 100 * float(np.mean(promised)),
        }


def _keeps_the_target(confidence: Floats, right: Bools) -> bool:
    """The labels that are said to have reached it, if any, are nearly that often right."""
    reached = right[confidence >= _TARGET]
    return bool(reached.sum() >= (_TARGET - _NEAR_ENOUGH) * len(reached))


def _errors(estimates: list[Estimate], truth: float) -> tuple[float, float]:
    """The mean absolute error in points, and the percentage of the ranges that hold the truth."""
    errors = [abs(each.value - truth) for each in estimates]
    held = [each.low <= truth <= each.high for each in estimates]
    return 100 * float(np.mean(errors)), 100 * float(np.mean(held))


def fixed_overlap(scenario: Scenario, seed: int) -> Result:
    """Three random answers an item."""
    settings = settings_for(scenario, seed, "auto", {}).model_copy(update={"retrain_every": 0})
    answers = draw_answers(scenario, 3, seed)
    with throwaway_service() as service:
        project = set_up(service, settings, scenario.dataset, Crowd([]), imported=answers)
        service.wait_for_job(service.retrain(project.id).id)
        return Result(_Checker(service, project.id, scenario.dataset.truth).calibration())


def forecasts_on_the_way(scenario: Scenario, seed: int) -> Result:
    """Forecasts of the end, at the first retrain past each quarter of the budget."""
    told: dict[str, list[Estimate]] = defaultdict(list)
    due = list(_FORECAST_AT)

    def foretell(db: Connection) -> Estimate:
        return forecasts.get(db, project.id, ForecastQuery()).at_budget.accuracy

    def look_ahead(record: RunRecord) -> None:
        if not due or record.spent / scenario.budget < due[0]:
            return
        due.pop(0)
        with service.database.snapshot() as db:
            told["unchecked"].append(foretell(db))
        for size in (_FEW_VERDICTS, _VERDICTS):
            audited = checker.after_each_audit(size, _AUDITS_A_FORECAST)
            told[f"{size} verdicts"] += map(foretell, audited)

    with throwaway_service() as service:
        settings = settings_for(scenario, seed, "auto", {})
        project = set_up(service, settings, scenario.dataset, scenario.crowd)
        checker = _Checker(service, project.id, scenario.dataset.truth)
        run(project, seed=seed, on_retrain=look_ahead)
        with service.database.read() as db:
            truth = float(checker.labels(db)[1].mean())
    measures = {"accuracy": 100 * truth}
    for basis, estimates in told.items():
        error, held = _errors(estimates, truth)
        width = 100 * float(np.mean([each.high - each.low for each in estimates]))
        measures |= {f"error, {basis}": error, f"in the band, {basis}": held}
        measures[f"width, {basis}"] = width
    return Result(measures)


def stopping_at_a_target(scenario: Scenario, seed: int) -> Result:
    """Runs to the target, is audited once, and runs on to the target as it is then calibrated."""
    settings = settings_for(scenario, seed, "auto", {})
    settings.target_confidence = _TARGET
    measures: dict[str, float] = {}
    with throwaway_service() as service:
        project = set_up(service, settings, scenario.dataset, scenario.crowd)
        checker = _Checker(service, project.id, scenario.dataset.truth)
        for basis in ("", ", checked"):
            run(project, seed=seed)
            state = service.get_project(project.id)
            with service.database.write() as db:
                confidence, right = checker.labels(db)
                if not basis:
                    checker.audit(db, _VERDICTS)
            measures |= {
                f"accuracy{basis}": 100 * float(right.mean()),
                f"answers an item{basis}": state.answer_count / state.item_count,
                f"calibration error{basis}": calibration_error(confidence, right),
            }
    warned = any("cannot be had" in warning for warning in state.warnings)
    met = abs(float(right.mean()) - _TARGET) <= _NEAR_ENOUGH
    return Result(measures | {"within 2 points": 100.0 * met, "cannot be had": 100.0 * warned})
