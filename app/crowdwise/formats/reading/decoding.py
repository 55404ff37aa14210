"""Bytes to text."""

import codecs
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import BinaryIO, TextIO

from crowdwise.errors import InvalidError
from crowdwise.progress import Report

Opener = Callable[[], BinaryIO]

_BLOCK = 2**18
_SAMPLE = 2**20
_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE
# Code pages cannot be told apart by validity, so any other has to be named.
_CODE_PAGE = "cp1252"
_DETECTED = ["utf_8", "utf_16", "utf_32", _CODE_PAGE]
_WAY_OUT = "save it as UTF-8, or set the option `encoding`, such as cp1251, cp932 or utf-16-le"


@dataclass(frozen=True)
class Text:
    """A file that is known to be valid in its encoding. Line breaks stay as they are."""

    source: Opener
    encoding: str
    skipped: int = 0

    @cached_property
    def _size(self) -> int:
        with self.source() as file:
            return file.seek(0, io.SEEK_END)

    def _open(self) -> TextIO:
        file = io.TextIOWrapper(self.source(), self.encoding, newline="")
        file.read(self.skipped)
        return file

    def start(self, length: int = -1) -> str:
        with self._open() as file:
            return file.read(length)

    def after(self, length: int) -> "Text":
        return replace(self, skipped=self.skipped + length)

    def blocks(self, report: Report = lambda done: None) -> Iterator[str]:
        with self._open() as file:
            while block := file.read(_BLOCK):
                report(file.buffer.tell() / self._size)
                yield block

    def lines(self, report: Report = lambda done: None) -> Iterator[str]:
        def batches() -> Iterator[list[str]]:
            with self._open() as file:
                while batch := file.readlines(_BLOCK):
                    report(file.buffer.tell() / self._size)
                    yield batch

        return chain.from_iterable(batches())


def read_text(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    """All of a small file, which may be a pipe; and notes."""
    text, notes = decode(partial(io.BytesIO, path.read_bytes()), path.name, encoding)
    return text.start(), notes


def decode(source: Opener, name: str, encoding: str | None) -> tuple[Text, list[str]]:
    """The text, and a note if its encoding was a guess."""
    text = _checked(source, name, encoding or _detected(source, name))
    if (position := _first(text, lambda block: block.find("\0"))) is not None:
        raise InvalidError(
            f"{name}, line {_line_of(text, position)}: there is a NUL character; remove it, or if "
            f"the file is in another encoding, {_WAY_OUT}"
        )
    notes = [_note_on_guess(text)] if not encoding and text.encoding == _CODE_PAGE else []
    return text.after(text.start(1) == "\ufeff"), notes


def _detected(source: Opener, name: str) -> str:
    """By the first part of the file that is not ASCII, up to the end of a character."""
    from charset_normalizer import from_bytes

    with source() as file:
        parts = iter(partial(file.read, _SAMPLE), b"")
        sample = bytearray(next(filterfalse(bytes.isascii, parts), b""))
        while not sample[-2:].isascii() and (more := file.read(4)):
            sample += more
    # With no chunks, only the byte-order mark and validity decide. Given some, the library judges
    # how natural the text looks, and prefers cp1252 for UTF-8 with a few rare characters.
    match = from_bytes(
        sample, steps=1, chunk_size=0, cp_isolation=_DETECTED, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InvalidError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; {_WAY_OUT}")
    return match.encoding


def _checked(source: Opener, name: str, encoding: str) -> Text:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
        codec = codecs.lookup(encoding).name
    except LookupError as error:
        raise InvalidError(f"there is no text encoding called {encoding!r}") from error
    with source() as file:
        # Read as a stream, these two need a mark or their byte order's name.
        if codec in ("utf-16", "utf-32") and not file.read(4).startswith(_MARKS):
            codec += "-le"
    if line := _invalid_line(source, codec):
        raise InvalidError(f"{name}, line {line}: this is not {encoding} text")
    return Text(source, codec)


def _invalid_line(source: Opener, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with source() as file:
        try:
            for block in iter(partial(file.read, _BLOCK), b""):
                line += block.count(b"\n")
                decoder.decode(block)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line - error.object.count(b"\n", error.start)
        except UnicodeError:
            return 1
    return None


def _first(text: Text, find: Callable[[str], int]) -> int | None:
    for number, block in enumerate(text.blocks()):
        if (position := find(block)) >= 0:
            return number * _BLOCK + position
    return None


def _line_of(text: Text, position: int) -> int:
    blocks = zip(range(position, 0, -_BLOCK), text.blocks(), strict=False)
    return 1 + sum(block.count("\n", 0, rest) for rest, block in blocks)


def _note_on_guess(text: Text) -> str:
    def find(block: str) -> int:
        return -1 if block.isascii() else [letter.isascii() for letter in block].index(False)

    first = _first(text, find) or 0
    with text.source() as file:
        sample = file.read(first + 25 - file.seek(max(first - 15, 0))).decode(_CODE_PAGE)
    return f"The file was read as {_CODE_PAGE}. If {sample!r} looks wrong, {_WAY_OUT}."
