"""Labels as a table writes them, for a question of any kind."""

from collections.abc import Iterable, Mapping, Sequence

from crowdwise.errors import InvalidError
from crowdwise.formats.reading.tables import Table
from crowdwise.questions.base import Question
from crowdwise.questions.form import KINDS
from crowdwise.schemas.questions import USUAL_NAME, Kind


def kind_of(kind: Kind) -> type[Question]:
    found = KINDS[kind]
    if not issubclass(found, Question):
        raise InvalidError(
            f"a question of the kind {kind!r} is not aggregated, and so not simulated"
        )
    return found


def read(table: Table, column: str, kind: Kind) -> list[str]:
    """Only a list may be blank."""
    if not kind_of(kind).exclusive:
        return [text or "" for text in table.texts(column)]
    return table.names(column)


def classes_in(written: Iterable[str], kind: Kind) -> list[str]:
    """Sorted, and by size where a rating's are numbers."""
    question = kind_of(kind)
    values = [question.from_words(each) for each in set(written)]
    names = sorted({name for v in values for name in ([v] if isinstance(v, str) else v)})
    return question.classes_among(names) or names


def checked(by_item: Mapping[str, str], kind: Kind, classes: Sequence[str]) -> dict[str, str]:
    """With tags in the classes' order, so that equal labels are equal words."""
    question = kind_of(kind)(USUAL_NAME, tuple(classes))
    return {
        item_id: question.words(question.code(question.from_words(words), f"item {item_id!r}"))
        for item_id, words in by_item.items()
    }
