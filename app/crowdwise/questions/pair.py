"""Which of an item's two candidates is better: a, b, or neither."""

import re
from collections.abc import Sequence

from crowdwise.core.auto.scale import Scale
from crowdwise.questions.base import Question
from crowdwise.schemas.questions import SIDES

MIRROR = (1, 0, 2)
# How much of a win each code is for the first candidate.
SHARES = (1, 0, 0.5)
_NOUN = "(model|system|answer|response|reply|output|completion|candidate|option|text|summary)"
# A bare number is not among them: 1 is the first to some, and the second to others.
_SPELLINGS = {
    "a": rf"({_NOUN} ?[a1]|a|(left|first)( {_NOUN})?)( is)?( better| wins)?|a ?> ?b|leftvote",
    "b": rf"({_NOUN} ?[b2]|b|(right|second)( {_NOUN})?)( is)?( better| wins)?|b ?> ?a|rightvote",
    "tie": r"tie(d|vote| ?\(.*\))?|draw|equal(ly (good|bad))?|(about the )?same|neither|a ?= ?b"
    r"|both(( are)? ?(good|bad)( vote)?)?|no preference",
}


class Pair(Question):
    kind = "pair"
    usual_columns = ("winner", "preference", "preferred", "better", "vote")
    told_to_models = (
        "Say which of the item's two candidates is better, or that neither is. Their order is "
        "random, and length is no merit in itself. Choose one of these:"
    )
    compares = True
    scale = Scale(mirror=MIRROR)
    fixed_classes = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", self.classes or SIDES)
        super().__post_init__()

    def fault(self) -> str | None:
        return None if self.classes == SIDES else "takes no classes: they are a, b and tie"

    @classmethod
    def classes_among(cls, labels: Sequence[str]) -> list[str]:
        return list(SIDES)

    @classmethod
    def usual_spelling(cls, written: str) -> str | None:
        words = re.sub(r"[\s_-]+", " ", written[:100].casefold()).strip()
        return next((side for side, way in _SPELLINGS.items() if re.fullmatch(way, words)), None)

    def mirrored(self, code: int) -> int:
        return MIRROR[code]
