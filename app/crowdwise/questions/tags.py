"""Any number of the classes: a yes or a no for each. A code has one bit for each tag."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdwise.core.arrays import Floats, Ints
from crowdwise.errors import InvalidError
from crowdwise.questions.base import Question
from crowdwise.schemas.questions import Value

SEPARATOR = ";"


class Tags(Question):
    kind = "tags"
    usual_columns = ("tags", "labels")
    told_to_models = "Give a list of all these tags that apply, which may be empty:"
    exclusive = False

    def fault(self) -> str | None:
        if joined := [name for name in self.classes if SEPARATOR in name]:
            return f"has the tag {joined[0]!r}, but tables need {SEPARATOR!r} to keep tags apart"
        return None if self.classes else "needs at least one tag"

    def reply_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": super().reply_schema()}

    def reply_tokens(self) -> int:
        return len(str(list(self.classes)).encode())

    @property
    def variables(self) -> int:
        return len(self.classes)

    @property
    def class_count(self) -> int:
        return 2

    def code(self, value: Value, place: str = "label") -> int:
        if isinstance(value, str):
            raise InvalidError(f"{place}: {self.name!r} takes a list of tags, which may be empty")
        return sum({1 << self.index(name, place) for name in value})

    def value(self, code: int) -> list[str]:
        return [self.classes[tag] for tag in self.classes_in(code)]

    def words(self, code: int) -> str:
        return SEPARATOR.join(self.value(code))

    @classmethod
    def from_words(cls, words: str) -> Value:
        return [name.strip() for name in words.split(SEPARATOR) if name.strip()]

    def credit(self, code: int, truth: int) -> float:
        """The share that both have, of the tags that either has."""
        return (code & truth).bit_count() / (code | truth).bit_count() if code | truth else 1

    def slips(self, code: int) -> list[int]:
        """One tag is added or, more often, forgotten."""
        count = len(self.classes)
        return [code ^ 1 << tag for tag in (*range(count), *self.classes_in(code) * count)]

    def stratum(self, code: int) -> int:
        return min(code.bit_count(), len(self.classes) - 1)

    def is_code(self, code: int) -> bool:
        return 0 <= code < 1 << len(self.classes)

    def classes_in(self, code: int) -> list[int]:
        return [tag for tag in range(code.bit_length()) if code >> tag & 1]

    def recoded(self, code: int, heirs: Sequence[int]) -> int:
        return sum({1 << heirs[tag] for tag in self.classes_in(code)})

    def split(self, codes: Sequence[int]) -> Ints:
        size = (self.variables + 7) // 8
        packed = np.frombuffer(b"".join(code.to_bytes(size, "little") for code in codes), np.uint8)
        bits = np.unpackbits(packed.reshape(-1, size), 1, self.variables, "little")
        return bits.astype(int)

    def join(self, labels: Ints) -> list[int]:
        packed = np.packbits(labels.astype(bool), 1, "little")
        return [int.from_bytes(row.tobytes(), "little") for row in packed]

    def chances(self, posterior: Floats) -> Floats:
        return posterior[:, 1::2]

    def beliefs(self, chances: Floats) -> Floats:
        return np.stack([1 - chances, chances], axis=2).reshape(len(chances), self.width)
