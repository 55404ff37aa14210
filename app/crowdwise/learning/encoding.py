"""Turns text, named features and embeddings into one matrix."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from crowdwise.core.arrays import Bools, Floats
from crowdwise.learning.embedding import Embeddings
from crowdwise.learning.model_file import Description
from crowdwise.learning.table_encoding import MAX_DEVIATIONS, Features, TableEncoder

# The text is None where a sentence model has read it instead.
Content = tuple[str | None, Features | None]
# A dense array, or a sparse one when there are terms.
Matrix = Any

_MAX_TERMS = 100_000
# Counting every term of more texts than this takes long, and gigabytes, to find the same ones.
_TEXTS_FOR_VOCABULARY = 20_000
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words: each character is a token,
# and bigrams stand in for words. `\w` alone would cut Indic words at their vowel signs.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_TOKEN = rf"[{_UNSPACED}{_EMOJI}]|(?:[^\W{_UNSPACED}]+|[{_MARKS}])+"


def present(vectors: Floats) -> Bools:
    """Which items have this embedding. (N, D) → (N,)."""
    return np.asarray(np.isfinite(vectors[:, :1]).any(axis=1))


class Centring(NamedTuple):
    """Moves vectors to a mean of 0 and a mean squared length of 1, which keeps their geometry.

    What all of a project's items have in common then adds nothing to their similarity.
    """

    mean: Floats
    scale: float

    @classmethod
    def fit(cls, vectors: Floats) -> Self:
        known = vectors[present(vectors)]
        mean, spread = known.mean(axis=0, dtype=float), known.var(axis=0, dtype=float).sum()
        return cls(mean, float(np.sqrt(spread)) or 1.0)

    def transform(self, vectors: Floats | None, count: int) -> Floats:
        """An item without a vector lies at the mean."""
        if vectors is None or not vectors.size:
            return np.zeros((count, len(self.mean)), dtype=np.float32)
        centred = np.nan_to_num((vectors - self.mean) / self.scale, copy=False)
        return centred.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS, out=centred).astype(np.float32)


@dataclass(frozen=True)
class Encoder:
    table: TableEncoder
    terms: TfidfVectorizer | None
    embedded: dict[str, Centring]
    """For each kind of embedding that some item has."""

    @classmethod
    def fit(cls, contents: Sequence[Content], embeddings: Embeddings | None = None) -> Self:
        texts, terms = [text or "" for text, _ in contents], _vectoriser(_TOKEN)
        if len(texts) > _TEXTS_FOR_VOCABULARY:
            texts = [text for text in texts if text]
            texts = random.Random(0).sample(texts, min(len(texts), _TEXTS_FOR_VOCABULARY))
        return cls(
            TableEncoder.fit([features or {} for _, features in contents]),
            terms.fit(texts) if any(map(terms.build_tokenizer(), texts)) else None,
            {kind: Centring.fit(each) for kind, each in (embeddings or {}).items() if each.size},
        )

    @classmethod
    def restore(cls, stored: Description) -> Self:
        terms = None
        if stored["terms"]:
            terms = _vectoriser(stored["terms"]["token"], stored["terms"]["vocabulary"])
            terms.idf_ = stored["terms"]["idf"]
        embedded = {kind: Centring(**each) for kind, each in stored["embedded"].items()}
        return cls(TableEncoder.restore(stored["table"]), terms, embedded)

    def describe(self) -> Description:
        terms = self.terms and {
            "token": self.terms.token_pattern,
            "vocabulary": self.terms.get_feature_names_out().tolist(),
            "idf": self.terms.idf_,
        }
        embedded = {kind: each._asdict() for kind, each in self.embedded.items()}
        return {"table": self.table.describe(), "terms": terms, "embedded": embedded}

    @property
    def is_empty(self) -> bool:
        return self.terms is None and not self.table.width and not self.embedded

    def transform(
        self, contents: Sequence[Content], embeddings: Embeddings | None = None
    ) -> Matrix:
        table = self.table.transform([features or {} for _, features in contents])
        if self.terms is None and not self.embedded:
            return table
        # A text's row has length 1, and the features together get about the same.
        blocks = [table / np.float32(np.sqrt(max(self.table.width, 1)))]
        for kind, centring in self.embedded.items():
            blocks.append(centring.transform((embeddings or {}).get(kind), len(contents)))
        if self.terms is None:
            return np.hstack(blocks)
        terms = self.terms.transform([text or "" for text, _ in contents])
        return sparse.hstack([terms, *map(sparse.csr_matrix, blocks)], format="csr")


def _vectoriser(token: str, vocabulary: list[str] | None = None) -> TfidfVectorizer:
    return TfidfVectorizer(
        token_pattern=token,
        ngram_range=(1, 2),
        max_features=_MAX_TERMS,
        sublinear_tf=True,
        dtype=np.float32,
        vocabulary=vocabulary,
    )
