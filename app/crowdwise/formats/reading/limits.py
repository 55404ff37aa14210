"""How large a file's contents may be. docs/reference/files.md states the same figures."""

from crowdwise.errors import TooLargeError

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ROWS = 2_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_FIELD_LENGTH = 1_000_000
MAX_NESTING = 32


def check_unpacked(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(
            f"{name} holds more than {MAX_UNPACKED_BYTES / 2**20:,.0f} MiB once unpacked; split it"
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise _too_many(name, MAX_ROWS, "rows")
    if columns > MAX_COLUMNS:
        raise _too_many(name, MAX_COLUMNS, "columns")
    check_cells(name, rows * columns)


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise _too_many(name, MAX_CELLS, "cells, counting the empty ones")


def field_too_long(place: str) -> TooLargeError:
    return TooLargeError(f"{place}: a cell is longer than {MAX_FIELD_LENGTH:,} characters")


def nested_too_deeply(place: str) -> TooLargeError:
    return TooLargeError(f"{place}: values are nested more than {MAX_NESTING} levels deep")


def _too_many(name: str, limit: int, what: str) -> TooLargeError:
    return TooLargeError(f"{name} has more than {limit:,} {what}; split it, or remove stray cells")
