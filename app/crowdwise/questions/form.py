"""All the questions of a project, and what is said to them at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Self

from crowdwise.errors import ConflictError, InvalidError
from crowdwise.questions.base import Asked, Question
from crowdwise.questions.choice import Choice
from crowdwise.questions.pair import Pair
from crowdwise.questions.rating import Rating
from crowdwise.questions.tags import Tags
from crowdwise.questions.text import Text
from crowdwise.schemas.projects import Project, ProjectCreate
from crowdwise.schemas.questions import USUAL_NAME, Value

KINDS: dict[str, type[Asked]] = {each.kind: each for each in (Choice, Tags, Rating, Pair, Text)}

# One for each aggregated question, and None where it has no value.
Codes = tuple[int | None, ...]
# Routing needs a question. Where only free text is asked for, it gets one that nobody answers.
_STAND_IN = Choice("", ("", " "), required=False)
# Values by question, or the value of the only one.
Given = Mapping[str, Value | None] | Value


class Filled(NamedTuple):
    """An answer, as it is stored."""

    codes: Codes | None
    texts: dict[str, str] | None = None


class Form:
    def __init__(self, stored: Sequence[Mapping[str, Any]]) -> None:
        """`stored` has the fields of the API's questions."""
        count = sum(issubclass(KINDS[each["kind"]], Question) for each in stored)
        self.asked: list[Asked] = []
        self.questions: list[Question] = []
        """Those that are aggregated."""
        for each in stored:
            kind = KINDS[each["kind"]]
            fields = (each["name"], tuple(each["classes"]), each["required"], each["prompt"])
            if issubclass(kind, Question):
                self.questions.append(kind(*fields, len(self.questions), count == 1))
            self.asked.append(self.questions[-1] if issubclass(kind, Question) else kind(*fields))
        self.routed: list[Question] = self.questions or [_STAND_IN]

    @classmethod
    def of_classes(cls, classes: Iterable[str]) -> Self:
        return cls(_described([Choice(USUAL_NAME, tuple(classes))]))

    @classmethod
    def of(cls, project: ProjectCreate | Project) -> Self:
        """A request may give only the classes, and so does a server of an earlier release."""
        asked = [each.model_dump() for each in project.questions or ()]
        return cls(asked) if asked else cls.of_classes(project.classes or ())

    def stored(self) -> list[dict[str, Any]]:
        return _described(self.asked)

    def with_classes(self, question: Question, classes: Iterable[str]) -> Self:
        changed = replace(question, classes=tuple(classes))
        return type(self)(_described(changed if each == question else each for each in self.asked))

    @property
    def is_plain(self) -> bool:
        """As `classes` makes it. Replies and exports then have `label`, and no `values`."""
        first = self.asked[0]
        return len(self.asked) == 1 and (first.name, first.kind) == (USUAL_NAME, Choice.kind)

    @property
    def classes(self) -> list[str]:
        """Those of the first aggregated question."""
        return list(self.questions[0].classes) if self.questions else []

    @property
    def all_classes(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.questions for name in each.classes))

    @property
    def compares(self) -> bool:
        return any(each.compares for each in self.questions)

    @property
    def may_copy(self) -> bool:
        """Whether an answer can stand for a near-duplicate of its item."""
        only = self.routed[0]
        return self.asked == [only] and only.exclusive and not only.compares

    @cached_property
    def deciding(self) -> list[Question]:
        """An item is settled, or is gold, when it is so in these."""
        return [each for each in self.questions if each.required] or self.routed

    @cached_property
    def spans(self) -> list[slice]:
        """Each question's part of an item's prior and posterior."""
        ends = accumulate(each.width for each in self.routed)
        return [slice(end - q.width, end) for q, end in zip(self.routed, ends, strict=True)]

    def question(self, name: str | None = None, place: str = "question") -> Question:
        """An aggregated one: the first, unless it is named."""
        if name is None and not self.questions:
            raise ConflictError("this project asks only for free text, which is not aggregated")
        found = self.questions[0] if name is None else self._named(name, place)
        if not isinstance(found, Question):
            raise InvalidError(f"{place}: {name!r} asks for free text, which is not aggregated")
        return found

    def _named(self, name: str, place: str) -> Asked:
        if found := next((each for each in self.asked if each.name == name), None):
            return found
        names = ", ".join(repr(each.name) for each in self.asked)
        raise InvalidError(f"{place}: {name!r} is not a question of this project ({names})")

    def answer(self, given: Given, prefix: str = "") -> Filled:
        """`prefix` is what a message puts before the name of the field."""
        place = prefix + ("values" if isinstance(given, Mapping) else "label")
        filled = self._filled(given, place)
        said = self.values(filled)
        if lacking := [each.name for each in self.asked if each.required and each.name not in said]:
            raise InvalidError(f"{place}: the question {lacking[0]!r} needs an answer")
        if not said:
            raise InvalidError(f"{place}: answer at least one of the questions")
        return filled

    def gold(self, given: Given | None, place: str = "gold") -> Codes | None:
        """It may be for some of the questions. A text is ignored."""
        return None if given is None else self._filled(given, place).codes

    def is_gold(self, gold: Codes | None) -> bool:
        return gold is not None and all(gold[each.position] is not None for each in self.deciding)

    def with_code(self, codes: Codes | None, question: Question, code: int | None) -> Codes | None:
        changed = list(codes or [None] * len(self.questions))
        changed[question.position] = code
        return packed(changed)

    def _filled(self, given: Given, place: str) -> Filled:
        codes: list[int | None] = [None] * len(self.questions)
        texts = {}
        for asked, value, at in self._each_value(given, place):
            if isinstance(asked, Question):
                codes[asked.position] = asked.code(value, at)
            elif isinstance(asked, Text) and (text := asked.text(value, at)):
                texts[asked.name] = text
        return Filled(packed(codes), texts or None)

    def _each_value(self, given: Given, place: str) -> list[tuple[Asked, Value, str]]:
        if isinstance(given, Mapping):
            named = [(self._named(name, place), value) for name, value in given.items()]
            return [(q, value, f"{place}.{q.name}") for q, value in named if value is not None]
        if len(only := self.questions or self.asked) > 1:
            names = ", ".join(repr(each.name) for each in self.asked)
            raise InvalidError(f"{place}: give a value for each question by its name ({names})")
        return [(only[0], given, place)]

    def values(self, filled: Filled) -> dict[str, Value]:
        """In the questions' order. Those that have none are left out."""
        said: dict[str, Value] = {**(filled.texts or {})}
        for question, code in zip(self.questions, filled.codes or (), strict=False):
            if code is not None:
                said[question.name] = question.value(code)
        return {each.name: said[each.name] for each in self.asked if each.name in said}

    def label(self, codes: Codes | None) -> str | None:
        """For the replies' `label`: the class, where a lone question has just one."""
        value = self.questions[0].shown(codes[0]) if codes and len(codes) == 1 else None
        return value if isinstance(value, str) else None

    def reply(self, filled: Filled) -> dict[str, Any]:
        """The fields `label` and `values`."""
        values = None if self.is_plain else self.values(filled)
        return {"label": self.label(filled.codes), "values": values}

    def words(self, filled: Filled) -> str:
        """For a sentence."""
        return repr(self.label(filled.codes) if self.is_plain else self.values(filled))

    def mirrored(self, filled: Filled) -> Filled:
        """Between the order in which swapped candidates were shown, and the item's own."""
        each = zip(self.questions, filled.codes or (), strict=False)
        return filled._replace(codes=packed([c if c is None else q.mirrored(c) for q, c in each]))

    def credit(self, codes: Codes | None, gold: Codes | None) -> float:
        """How right an answer is, from 0 to 1, in the questions to which both have a value."""
        each = zip(self.questions, codes or (), gold or (), strict=False)
        marks = [
            q.credit(ours, true) for q, ours, true in each if ours is not None and true is not None
        ]
        return sum(marks) / max(len(marks), 1)


def packed(codes: Sequence[int | None]) -> Codes | None:
    """None stands for no value at all."""
    return None if codes.count(None) == len(codes) else tuple(codes)


def overlaid(old: Codes | None, new: Codes | None) -> Codes | None:
    """`new`, with `old` for the questions that it leaves out."""
    if not (old and new):
        return new or old
    return tuple(was if code is None else code for was, code in zip(old, new, strict=True))


def _described(asked: Iterable[Asked]) -> list[dict[str, Any]]:
    return [
        {
            "name": each.name,
            "kind": each.kind,
            "classes": list(each.classes),
            "required": each.required,
            "prompt": each.prompt,
        }
        for each in asked
    ]
