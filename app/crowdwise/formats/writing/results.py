"""The columns of a project's labels and answers.

`nested` is for JSON Lines, which has one object by question where a table has columns.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from crowdwise.formats.writing.cells import Kind, Table
from crowdwise.questions.base import Asked, Question
from crowdwise.questions.form import Form
from crowdwise.schemas.answers import Answer
from crowdwise.schemas.contents import TEXT_LISTS
from crowdwise.schemas.items import Item

# An export has columns for these only if some item has them.
OCCASIONAL = ("fields", "messages", "candidates", "audio_url", "text_format")


class Column(NamedTuple):
    name: str
    kind: Kind | None
    cell: Callable[[Any], Any]


def _attributes(**kinds: Kind) -> list[Column]:
    return [Column(name, kind, attrgetter(name)) for name, kind in kinds.items()]


_LEADING = _attributes(
    confidence="number",
    source="text",
    answer_count="integer",
    tied="boolean",
    text="text",
    image_url="text",
)
_OF_ANSWER: dict[str, Kind] = {
    "price": "money",
    "source": "text",
    "answered_at": "time",
    "merged_from": "text",
    "model": "text",
}


def labels(
    form: Form,
    features: Sequence[str],
    extras: Sequence[str],
    contents: Collection[str],
    items: Iterator[Item],
    nested: bool,
) -> Table:
    results, chances, golds = _results(form, nested)
    first = _attributes(id="text")
    later = _attributes(model_kind="text", confidence_basis="text")
    taken = _names(first, _LEADING, chances, golds, later)
    # A question may well be called `tags` or `priority`, and then keeps the name.
    results = _giving_way(results, "label.", taken | {"item.tags", "item.priority"})
    own = _giving_way(_attributes(tags="texts", priority="integer"), "item.", _names(results))
    leading, trailing = [*first, *results, *_LEADING, *chances], [*golds, *own]
    of_features, of_extras = user_columns(features, extras, _names(leading, trailing))
    theirs = [
        *(Column(c, None, partial(_member, "features", key)) for key, c in of_features.items()),
        *(Column(c, None, partial(_member, "extra", key)) for key, c in of_extras.items()),
    ]
    # So that a user's column of such a name is exported as it always was.
    later = _giving_way(later, "label.", _names(theirs))
    shown = _giving_way(_contents(contents, nested), "content.", _names(leading, theirs))
    return _table([*leading, *theirs, *trailing, *later, *shown], items)


def _results(form: Form, nested: bool) -> tuple[list[Column], list[Column], list[Column]]:
    """The labels, the probabilities and the gold."""
    if form.is_plain:
        chances = [
            Column(f"probability.{name}", "number", partial(_member, "probabilities", name))
            for name in form.classes
        ]
        return _attributes(label="text"), chances, _attributes(gold="text")
    if nested:
        whole = Column("labels", None, lambda item: item.model_dump(include={"labels"})["labels"])
        return [whole], [], [Column("gold", None, lambda item: item.gold_values or None)]
    results, chances, golds = [], [], []
    for each in form.questions:
        name = each.name
        results.append(Column(name, _kind(each), partial(_of_label, name, "label")))
        results.append(
            Column(f"{name}_confidence", "number", partial(_of_label, name, "confidence"))
        )
        chances += [
            Column(f"probability.{name}.{c}", "number", partial(_chance, name, c))
            for c in each.classes
        ]
        golds.append(Column(f"gold.{name}", _kind(each), partial(_member, "gold_values", name)))
    return results, _giving_way(chances, "probability.", set()), golds


def _contents(contents: Collection[str], nested: bool) -> list[Column]:
    def listed(name: str, item: Item) -> Any:
        entries = [each.model_dump() for each in getattr(item, name) or ()] or None
        return entries if nested else entries and json.dumps(entries, ensure_ascii=False)

    def of_side(at: int, part: str, item: Item) -> Any:
        return getattr(item.candidates[at], part) if item.candidates else None

    columns = []
    for name in (name for name in OCCASIONAL if name in contents):
        if name == "candidates" and not nested:
            for at, side in enumerate("ab"):
                columns.append(Column(f"system_{side}", "text", partial(of_side, at, "system")))
                columns.append(Column(f"candidate_{side}", "text", partial(of_side, at, "text")))
        else:
            cell = partial(listed, name) if name in TEXT_LISTS else attrgetter(name)
            columns.append(Column(name, "text", cell))
    return columns


def answers(form: Form, given: Iterator[Answer], nested: bool) -> Table:
    first = [Column(name, "text", itemgetter(name)) for name in ("item_id", "annotator")]
    last = [Column(name, kind, itemgetter(name)) for name, kind in _OF_ANSWER.items()]
    said = [Column(q.name, _kind(q), partial(_value, q.name)) for q in form.asked]
    if form.is_plain or nested:
        name = "label" if form.is_plain else "values"
        said = [Column(name, "text", itemgetter(name))]
    columns = [*first, *_giving_way(said, "label.", _names(first, last)), *last]
    return _table(columns, (answer.model_dump(mode="json") for answer in given))


def crowd_kit(question: Question, given: Iterator[Answer]) -> Table:
    def rows() -> Iterator[list[Any]]:
        for each in given:
            label = each.label if each.values is None else each.values.get(question.name)
            if label is not None and each.source != "knowledge_base":
                yield [each.item_id, each.annotator, label]

    kinds: dict[str, Kind] = {"task": "text", "worker": "text", "label": _kind(question)}
    return Table(list(kinds), rows(), kinds)


def user_columns(
    features: Sequence[str], extras: Sequence[str], ours: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The column of each feature and of each extra. A name that is in use gets a prefix."""
    used = set(ours)
    taken = {*ours, *features, *extras}

    def column(name: str, prefix: str) -> str:
        if name in used:
            while name in taken:
                name = prefix + name
        used.add(name)
        taken.add(name)
        return name

    of_features = {name: column(name, "features.") for name in features}
    return of_features, {name: column(name, "extra.") for name in extras}


def _giving_way(columns: list[Column], prefix: str, taken: set[str]) -> list[Column]:
    taken, renamed = set(taken), []
    for column in columns:
        name = column.name
        while name in taken:
            name = prefix + name
        taken.add(name)
        renamed.append(column._replace(name=name))
    return renamed


def _names(*groups: Iterable[Column]) -> set[str]:
    return {column.name for group in groups for column in group}


def _table(columns: list[Column], entries: Iterator[Any]) -> Table:
    rows = ([column.cell(entry) for column in columns] for entry in entries)
    kinds = {column.name: column.kind for column in columns if column.kind}
    return Table([column.name for column in columns], rows, kinds)


def _kind(asked: Asked) -> Kind:
    return "tags" if isinstance(asked, Question) and not asked.exclusive else "text"


def _member(field: str, key: str, item: Item) -> Any:
    return (getattr(item, field) or {}).get(key)


def _of_label(question: str, part: str, item: Item) -> Any:
    return getattr(_member("labels", question, item), part, None)


def _chance(question: str, name: str, item: Item) -> float | None:
    return (_of_label(question, "probabilities", item) or {}).get(name)


def _value(question: str, answer: dict[str, Any]) -> Any:
    return answer["values"].get(question)
