"""Sequences that are kept on disk, so that a file of any length is read in little memory."""

import os
import pickle
import threading
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, compress, islice, pairwise
from operator import eq
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar, overload

from crowdwise.formats.reading import limits

Value = TypeVar("Value")
Other = TypeVar("Other")

_MOST_IN_CHUNK = 1000
_CHUNK_BYTES = 2**18
# Of all of a table's columns together, which are read side by side.
_BLOCK_CELLS, _BLOCK_BYTES = 500_000, 2**22
_GROWTH = 16
_UNWRITTEN_BYTES, _FILE_BYTES = 2**22, 2**27


class Chunks(Sequence[Value]):
    """Loads a chunk at a time. It is quick to go through in order, and slow to jump about in."""

    def __init__(self, ends: Sequence[int], load: Callable[[int], list[Value]]) -> None:
        """`ends` starts with 0, and then has the position after each chunk."""
        self._ends, self._load = ends, load
        self._latest: tuple[int, list[Value]] = (-1, [])

    def __len__(self) -> int:
        return self._ends[-1]

    def chunks(self) -> Iterator[list[Value]]:
        return map(self._load, range(len(self._ends) - 1))

    def __iter__(self) -> Iterator[Value]:
        return chain.from_iterable(self.chunks())

    @overload
    def __getitem__(self, at: int) -> Value: ...
    @overload
    def __getitem__(self, at: slice) -> list[Value]: ...
    def __getitem__(self, at: int | slice) -> Value | list[Value]:
        wanted = range(len(self))[at]
        if isinstance(wanted, int):
            start, chunk = self._around(wanted)
            return chunk[wanted - start]
        if wanted.step != 1:
            return [self[position] for position in wanted]
        values: list[Value] = []
        while (position := wanted.start + len(values)) < wanted.stop:
            start, chunk = self._around(position)
            values += chunk[position - start : wanted.stop - start]
        return values

    def _around(self, position: int) -> tuple[int, list[Value]]:
        number, latest = bisect_right(self._ends, position) - 1, self._latest
        if latest[0] != number:
            self._latest = latest = (number, self._load(number))
        return self._ends[number], latest[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def map(self, convert: Callable[[Value], Other]) -> "Chunks[Other]":
        """Converts anew at each reading."""
        load = self._load
        return Chunks(self._ends, lambda number: list(map(convert, load(number))))

    def kept(self, flags: bytes | bytearray) -> "Chunks[Value]":
        """Those whose flag is 1."""
        ends, load = self._ends, self._load
        counts = (flags.count(1, start, end) for start, end in pairwise(ends))
        return Chunks(
            array("q", accumulate(counts, initial=0)),
            lambda number: list(compress(load(number), flags[ends[number] : ends[number + 1]])),
        )

    def after(self, count: int) -> "Chunks[Value]":
        ends, load = self._ends, self._load
        return Chunks(
            array("q", (max(end - count, 0) for end in ends)),
            lambda number: load(number)[max(count - ends[number], 0) :],
        )


class Spool(Chunks[Value]):
    """What is read from it is a copy."""

    def __init__(
        self,
        values: Iterable[Value] = (),
        beside: int = 1,
        check: Callable[[int, list[Value]], None] = lambda start, chunk: None,
    ) -> None:
        """`beside` is how many such spools will be read side by side.

        `check` sees each chunk of `values`, with its position.
        """

        def keep(chunk: list[Value]) -> int:
            check(len(self), chunk)
            return self.add(chunk)

        files: list[_File] = []
        offsets = array("q")
        self._files, self._offsets, self._written = files, offsets, array("q", [0])
        self.size = 0
        super().__init__(self._written, lambda number: files[number].load(offsets[number]))
        in_batches(values, keep, _most(beside), min(_CHUNK_BYTES, _BLOCK_BYTES // beside))

    def add(self, chunk: list[Value]) -> int:
        """Returns its size in bytes."""
        try:
            content = pickle.dumps(chunk, pickle.HIGHEST_PROTOCOL)
        except RecursionError as error:
            raise limits.nested_too_deeply("a cell") from error
        file = _File.current()
        self._offsets.append(file.append(content))
        self._files.append(file)
        self._written.append(len(self) + len(chunk))
        self.size += len(content)
        return len(content)


def _most(beside: int) -> int:
    return max(1, min(_MOST_IN_CHUNK, _BLOCK_CELLS // beside))


def in_batches(
    values: Iterable[Value], keep: Callable[[list[Value]], int], most: int, size: int
) -> None:
    """`keep` returns a batch's size in bytes, by which the next is cut to about `size`."""
    remaining, count = iter(values), 1
    while batch := list(islice(remaining, count)):
        count = max(1, min(most, _GROWTH * count, size * count // keep(batch)))


def by_column(rows: Iterable[Sequence[Any]], width: int) -> list[Spool[Any]]:
    columns: list[Spool[Any]] = [Spool() for _ in range(width)]

    def keep(block: list[Sequence[Any]]) -> int:
        parts = zip(columns, zip(*block, strict=True), strict=True)
        return sum(column.add(list(cells)) for column, cells in parts)

    in_batches(rows, keep, _most(width), _BLOCK_BYTES)
    return columns


class _File:
    """Spools share files, since a table has more columns than a process may open files.

    A file has no name, so only this process can write what is unpickled, and a kill leaves nothing
    behind. It is closed with the last of its spools.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_UNWRITTEN_BYTES)  # noqa: SIM115
        self._size, self._lock = 0, threading.Lock()
        weakref.finalize(self, self._file.close)

    @classmethod
    def current(cls) -> "_File":
        file = _by_process.get(os.getpid())
        if file is None or file._size > _FILE_BYTES:
            file = _by_process[os.getpid()] = cls()
        return file

    def append(self, content: bytes) -> int:
        with self._lock:
            offset, self._size = self._size, self._size + len(content)
            self._file.seek(offset)
            self._file.write(content)
            self._file.flush()
        return offset

    def load(self, offset: int) -> list[Any]:
        with self._lock:
            self._file.seek(offset)
            chunk: list[Any] = pickle.load(self._file)
        return chunk


_by_process: weakref.WeakValueDictionary[int, _File] = weakref.WeakValueDictionary()
