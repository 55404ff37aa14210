"""Who can be asked, at what price, and what they would say."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from crowdwise.schemas.answers import ImportedAnswer


@dataclass(frozen=True)
class Member:
    name: str
    price: Decimal
    answer: Callable[[str], str]
    """From an item's id to a class; the same however often, and whenever, it is asked."""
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

    def answers_to(self, item_ids: Iterable[str]) -> list[ImportedAnswer]:
        """Every answer the crowd can give to these items, ready to be imported."""
        wanted = dict.fromkeys(item_ids)
        return [
            ImportedAnswer(item_id=item_id, annotator=member.name, label=member.answer(item_id))
            for member in self.members
            for item_id in (wanted if member.eligible is None else member.eligible)
            if item_id in wanted
        ]
