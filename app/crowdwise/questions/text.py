"""Free text. It is kept with each answer, and is not aggregated."""

from typing import Any

from crowdwise.errors import InvalidError
from crowdwise.questions.base import Asked
from crowdwise.schemas.questions import Value


class Text(Asked):
    kind = "text"
    told_to_models = "Answer in your own words, in at most 100 of them."

    def fault(self) -> str | None:
        return "takes no classes, since it is answered in free text" if self.classes else None

    def reply_schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def reply_tokens(self) -> int:
        return 400

    def text(self, value: Value, place: str) -> str | None:
        """None for a blank one."""
        if not isinstance(value, str):
            raise InvalidError(f"{place}: {self.name!r} takes a text, not a list")
        return value if value.strip() else None
