"""People who come and go and pull their own tasks, on a simulated clock."""

import heapq
import itertools
import random
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Literal
from unittest.mock import patch

from crowdwise.db.tables import base
from crowdwise.evaluation.local_service import LocalService
from crowdwise.jobs import publish
from crowdwise.jobs.runner import run_pending
from crowdwise.schemas.tasks import Done, Task, TaskOffered, Wait
from crowdwise.simulation.loop import Purchase, RunRecord
from crowdwise.simulation.project import Participant, SimulatedProject

Pattern = Literal["come once", "shifts"]

SEATS = 4
# In seconds. A person's answer takes from half as long to half as long again.
ANSWER = 6
MODEL_ANSWER = 1
RETRAIN = 5
SHIFT = 900
_MODEL_REST = 60


class Clock:
    """Runs what is due, in order, and stands in for the service's own clock."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._start = datetime.now(UTC)
        self._due: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def now(self, _zone: object = None) -> datetime:
        return self._start + timedelta(seconds=self.seconds)

    def after(self, seconds: float, act: Callable[[], None]) -> None:
        heapq.heappush(self._due, (self.seconds + seconds, next(self._order), act))

    def step(self, until: float = float("inf")) -> bool:
        if not self._due or self._due[0][0] > until:
            return False
        self.seconds, _, act = heapq.heappop(self._due)
        act()
        return True

    @contextmanager
    def installed(self) -> Iterator[None]:
        """People work on between a retrain's reading of the answers and its result."""
        at_once = publish.publish

        def after_a_while(*arguments: Any) -> None:
            ends = self.seconds + RETRAIN
            while self.step(ends):
                pass
            self.seconds = ends
            at_once(*arguments)

        with patch.object(base, "datetime", self), patch.object(publish, "publish", after_a_while):
            yield


class Attendance:
    """One run of a project. Its times are people's, in seconds."""

    def __init__(
        self, service: LocalService, project: SimulatedProject, models: Collection[str], seed: int
    ) -> None:
        self.record = RunRecord()
        self.worked = self.waited = 0.0
        self._service, self._project = service, project
        self._clock, self._chance = Clock(), random.Random(f"attendance {seed}")
        everyone = list(project.participants.values())
        self._models = [each for each in everyone if each.member.name in models]
        self._people = [each for each in everyone if each not in self._models]
        self._chance.shuffle(self._people)
        self._last_answer = 0.0
        self._may_retrain, self._retrain_at = True, 0

    def run(self, pattern: Pattern) -> RunRecord:
        clock, manager = self._clock, self._project.manager
        with clock.installed():
            if pattern == "come once":
                for _ in range(SEATS):
                    self._next_arrives()
            else:
                # Each shift starts halfway through the one before, so two are there at a time.
                for turn, person in enumerate(self._people):
                    clock.after(turn * SHIFT / 2, partial(self._start_shift, person))
            for model in self._models:
                self._wake(model)
            while clock.step():
                # Looking for jobs after every answer would slow the benchmark for nothing.
                if self._may_retrain or len(self.record.purchases) >= self._retrain_at:
                    self._may_retrain = False
                    run_pending(self._service.database)
                    self._retrain_at = manager.get_project(self._project.id).next_retrain_at or 0
            manager.wait_for_job(manager.retrain(self._project.id).id)
        return self.record

    @property
    def _round(self) -> float:
        return len(self._people) * SHIFT / 2

    @property
    def _work_goes_on(self) -> bool:
        return self._clock.seconds <= self._last_answer + self._round

    def _next_arrives(self) -> None:
        if self._people:
            self._ask(self._people.pop(), float("inf"), lambda _: self._next_arrives_soon())

    def _next_arrives_soon(self) -> None:
        self._clock.after(1, self._next_arrives)

    def _start_shift(self, person: Participant) -> None:
        ends = self._clock.seconds + SHIFT

        def leave(done: Done) -> None:
            if done.come_back_at:
                away = (done.come_back_at - self._clock.now()).total_seconds()
                if self._clock.seconds + away < ends:
                    self._clock.after(away, partial(self._ask, person, ends, leave))

        if self._work_goes_on:
            self._ask(person, ends, leave)
            self._clock.after(self._round, partial(self._start_shift, person))

    def _wake(self, model: Participant) -> None:
        def rest(_: Done) -> None:
            self._clock.after(_MODEL_REST, partial(self._wake, model))

        if self._work_goes_on:
            self._ask(model, float("inf"), rest)

    def _ask(self, who: Participant, ends: float, leave: Callable[[Done], None]) -> None:
        if self._clock.seconds >= ends:
            return
        again, is_person = partial(self._ask, who, ends, leave), who not in self._models
        match who.service.next_task(self._project.id):
            case TaskOffered(task=task):
                seconds = ANSWER * self._chance.uniform(0.5, 1.5) if is_person else MODEL_ANSWER
                self.worked += seconds * is_person
                self._clock.after(seconds, partial(self._answer, who, task, again))
            case Wait(retry_after=seconds):
                self.waited += seconds * is_person
                self._clock.after(seconds, again)
                self._may_retrain = True
            case Done() as done:
                leave(done)
                self._may_retrain = True

    def _answer(self, who: Participant, task: Task, then: Callable[[], None]) -> None:
        label = self._project.answer(task)
        self.record.purchases.append(Purchase(who.member.name, task.item.id, label, task.price))
        self.record.spent += task.price
        self._last_answer = self._clock.seconds
        then()
