"""Finds the rows that share a key, with a few bytes of memory for each row."""

import heapq
from array import array
from collections.abc import Iterable, Iterator
from itertools import count, groupby, islice
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from crowdwise.formats.reading.spool import Spool, in_batches

Value = TypeVar("Value")
Key = str | tuple[str | None, ...] | None

_KEYS_AT_ONCE = 200
_MOST_IN_RUN, _RUN_BYTES = 50_000, 2**23
_RUNS_MERGED = 200


class Groups:
    """Keys are told apart by 128 bits of hashes."""

    def __init__(self, keys: Iterable[Key]) -> None:
        texts, one, other = map(repr, keys), array("q"), array("q")
        while batch := list(islice(texts, _KEYS_AT_ONCE)):
            one.extend(map(hash, batch))
            other.extend([hash(text + " ") for text in batch])
        self.firsts = _firsts(np.asarray(one), np.asarray(other))
        """By row, the first with the same key."""
        self.are_first = (self.firsts == np.arange(len(one), dtype=np.int32)).tobytes()
        self.count = self.are_first.count(1)
        self.repeats = len(one) - self.count

    def of(self, values: Iterable[Value]) -> Iterator[Iterator[tuple[int, int, Value]]]:
        """For each key in order of appearance: its first row, and each of its rows and values."""
        rows: Iterable[tuple[int, int, Value]] = zip(self.firsts.data, count(), values)
        if np.any(self.firsts[1:] < self.firsts[:-1]):
            rows = in_order(rows)
        return map(itemgetter(1), groupby(rows, itemgetter(0)))

    def numbers(self) -> Iterator[int]:
        """By row, how often its key has occurred so far."""
        seen = array("i", [0]) * len(self.firsts)
        for first in self.firsts.data:
            seen[first] += 1
            yield seen[first]


def _firsts(one: Any, other: Any) -> Any:
    if np.diff(np.sort(one)).all():
        return np.arange(len(one), dtype=np.int32)
    order = np.lexsort((other, one)).astype(np.int32)
    starts = np.ones(len(order), dtype=bool)
    starts[1:] = np.diff(one[order]) != 0
    starts[1:] |= np.diff(other[order]) != 0
    firsts = np.empty_like(order)
    firsts[order] = order[starts][np.cumsum(starts, dtype=np.int32) - 1]
    return firsts


Numbered = TypeVar("Numbered", bound=tuple[Any, ...])


def in_order(entries: Iterable[Numbered]) -> Iterator[Numbered]:
    """Sorted on disk by their first members. Equals keep their order."""
    runs: list[Spool[Numbered]] = []

    def keep(run: list[Numbered]) -> int:
        runs.append(Spool(sorted(run, key=itemgetter(0)), beside=_RUNS_MERGED))
        return runs[-1].size

    in_batches(entries, keep, _MOST_IN_RUN, _RUN_BYTES)
    return heapq.merge(*runs, key=itemgetter(0))
