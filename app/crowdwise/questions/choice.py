"""One class of several."""

from crowdwise.questions.base import Question
from crowdwise.schemas.classes import MAX_CLASSES


class Choice(Question):
    kind = "choice"
    most_classes = MAX_CLASSES
