"""The part of a retrain's result that is not about single items, and its stored form."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdwise.core.arrays import Ints
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.tag_skill import TagSkill
from crowdwise.core.pacing import NEVER_REACHED
from crowdwise.core.skill import ClassSkill, EntropySkill, NeighbourSkill, NetworkSkill, Skill

# Raise this when the arrays change their meaning: a plan in another layout is retrained.
LAYOUT = 2
_MOST_DOUBLES = 10**6
_KINDS: dict[str, type[Skill]] = {
    "equal": Skill,
    "network": NetworkSkill,
    "neighbours": NeighbourSkill,
    "by-class": ClassSkill,
    "crowd-entropy": EntropySkill,
    "bayesian": BayesianSkill,
    "tags": TagSkill,
}


@dataclass(frozen=True)
class RoutingPlan:
    skill: Skill
    shortlists: Ints = field(default_factory=lambda: np.zeros((0, 0), dtype=int))
    """(A, length): the ids of the items each annotator is worth most on. May have no rows."""
    sure_enough: float = NEVER_REACHED
    """The confidence at which a project with a goal stops buying for an item."""

    def to_bytes(self) -> bytes:
        kind = next(name for name, kind in _KINDS.items() if type(self.skill) is kind)
        arrays: dict[str, Any] = {
            f.name: _compact(getattr(self.skill, f.name)) for f in fields(self.skill)
        }
        buffer = io.BytesIO()
        arrays |= {"shortlists": self.shortlists, "sure_enough": self.sure_enough}
        np.savez(buffer, layout=LAYOUT, kind=kind, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "RoutingPlan | None":
        arrays = dict(np.load(io.BytesIO(stored), allow_pickle=False))
        if arrays.pop("layout") != LAYOUT:
            return None
        kind, shortlists = _KINDS[str(arrays.pop("kind"))], arrays.pop("shortlists")
        sure_enough = float(arrays.pop("sure_enough"))
        return cls(kind(**arrays), shortlists, sure_enough)


def pack(plans: Sequence[RoutingPlan]) -> bytes:
    """One for each question."""
    if len(plans) == 1:
        return plans[0].to_bytes()
    buffer = io.BytesIO()
    np.savez(buffer, *(np.frombuffer(plan.to_bytes(), np.uint8) for plan in plans))
    return buffer.getvalue()


def unpack(stored: bytes, count: int) -> list[RoutingPlan] | None:
    """None if they are in another layout."""
    parts = [stored] if count == 1 else map(bytes, np.load(io.BytesIO(stored)).values())
    plans = [plan for plan in map(RoutingPlan.from_bytes, parts) if plan]
    return plans if len(plans) == count else None


def _compact(array: NDArray[Any]) -> NDArray[Any]:
    """Every server holds the plan in memory, and a wide project's tables have millions of cells."""
    return (
        array.astype(np.float32) if array.dtype == float and array.size > _MOST_DOUBLES else array
    )
