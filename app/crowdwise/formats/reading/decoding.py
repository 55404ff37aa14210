"""Bytes to text."""

from crowdwise.errors import InvalidError

# Code pages cannot be told apart by validity, so any other has to be named.
_DETECTED = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WAY_OUT = "save it as UTF-8, or set the option `encoding`, such as cp1251, cp932 or utf-16-le"


def decode(content: bytes, name: str, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was a guess."""
    text, notes = (_named(content, name, encoding), []) if encoding else _detected(content, name)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InvalidError(
            f"{name}, line {line}: there is a NUL character; remove it, or if the file is in "
            f"another encoding, {_WAY_OUT}"
        )
    return text.removeprefix("\ufeff"), notes


def _detected(content: bytes, name: str) -> tuple[str, list[str]]:
    from charset_normalizer import from_bytes

    # With no sample, only the byte-order mark and validity decide. Given one, the library judges
    # how natural the text looks, and prefers cp1252 for UTF-8 with a few rare characters.
    match = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_DETECTED, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InvalidError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; {_WAY_OUT}")
    text = str(match)
    if match.encoding.startswith("utf") or text.isascii():
        return text, []
    first = next(position for position, letter in enumerate(text) if not letter.isascii())
    sample = text[max(first - 15, 0) : first + 25]
    return text, [f"The file was read as {match.encoding}. If {sample!r} looks wrong, {_WAY_OUT}."]


def _named(content: bytes, name: str, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except LookupError as error:
        raise InvalidError(f"there is no text encoding called {encoding!r}") from error
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InvalidError(f"{name}, line {line}: this is not {encoding} text") from error
