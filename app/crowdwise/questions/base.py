"""What every kind of question has, and how one that is aggregated reduces to variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints, Votes
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.scale import UNORDERED, Scale
from crowdwise.core.item_tables import MOST_KEPT_WHOLE
from crowdwise.errors import InvalidError
from crowdwise.schemas.questions import USUAL_NAME, Kind, Value

# Posteriors are stored as float32, so they are rounded to this many decimals before comparing.
PLACES = 6
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Asked:
    name: str
    classes: tuple[str, ...]
    required: bool = True
    prompt: str = ""

    kind: ClassVar[Kind]
    usual_columns: ClassVar[tuple[str, ...]] = ()
    """What files call such a question's column."""
    told_to_models: ClassVar[str] = "Choose one of these classes:"
    most_classes: ClassVar[int] = 300
    """A retrain holds every item's probability for each, unless they can be `Condensed`."""

    def __post_init__(self) -> None:
        if len(self.classes) > self.most_classes:
            raise InvalidError(
                f"the question {self.name!r} takes at most {self.most_classes} classes"
            )
        if fault := self.fault():
            raise InvalidError(f"the question {self.name!r} {fault}")

    def fault(self) -> str | None:
        return None

    @classmethod
    def classes_among(cls, labels: Sequence[str]) -> list[str]:
        """As far as the labels that were given show them."""
        return list(labels)

    def reply_schema(self) -> dict[str, Any]:
        """Of a value, as JSON Schema."""
        return {"type": "string", "enum": list(self.classes)}

    def reply_tokens(self) -> int:
        """The most that a language model needs for a value. No token is shorter than a byte."""
        return max(len(name.encode()) for name in self.classes)


class Decision(NamedTuple):
    """For N items."""

    labels: Ints
    """(N, variables)."""
    confidence: Floats
    """(N,): the chance that all of them are right."""


@dataclass(frozen=True)
class Question(Asked):
    """One that is aggregated. Unless its kind says otherwise, it is one categorical variable.

    A *value* is what the API takes and gives. A *code* is the whole number that is stored for it.
    An item's prior and posterior have `width` entries: each variable's classes in turn.
    """

    position: int = 0
    """Among the project's aggregated questions."""
    alone: bool = True
    """There is no other of those."""

    compares: ClassVar[bool] = False
    """It is about the item's two candidates, which are shown in either order. Their systems are
    ranked, so people are first asked about the items in a random order."""
    fixed_classes: ClassVar[bool] = False
    exclusive: ClassVar[bool] = True
    """A value is exactly one of the classes, so their probabilities sum to 1."""
    scale: ClassVar[Scale] = UNORDERED

    def fault(self) -> str | None:
        return "needs at least two classes" if len(self.classes) < 2 else None

    @property
    def variables(self) -> int:
        return 1

    @property
    def stars(self) -> int | None:
        """How many, if its classes are that many stars."""
        return None

    @property
    def class_count(self) -> int:
        """Of each variable."""
        return len(self.classes)

    @property
    def width(self) -> int:
        return self.variables * self.class_count

    @property
    def is_wide(self) -> bool:
        """Its priors and posteriors are `Condensed`. A median needs every class."""
        return self.class_count > MOST_KEPT_WHOLE and not self.scale.ordered

    @property
    def owner(self) -> str:
        """Whose its classes are, in a message."""
        return "this project" if self.name == USUAL_NAME else f"the question {self.name!r}"

    def code(self, value: Value, place: str = "label") -> int:
        if not isinstance(value, str):
            raise InvalidError(f"{place}: {self.name!r} takes one class, not a list")
        return self.index(value, place)

    def index(self, name: str, place: str = "label") -> int:
        if name not in self.classes:
            choices = ", ".join(repr(each) for each in self.classes[:_NAMES_SHOWN])
            more = ", …" if len(self.classes) > _NAMES_SHOWN else ""
            raise InvalidError(
                f"{place}: {name[:200]!r} is not a class of {self.owner} ({choices}{more})"
            )
        return self.classes.index(name)

    def value(self, code: int) -> Value:
        return self.classes[code]

    def shown(self, code: int | None) -> Value | None:
        return None if code is None else self.value(code)

    def words(self, code: int) -> str:
        """For a sentence, or a cell of a table."""
        return self.classes[code]

    @classmethod
    def from_words(cls, words: str) -> Value:
        return words

    def code_of(self, codes: Sequence[int | None] | None) -> int | None:
        """Its own, among those of all the questions."""
        return codes[self.position] if codes else None

    def credit(self, code: int, truth: int) -> float:
        return float(code == truth)

    def slips(self, code: int) -> list[int]:
        """What a simulated annotator may answer by mistake, each as likely."""
        return [other for other in range(len(self.classes)) if other != code]

    def stratum(self, code: int) -> int:
        """Under len(classes). Labels of one stratum are taken to be wrong about as often."""
        return code

    @classmethod
    def usual_spelling(cls, written: str) -> str | None:
        """The class that other tools write in this way."""
        return None

    def is_code(self, code: int) -> bool:
        return 0 <= code < len(self.classes)

    def classes_in(self, code: int) -> list[int]:
        return [code]

    def recoded(self, code: int, heirs: Sequence[int]) -> int:
        """Once each class has moved to its heir's position."""
        return heirs[code]

    def mirrored(self, code: int) -> int:
        """What the same answer means when the candidates change places."""
        return code

    def split(self, codes: Sequence[int]) -> Ints:
        """Each variable's class. → (len(codes), variables)."""
        return np.array(codes, dtype=int).reshape(-1, 1)

    def join(self, labels: Ints) -> list[int]:
        """The reverse of `split`."""
        return list(labels[:, 0].tolist())

    def by_variable(self, beliefs: Floats) -> Floats:
        """(N, width) → (N, variables, class_count)."""
        return beliefs.reshape(len(beliefs), self.variables, self.class_count)

    def certain(self, codes: Sequence[int]) -> Floats:
        """The posterior that leaves no doubt. → (len(codes), width)."""
        chosen = self.split(codes)[:, :, None] == np.arange(self.class_count)
        return np.asarray(chosen, dtype=float).reshape(len(codes), self.width)

    def blank_skill(self) -> BayesianSkill:
        """What `auto` assumes of everyone before its first retrain."""
        return BayesianSkill.blank(self.class_count).on(self.scale)

    def decide(self, posterior: Floats) -> Decision:
        """posterior (N, width)."""
        chances = self.by_variable(posterior)
        labels = self._best(chances.astype("<f4").astype(float).round(PLACES))
        return Decision(
            labels, np.take_along_axis(chances, labels[:, :, None], 2).prod(axis=(1, 2))
        )

    def _best(self, chances: Floats) -> Ints:
        """(N, variables, class_count) → (N, variables)."""
        best: Ints = chances.argmax(axis=2)
        return best

    def chances(self, posterior: Floats) -> Floats:
        """One for each of `classes`. (N, width) → (N, len(classes))."""
        return posterior

    def beliefs(self, chances: Floats) -> Floats:
        """The reverse of `chances`."""
        return chances

    def is_backed(self, votes: Votes, labels: Ints) -> Bools:
        """Whether these votes, on variables, leave room for each one's label. Both are flat."""
        backing = votes.item[votes.label == labels[votes.item]]
        return np.bincount(backing, minlength=len(labels)) > 0
