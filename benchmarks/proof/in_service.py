"""Certificates through the service, which retrains between rounds. The judge is simulated."""

from collections.abc import Callable

import numpy as np

from benchmarks.proof.on_core import Outcome, outcome
from crowdwise.evaluation.local_service import LocalService, throwaway_service
from crowdwise.evaluation.scenarios import Scenario
from crowdwise.evaluation.trial import draw_answers
from crowdwise.jobs.runner import run_pending
from crowdwise.schemas.audits import AuditAnswer
from crowdwise.schemas.certificates import CertificateCreate, JudgingProgress
from crowdwise.schemas.predictions import PredictionBatch
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.services.accounts.tokens import OPERATOR
from crowdwise.services.projects import item_changes
from crowdwise.services.proof import certificates, desk
from crowdwise.services.transfer import exports
from crowdwise.simulation.crowd import Crowd
from crowdwise.simulation.loop import run
from crowdwise.simulation.project import set_up

JUDGE_PRICE = 10
"""In answers."""


def after_fixed_labels(scenario: Scenario, target: float, seed: int) -> Outcome:
    """The scenario's predictions, or else three random answers an item."""
    dataset = scenario.dataset
    settings = ProjectCreate(
        name=dataset.name, classes=dataset.classes, budget="0", seed=seed, retrain_every=0
    )
    answers = [] if scenario.predictions else draw_answers(scenario, 3, seed)
    with throwaway_service() as service:
        project = set_up(service, settings, dataset, Crowd([]), imported=answers).id
        if scenario.predictions:
            batch = PredictionBatch(model="model", predictions=list(scenario.predictions))
            service.add_predictions(project, batch)
        service.wait_for_job(service.retrain(project).id)
        return _prove(service, project, scenario, target)


def with_goal(scenario: Scenario, target: float, seed: int) -> tuple[float, Outcome]:
    """With the budget that the judge alone would need. Also gives the answers an item."""
    dataset = scenario.dataset
    settings = ProjectCreate(
        name=dataset.name,
        classes=dataset.classes,
        budget=str(round(JUDGE_PRICE * target * len(dataset.items))),
        seed=seed,
        goal="prove",
        goal_accuracy=target,
        judge_price=str(JUDGE_PRICE),
    )
    with throwaway_service() as service:
        project = set_up(service, settings, dataset, scenario.crowd)
        bought = len(run(project, seed=seed).purchases)
        return bought / len(dataset.items), _prove(service, project.id, scenario, target)


def _prove(service: LocalService, project: int, scenario: Scenario, target: float) -> Outcome:
    truth = scenario.dataset.truth
    with service.database.write() as db:
        if unknown := [item.id for item in scenario.dataset.items if item.id not in truth]:
            item_changes.set_withdrawn(db, project, unknown, True)
        wanted = CertificateCreate(target=target, judge_name="A simulated judge")
        certificate = certificates.start(db, project, wanted)
    judge = Judge(service, project, certificate, truth.__getitem__)
    while judge.progress.state == "open":
        judge.step()
    rows = {row[0]: row for row in exports.certified(service.database, project, certificate).rows}
    right = np.array([row[1] == truth[item_id] for item_id, row in rows.items()])
    return outcome(np.array([row[2] for row in rows.values()]), right, target)


class Judge:
    def __init__(
        self, service: LocalService, project: int, certificate: int, truth: Callable[[str], str]
    ) -> None:
        self._database, self._ids, self._truth = service.database, (project, certificate), truth
        self.progress = self._next()

    def _next(self) -> JudgingProgress:
        with self._database.write() as db:
            return desk.progress(db, *self._ids, OPERATOR)

    def step(self) -> None:
        """Gives a verdict and gets the next item, or else runs the jobs that it waits for."""
        if item := self.progress.item:
            verdict = AuditAnswer(item_id=item.id, label=self._truth(item.id))
            with self._database.write() as db:
                self.progress = desk.answer(db, *self._ids, verdict, OPERATOR)
        else:
            run_pending(self._database)
            self.progress = self._next()
