"""Turns text, named features and embeddings into one matrix."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from crowdwise.core.arrays import Bools, Floats
from crowdwise.learning.embedding import Embeddings
from crowdwise.learning.model_file import Description
from crowdwise.learning.table_encoding import MAX_DEVIATIONS, Features, TableEncoder

# The text is None where a sentence model has read it instead.
Content = tuple[str | None, Features | None]
# A dense array, a sparse one when there are terms, or `Views` when there are sentences too.
Matrix = Any
View = Literal["words", "sentences"]

_BLOCK = 2000
_MAX_TERMS = 100_000
# Counting every term of more texts than this takes long, and gigabytes, to find the same ones.
_TEXTS_FOR_VOCABULARY = 20_000
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words: each character is a token,
# and bigrams stand in for words. `\w` alone would cut Indic words at their vowel signs.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_TOKEN = rf"[{_UNSPACED}{_EMOJI}]|(?:[^\W{_UNSPACED}]+|[{_MARKS}])+"


@dataclass(frozen=True)
class Views:
    """The items twice over: with their texts as terms, and as a sentence model's vectors."""

    words: Matrix
    sentences: Floats

    def __getitem__(self, rows: Any) -> "Views":
        return Views(self.words[rows], self.sentences[rows])

    @property
    def shape(self) -> tuple[int]:
        return (len(self.sentences),)


def view_of(matrix: Matrix, view: View) -> Matrix:
    return getattr(matrix, view) if isinstance(matrix, Views) else matrix


def row_blocks(count: int) -> list[slice]:
    """A copy of all the rows at double precision would be most of a retrain's memory."""
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]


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
        known = np.flatnonzero(present(vectors))
        parts = [known[block] for block in row_blocks(len(known))]
        mean = np.sum([vectors[part].sum(axis=0, dtype=float) for part in parts], 0) / len(known)
        spread = sum(((vectors[part] - mean) ** 2).sum() for part in parts) / len(known)
        return cls(mean, float(np.sqrt(spread)) or 1.0)

    def transform(self, vectors: Floats | None, count: int) -> Floats:
        """An item without a vector lies at the mean."""
        centred = np.zeros((count, len(self.mean)), dtype=np.float32)
        if vectors is not None and vectors.size:
            for block in row_blocks(count):
                moved = np.nan_to_num((vectors[block] - self.mean) / self.scale, copy=False)
                centred[block] = moved.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return centred


@dataclass(frozen=True)
class Encoder:
    table: TableEncoder
    terms: TfidfVectorizer | None
    embedded: dict[str, Centring]
    """For each kind of embedding that some item has."""
    sentences: Centring | None = None
    """For the texts' embedding, where there are terms too."""

    @classmethod
    def fit(cls, contents: Sequence[Content], embeddings: Embeddings | None = None) -> Self:
        texts, terms = [text or "" for text, _ in contents], _vectoriser(_TOKEN)
        if len(texts) > _TEXTS_FOR_VOCABULARY:
            texts = [text for text in texts if text]
            texts = random.Random(0).sample(texts, min(len(texts), _TEXTS_FOR_VOCABULARY))
        table = TableEncoder.fit([features or {} for _, features in contents])
        embedded = {kind: Centring.fit(v) for kind, v in (embeddings or {}).items() if v.size}
        if not any(map(terms.build_tokenizer(), texts)):
            return cls(table, None, embedded)
        sentences = embedded.pop("text", None)
        return cls(table, terms.fit(texts), embedded, sentences)

    @classmethod
    def restore(cls, stored: Description) -> Self:
        terms = None
        if stored["terms"]:
            terms = _vectoriser(stored["terms"]["token"], stored["terms"]["vocabulary"])
            terms.idf_ = stored["terms"]["idf"]
        embedded = {kind: Centring(**each) for kind, each in stored["embedded"].items()}
        sentences = Centring(**stored["sentences"]) if stored.get("sentences") else None
        return cls(TableEncoder.restore(stored["table"]), terms, embedded, sentences)

    def describe(self) -> Description:
        terms = self.terms and {
            "token": self.terms.token_pattern,
            "vocabulary": self.terms.get_feature_names_out().tolist(),
            "idf": self.terms.idf_,
        }
        embedded = {kind: each._asdict() for kind, each in self.embedded.items()}
        described = {"table": self.table.describe(), "terms": terms, "embedded": embedded}
        return described | ({"sentences": self.sentences._asdict()} if self.sentences else {})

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
        terms = _weighted(self.terms, [text or "" for text, _ in contents])
        words = sparse.hstack([terms, *map(sparse.csr_matrix, blocks)], format="csr")
        if self.sentences is None:
            return words
        sentences = self.sentences.transform((embeddings or {}).get("text"), len(contents))
        has_more = self.table.width or self.embedded
        return Views(words, np.hstack([*blocks, sentences]) if has_more else sentences)


def _weighted(terms: TfidfVectorizer, texts: Sequence[str]) -> Matrix:
    """`terms.transform`, without its loop over every term in Python."""
    tokenise, column_of, parts = terms.build_tokenizer(), terms.vocabulary_.get, []
    for block in row_blocks(len(texts)):
        tokens = [tokenise(text.lower()) for text in texts[block]]
        found = [[*each, *map(" ".join, pairwise(each))] for each in tokens]
        columns = np.fromiter(map(column_of, chain.from_iterable(found), repeat(-1)), np.int32)
        rows, known = np.arange(len(found)).repeat(list(map(len, found))), columns >= 0
        counts = np.ones(known.sum(), np.float32), (rows[known], columns[known])
        parts.append(sparse.csr_matrix(counts, (len(found), len(terms.idf_))))
    weigh = TfidfTransformer(sublinear_tf=True)
    weigh.idf_ = terms.idf_
    return weigh.transform(sparse.vstack(parts, format="csr"), copy=False)


def _vectoriser(token: str, vocabulary: list[str] | None = None) -> TfidfVectorizer:
    return TfidfVectorizer(
        token_pattern=token,
        ngram_range=(1, 2),
        max_features=_MAX_TERMS,
        sublinear_tf=True,
        dtype=np.float32,
        vocabulary=vocabulary,
    )
