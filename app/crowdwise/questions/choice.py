"""One class of several."""

from crowdwise.questions.base import Question


class Choice(Question):
    kind = "choice"
