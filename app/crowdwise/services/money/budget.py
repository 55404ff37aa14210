"""The only code that changes a project's `budget`, `spent` and `reserved`, or says what is left.

A task or an audit first reserves the most that it can cost. What it did cost is then spent, and the
rest released. Whoever spends or refunds also writes a ledger entry, so only `ledger.py` calls
`spending`. Callers hold or share the project's lock, and a constraint refuses any write that makes
spent + reserved exceed the budget.

`reserving` and `spending` return a write for the caller to run beside others. They take further
columns of the project, so that a task and its answer each update that row once.
"""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Protocol, TypeVar

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.prepared import Write
from crowdwise.db.tables import Project
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import written
from crowdwise.services.common import events

Amount_co = TypeVar("Amount_co", int, Decimal, covariant=True)


class Totals(Protocol[Amount_co]):
    """A project's row, in millionths, or the API's reply about it, in decimals."""

    @property
    def budget(self) -> Amount_co: ...
    @property
    def spent(self) -> Amount_co: ...
    @property
    def reserved(self) -> Amount_co: ...


def committed(project: Totals[Amount_co]) -> Amount_co:
    return project.spent + project.reserved


def unspent(project: Totals[Amount_co]) -> Amount_co:
    """What would be left if every reservation were released."""
    return project.budget - project.spent


def free(project: Totals[Amount_co]) -> Amount_co:
    """What can be reserved now."""
    return project.budget - committed(project)


def kept_back(project: Project) -> int:
    """For the proof that is the project's goal.

    A proof that could be paid for today never slips out of reach. Otherwise only answers can
    bring it within reach, so they get at least half of what earlier proofs have left.
    """
    if (outlook := project.proof_outlook) is None:
        return 0
    if outlook["cost_now"] <= free(project):
        return outlook["cost_now"]
    return min(outlook["cost_later"], (project.budget - outlook["judges_paid"]) // 2, free(project))


def free_for_answers(project: Project) -> int:
    return free(project) - kept_back(project)


def unspent_for_answers(project: Project) -> int:
    return unspent(project) - kept_back(project)


def change(db: Connection, project: Project, new_budget: int) -> None:
    if new_budget < committed(project):
        floor = written(committed(project))
        raise ConflictError(f"the budget cannot go below {floor}, which is spent or reserved")
    rows.change(db, Project, project.id, budget=new_budget)
    _announce_thresholds(db, project, project.spent, new_budget)


def reserving(project_id: int, amount: int, add: Mapping[str, float] | None = None) -> Write:
    return rows.changing(Project, project_id, add={"reserved": amount, **(add or {})})


def release(db: Connection, project_id: int, amount: int) -> None:
    reserving(project_id, -amount).run(db)


def spending(
    project_id: int,
    amount: int,
    *,
    reserved: int = 0,
    add: Mapping[str, float] | None = None,
    **values: Any,
) -> Write:
    """Also ends a reservation of `reserved`. After running this, call `announce_spending`."""
    totals = {"spent": amount, "reserved": -reserved}
    return rows.changing(Project, project_id, add={**totals, **(add or {})}, **values)


def announce_spending(db: Connection, before: Project, amount: int) -> None:
    _announce_thresholds(db, before, before.spent + amount, before.budget)


def restore_spent(db: Connection, project_id: int, ledger_total: int) -> None:
    """For a new project whose ledger comes from an archive."""
    rows.change(db, Project, project_id, spent=ledger_total)


def close(db: Connection, project_id: int) -> None:
    """For a deleted project, whose ledger has gone."""
    rows.change(db, Project, project_id, budget=0, spent=0, reserved=0)


def _announce_thresholds(db: Connection, before: Project, spent: int, budget: int) -> None:
    """Raising the budget lowers the percentage spent, so a threshold can be passed twice."""
    passed = range(_percent(before.spent, before.budget) + 1, _percent(spent, budget) + 1)
    if passed:
        events.budget_thresholds(db, before.id, passed)


def _percent(spent: int, budget: int) -> int:
    return 100 * spent // budget if budget else 0
