"""The values in a JSON text, with only a part of the text in memory."""

import json
import re
from collections.abc import Iterator
from typing import Any

from crowdwise.errors import InvalidError
from crowdwise.formats.reading import limits
from crowdwise.formats.reading.spool import Spool

_NOT_SPACE = re.compile(r"\S")
_NOT_JSON_SPACE = re.compile(r"[^ \t\n\r]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# The characters shown on each side of a fault. It is also longer than any word of JSON.
_NEAR = 20
_decode = json.JSONDecoder().raw_decode


class Values:
    """Each value at the top level, with its line. JSON has one, JSON Lines many.

    Where the first is a long list, or an object with long lists, those come as spools.
    """

    def __init__(self, blocks: Iterator[str], name: str) -> None:
        self._blocks, self._name = blocks, name
        self._text, self._at, self._is_whole = "", 0, False
        self._line, self._counted = 1, 0
        self.has_surrogates = False
        """In what has been read so far."""

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        count = 0
        while self._next(_NOT_SPACE):
            count, line = count + 1, self._line_of(self._at)
            limits.check_shape(self._name, count, 0)
            try:
                value = self._value("[{" if count == 1 else "")
            except RecursionError as error:
                raise limits.nested_too_deeply(f"{self._name}, line {line}") from error
            except json.JSONDecodeError as error:
                near = self._text[max(error.pos - _NEAR, 0) : error.pos + _NEAR]
                cause = f"this is not valid JSON ({error.msg.lower()}, near {near!r})"
                place = f"{self._name}, line {self._line_of(error.pos)}"
                raise InvalidError(f"{place}: {cause}") from error
            except ValueError as error:
                cause = "a number has too many digits"
                raise InvalidError(f"{self._name}, line {line}: {cause}") from error
            yield line, value

    def _line_of(self, position: int) -> int:
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    def _read_more(self) -> None:
        """At least doubles what is left, so that a long value is parsed only a few times."""
        self._line_of(self._at)
        dropped = max(self._at - _NEAR, 0)
        parts, length = [self._text[dropped:]], 0
        while length <= len(parts[0]) and not self._is_whole:
            parts.append(next(self._blocks, ""))
            length, self._is_whole = length + len(parts[-1]), not parts[-1]
        self._text = "".join(parts)
        self._at = self._counted = self._at - dropped
        self.has_surrogates |= bool(_ESCAPED_SURROGATE.search(self._text))

    def _is_near_the_cut(self, position: int) -> bool:
        return not self._is_whole and position + _NEAR > len(self._text)

    def _next(self, sign: re.Pattern[str] = _NOT_JSON_SPACE) -> str:
        """Moves to the next character that is not a space. Empty at the end."""
        while True:
            found = sign.search(self._text, self._at)
            self._at = found.start() if found else len(self._text)
            if not self._is_near_the_cut(self._at):
                return found[0] if found else ""
            self._read_more()

    def _value(self, in_parts: str = "") -> Any:
        """One that starts with a bracket among `in_parts` need not fit into memory."""
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated string") and not self._is_whole
                if not (is_open or self._is_near_the_cut(error.pos)):
                    raise
            else:
                if not self._is_near_the_cut(end):
                    self._at = end
                    return value
            if (bracket := self._text[self._at]) not in in_parts:
                self._read_more()
            elif bracket == "[":
                return Spool(self._value() for _ in self._members("]"))
            else:
                return {self._key(): self._value("[") for _ in self._members("}")}

    def _members(self, closing: str) -> Iterator[None]:
        """Stops at the start of each."""
        self._at += 1
        if self._next() != closing:
            yield
            while self._next() != closing:
                self._pass(",")
                yield
        self._at += 1

    def _key(self) -> str:
        if self._next() != '"':
            expected = "Expecting property name enclosed in double quotes"
            raise json.JSONDecodeError(expected, self._text, self._at)
        key: str = self._value()
        self._pass(":")
        return key

    def _pass(self, delimiter: str) -> None:
        if self._next() != delimiter:
            raise json.JSONDecodeError(f"Expecting {delimiter!r} delimiter", self._text, self._at)
        self._at += 1
        self._next()
