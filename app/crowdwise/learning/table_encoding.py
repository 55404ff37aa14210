"""Turns named features into columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.learning.model_file import Description
from crowdwise.schemas.items import FeatureValue

Features = Mapping[str, FeatureValue]
# A feature's name, with one of its words or None for a blank.
Category = tuple[str, str | None]

MAX_DEVIATIONS = 1e6
_MAX_CATEGORIES = 1000


@dataclass(frozen=True)
class TableEncoder:
    """Numbers are standardised, and categories and blanks are one-hot."""

    numeric: list[str]
    numbers_only: list[str]
    """The numeric features that never held text."""
    mean: Floats
    scale: Floats
    column: dict[Category, int]

    @classmethod
    def fit(cls, rows: Sequence[Features]) -> Self:
        numeric = sorted({name for row in rows for name, value in row.items() if _is_number(value)})
        counts = Counter(category for row in rows for category in _categories(row, numeric))
        has_text = {name for name, value in counts if value is not None}
        shared = sorted((c for c in counts if counts[c] > 1), key=lambda c: (-counts[c], repr(c)))
        numbers = _numbers(rows, numeric)
        mean, deviation = np.nanmean(numbers, axis=0), np.nanstd(numbers, axis=0)
        return cls(
            numeric=numeric,
            numbers_only=[name for name in numeric if name not in has_text],
            mean=mean,
            scale=np.where(deviation > 1e-12 * np.abs(mean), deviation, np.inf),
            column={category: k for k, category in enumerate(shared[:_MAX_CATEGORIES])},
        )

    @classmethod
    def restore(cls, stored: Description) -> Self:
        column = {(name, word): k for k, (name, word) in enumerate(stored["column"])}
        return cls(
            stored["numeric"], stored["numbers_only"], stored["mean"], stored["scale"], column
        )

    def describe(self) -> Description:
        return vars(self) | {"column": list(self.column)}

    @property
    def width(self) -> int:
        return len(self.numeric) + len(self.column)

    def transform(self, rows: Sequence[Features]) -> Floats:
        matrix = np.zeros((len(rows), self.width), dtype=np.float32)
        standard = np.nan_to_num((_numbers(rows, self.numeric) - self.mean) / self.scale)
        matrix[:, : len(self.numeric)] = standard.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        for position, row in enumerate(rows if self.column else ()):
            found = [self.column[c] for c in _categories(row, self.numeric) if c in self.column]
            matrix[position, len(self.numeric) :][found] = 1
        return matrix

    def check(self, row: Features) -> None:
        """Text where only numbers were ever seen would silently be read as a blank."""
        for name in self.numbers_only:
            if isinstance(value := row.get(name), str) and value:
                raise ValueError(
                    f"features.{name}: this project's items have numbers here, "
                    f"not text like {value[:50]!r}"
                )


def _is_number(value: FeatureValue) -> bool:
    return isinstance(value, int | float)


def _numbers(rows: Sequence[Features], numeric: list[str]) -> Floats:
    values = [
        [value if _is_number(value := row.get(name)) else np.nan for name in numeric]
        for row in rows
    ]
    return np.array(values, dtype=float).reshape(len(rows), len(numeric))


def _categories(row: Features, numeric: list[str]) -> list[Category]:
    words = [(name, value) for name, value in row.items() if isinstance(value, str) and value]
    blanks = [(name, None) for name in numeric if not _is_number(row.get(name))]
    return [*words, *blanks]
