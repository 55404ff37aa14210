"""Which of an item's two candidates is better: a, b, or neither."""

from crowdwise.questions.base import Question
from crowdwise.schemas.questions import SIDES

MIRROR = (1, 0, 2)


class Pair(Question):
    kind = "pair"
    told_to_models = (
        "Say which of the item's two candidates is better, or that neither is. Their order is "
        "random, and length is no merit in itself. Choose one of these:"
    )
    compares = True
    fixed_classes = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", self.classes or SIDES)
        super().__post_init__()

    def fault(self) -> str | None:
        return None if self.classes == SIDES else "takes no classes: they are a, b and tie"

    def mirrored(self, code: int) -> int:
        return MIRROR[code]
