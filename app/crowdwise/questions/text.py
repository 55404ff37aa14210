"""Free text. It is kept with each answer, and is not aggregated."""

from crowdwise.errors import InvalidError
from crowdwise.questions.base import Asked
from crowdwise.schemas.questions import Value


class Text(Asked):
    kind = "text"

    def fault(self) -> str | None:
        return "takes no classes, since it is answered in free text" if self.classes else None

    def text(self, value: Value, place: str) -> str | None:
        """None for a blank one."""
        if not isinstance(value, str):
            raise InvalidError(f"{place}: {self.name!r} takes a text, not a list")
        return value if value.strip() else None
