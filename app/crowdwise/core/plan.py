"""The part of a retrain's result that is not about single items, and its stored form."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdwise.core.arrays import Ints, compact
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.guess_tables import GuessTables
from crowdwise.core.auto.near_misses import NearMisses
from crowdwise.core.auto.tag_skill import TagSkill
from crowdwise.core.pacing import NEVER_REACHED
from crowdwise.core.skill import ClassSkill, EntropySkill, NeighbourSkill, NetworkSkill, Skill

# Raise this when the arrays change their meaning: a plan in another layout is retrained.
LAYOUT = 3
_FLAT_LAYOUT = 2
_KINDS: dict[str, type] = {
    "equal": Skill,
    "network": NetworkSkill,
    "neighbours": NeighbourSkill,
    "by-class": ClassSkill,
    "crowd-entropy": EntropySkill,
    "bayesian": BayesianSkill,
    "tags": TagSkill,
    "guess-tables": GuessTables,
    "near-misses": NearMisses,
}


@dataclass(frozen=True)
class RoutingPlan:
    skill: Skill
    shortlists: Ints = field(default_factory=lambda: np.zeros((0, 0), dtype=int))
    """(A, length): the ids of the items each annotator is worth most on. May have no rows."""
    sure_enough: float = NEVER_REACHED
    """The confidence at which a project with a goal stops buying for an item."""

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        arrays: dict[str, Any] = {"shortlists": self.shortlists, "sure_enough": self.sure_enough}
        np.savez(buffer, layout=LAYOUT, **arrays, **_arrays(self.skill, "skill"))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "RoutingPlan | None":
        arrays = dict(np.load(io.BytesIO(stored), allow_pickle=False))
        if arrays["layout"] == _FLAT_LAYOUT:
            arrays |= _from_flat(arrays)
        elif arrays["layout"] != LAYOUT:
            return None
        return cls(_restored(arrays, "skill"), arrays["shortlists"], float(arrays["sure_enough"]))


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


def _arrays(part: Any, name: str) -> dict[str, Any]:
    """An array, or one of the `_KINDS` as its kind's name and then its fields."""
    if not is_dataclass(part):
        return {name: compact(part)}
    arrays = {name: next(kind for kind, made in _KINDS.items() if type(part) is made)}
    for each in fields(part):
        arrays |= _arrays(getattr(part, each.name), f"{name}.{each.name}")
    return arrays


def _from_flat(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """It has the skill's fields by their bare names, and a whole table of guesses for everyone."""
    named = {f"skill.{name}": array for name, array in arrays.items()} | {"skill": arrays["kind"]}
    if "guesses" in arrays:
        named |= _arrays(GuessTables.whole(arrays["guesses"]), "skill.guesses")
    return {name: np.asarray(array) for name, array in named.items()}


def _restored(arrays: Mapping[str, NDArray[Any]], name: str) -> Any:
    if (stored := arrays[name]).dtype.kind != "U":
        return stored
    kind = _KINDS[str(stored)]
    return kind(**{each.name: _restored(arrays, f"{name}.{each.name}") for each in fields(kind)})
