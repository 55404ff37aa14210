"""The question that a page's figures are about."""

from typing import NamedTuple, Self
from urllib.parse import urlencode

from crowdwise.questions.base import Question
from crowdwise.questions.form import Form


class Focus(NamedTuple):
    form: Form
    question: Question | None
    """None where only free text is asked for."""

    @classmethod
    def of(cls, form: Form, name: str | None) -> Self:
        return cls(form, form.question(name) if form.questions or name else None)

    @property
    def named(self) -> dict[str, str]:
        """For a request's body or a query. The first question needs no naming."""
        return {"question": self.question.name} if self.question and self.question.position else {}

    @property
    def query(self) -> str:
        """For the end of a link that keeps to the question."""
        return f"?{urlencode(self.named)}" if self.named else ""
