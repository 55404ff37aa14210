"""Asks for tasks and answers them, one at a time, until the service says that it is done."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from time import sleep
from typing import Literal, NamedTuple

from crowdwise.schemas.tasks import Done, DoneReason, Task, TaskOffered, Wait
from crowdwise.simulation.project import SimulatedProject
from crowdwise.simulation.service import Service, finish_retrains

Arrivals = Literal["manager", "random"]


class StalledError(Exception):
    """The service says `wait` for longer than anything under way could last."""


class Purchase(NamedTuple):
    annotator: str
    item_id: str
    label: str
    price: Decimal


@dataclass
class RunRecord:
    """What has been bought so far."""

    purchases: list[Purchase] = field(default_factory=list)
    spent: Decimal = Decimal(0)
    reasons: set[DoneReason] = field(default_factory=set)
    """Why it ended. Annotators who arrive by themselves can hear different reasons."""


Observer = Callable[[RunRecord], object]


def run(
    project: SimulatedProject,
    *,
    arrivals: Arrivals = "manager",
    seed: int = 0,
    on_answer: Observer = lambda _: None,
    on_retrain: Observer = lambda _: None,
) -> RunRecord:
    """Runs the project to its end, and then retrains on every answer.

    With `manager` arrivals the router picks the item and the annotator. With `random` ones,
    annotators turn up in proportion to their weights and each asks for their own task.
    `on_retrain` is called after the retrains along the way, when the labels are fresh.
    """
    loop = _Loop(project, _callers(project, arrivals), on_answer, on_retrain)
    loop.run(random.Random(f"arrivals {seed}"))
    finish_retrains(project.manager, project.id)
    project.manager.wait_for_job(project.manager.retrain(project.id).id)
    return loop.record


@dataclass(eq=False)
class _Caller:
    service: Service
    weight: float


def _callers(project: SimulatedProject, arrivals: Arrivals) -> list[_Caller]:
    if arrivals == "manager":
        return [_Caller(project.manager, 1)]
    return [
        _Caller(participant.service, participant.member.arrival_weight)
        for participant in project.participants.values()
        if participant.member.arrival_weight > 0
    ]


class _Loop:
    def __init__(
        self,
        project: SimulatedProject,
        callers: list[_Caller],
        on_answer: Observer,
        on_retrain: Observer,
    ) -> None:
        self.record = RunRecord()
        self._project = project
        self._callers = callers
        self._on_answer = on_answer
        self._on_retrain = on_retrain
        self._done: dict[_Caller, DoneReason] = {}
        self._waiting: dict[_Caller, Wait] = {}
        self._seconds_stalled: int | None = None
        self._catch_up()

    def run(self, chance: random.Random) -> None:
        while active := [caller for caller in self._callers if caller not in self._done]:
            if ready := [caller for caller in active if caller not in self._waiting]:
                self._ask(*chance.choices(ready, [caller.weight for caller in ready]))
            else:
                self._stall()
        self.record.reasons = set(self._done.values())

    def _ask(self, caller: _Caller) -> None:
        match caller.service.next_task(self._project.id):
            case TaskOffered(task=task):
                self._answer(task)
            case Done(reason=reason):
                self._done[caller] = reason
                # The service may retrain when someone runs out of work.
                self._catch_up()
            case Wait() as wait:
                self._waiting[caller] = wait
                # No task is open between calls, so a retrain is all that can be under way.
                if wait.reason != "others_are_better_placed":
                    self._catch_up()

    def _answer(self, task: Task) -> None:
        participant = self._project.participants[task.annotator_id]
        label = self._project.answer(task)
        self.record.purchases.append(
            Purchase(participant.member.name, task.item.id, label, task.price)
        )
        self.record.spent += task.price
        self._answer_count += 1
        self._waiting.clear()
        self._seconds_stalled = None
        self._on_answer(self.record)
        retrain_at = self._state.next_retrain_at
        if retrain_at is not None and self._answer_count >= retrain_at:
            self._catch_up()
            # New estimates can give work to someone who had none.
            self._done.clear()
            self._on_retrain(self.record)

    def _catch_up(self) -> None:
        self._state = finish_retrains(self._project.manager, self._project.id)
        self._answer_count: int = self._state.answer_count

    def _stall(self) -> None:
        """Everyone left was told to wait. They ask once more before anyone sleeps."""
        soonest = min(self._waiting.values(), key=lambda wait: wait.retry_after)
        self._waiting.clear()
        self._catch_up()
        if self._seconds_stalled is None:
            self._seconds_stalled = 0
            return
        if self._seconds_stalled > self._state.lease_seconds + self._state.max_wait_seconds:
            raise StalledError(
                f"project {self._project.id} has handed out no task for "
                f"{self._seconds_stalled} seconds; the reason given is {soonest.reason}"
            )
        seconds = max(soonest.retry_after, 1)
        sleep(seconds)
        self._seconds_stalled += seconds
