"""Who can be asked, at what price, and what they would say."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.questions import USUAL_NAME, Value


@dataclass(frozen=True)
class Member:
    name: str
    price: Decimal
    answer: Callable[[str], str]
    """From an item's id to a label in words; the same however often, and whenever, it is asked."""
    eligible: Sequence[str] | None = None
    """The only items they can answer. None: all."""
    arrival_weight: float = 1
    """How often they turn up, relative to the others, when annotators arrive at random."""


@dataclass(frozen=True)
class Crowd:
    members: Sequence[Member]

    @cached_property
    def _by_name(self) -> dict[str, Member]:
        return {member.name: member for member in self.members}

    def answer(self, annotator: str, item_id: str) -> str:
        return self._by_name[annotator].answer(item_id)

    def answers_to(
        self, item_ids: Iterable[str], value: Callable[[str], Value] = str
    ) -> list[ImportedAnswer]:
        """Every answer the crowd can give to these items, ready to be imported.

        `value` is the question's `from_words`.
        """
        wanted = dict.fromkeys(item_ids)
        return [
            ImportedAnswer(
                item_id=item_id, annotator=member.name, **_said(value(member.answer(item_id)))
            )
            for member in self.members
            for item_id in (wanted if member.eligible is None else member.eligible)
            if item_id in wanted
        ]


def _said(value: Value) -> dict[str, Any]:
    return {"label": value} if isinstance(value, str) else {"values": {USUAL_NAME: value}}
