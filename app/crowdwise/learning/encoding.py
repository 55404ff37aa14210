"""Turns text and named features into a matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from crowdwise.core.arrays import Floats
from crowdwise.schemas.items import FeatureValue

Features = Mapping[str, FeatureValue]
Content = tuple[str | None, Features | None]
# A dense array, or a sparse one when there is text.
Matrix = Any

_MAX_TERMS = 100_000
_MAX_CATEGORIES = 1000
_MAX_DEVIATIONS = 1e6
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words: each character is a token,
# and bigrams stand in for words. `\w` alone would cut Indic words at their vowel signs.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_TOKEN = rf"[{_UNSPACED}{_EMOJI}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+"


def _is_number(value: FeatureValue) -> bool:
    return isinstance(value, int | float)


class TableEncoder:
    """Numbers are standardised, and categories and blanks are one-hot."""

    def __init__(self, rows: Sequence[Features]) -> None:
        self._numeric = sorted({n for row in rows for n, value in row.items() if _is_number(value)})
        counts = Counter(category for row in rows for category in self._categories(row))
        self._has_text = {name for name, value in counts if value is not None}
        shared = sorted((c for c in counts if counts[c] > 1), key=lambda c: (-counts[c], repr(c)))
        self._column = {category: k for k, category in enumerate(shared[:_MAX_CATEGORIES])}
        numbers = self._numbers(rows)
        self._mean, deviation = np.nanmean(numbers, axis=0), np.nanstd(numbers, axis=0)
        self._scale = np.where(deviation > 1e-12 * np.abs(self._mean), deviation, np.inf)

    @property
    def width(self) -> int:
        return len(self._numeric) + len(self._column)

    def transform(self, rows: Sequence[Features]) -> Floats:
        matrix = np.zeros((len(rows), self.width), dtype=np.float32)
        standard = np.nan_to_num((self._numbers(rows) - self._mean) / self._scale)
        matrix[:, : len(self._numeric)] = standard.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        for position, row in enumerate(rows):
            found = [self._column[c] for c in self._categories(row) if c in self._column]
            matrix[position, len(self._numeric) :][found] = 1
        return matrix

    def check(self, rows: Sequence[Features]) -> None:
        """Text where only numbers were ever seen would silently be read as a blank."""
        numbers_only = [name for name in self._numeric if name not in self._has_text]
        for position, row in enumerate(rows):
            for name in numbers_only:
                if isinstance(value := row.get(name), str) and value:
                    raise ValueError(
                        f"items.{position}.features.{name}: this project's items have numbers "
                        f"here, not text like {value[:50]!r}"
                    )

    def _numbers(self, rows: Sequence[Features]) -> Floats:
        values = [
            [value if _is_number(value := row.get(name)) else np.nan for name in self._numeric]
            for row in rows
        ]
        return np.array(values, dtype=float).reshape(len(rows), len(self._numeric))

    def _categories(self, row: Features) -> list[tuple[str, str | None]]:
        words = [(name, value) for name, value in row.items() if isinstance(value, str) and value]
        blanks = [(name, None) for name in self._numeric if not _is_number(row.get(name))]
        return [*words, *blanks]


class Encoder:
    def __init__(self, contents: Sequence[Content]) -> None:
        self._table = TableEncoder([features or {} for _, features in contents])
        texts = [text or "" for text, _ in contents]
        terms = TfidfVectorizer(
            token_pattern=_TOKEN,
            ngram_range=(1, 2),
            max_features=_MAX_TERMS,
            sublinear_tf=True,
            dtype=np.float32,
        )
        self._terms = terms.fit(texts) if any(map(terms.build_tokenizer(), texts)) else None

    @property
    def is_empty(self) -> bool:
        return self._terms is None and not self._table.width

    def check(self, contents: Sequence[Content]) -> None:
        self._table.check([features or {} for _, features in contents])

    def transform(self, contents: Sequence[Content]) -> Matrix:
        table = self._table.transform([features or {} for _, features in contents])
        if self._terms is None:
            return table
        terms = self._terms.transform([text or "" for text, _ in contents])
        # A text's row has length 1, and the features together get about the same.
        scaled = sparse.csr_matrix(table / np.float32(np.sqrt(max(self._table.width, 1))))
        return sparse.hstack([terms, scaled], format="csr")
