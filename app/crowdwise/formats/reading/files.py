"""Tells a file's format from its contents, since its name may mislead."""

import errno
from dataclasses import replace
from operator import length_hint
from pathlib import Path

from crowdwise.errors import InvalidError
from crowdwise.formats.reading import limits
from crowdwise.formats.reading.decoding import decode
from crowdwise.formats.reading.delimited import read_delimited
from crowdwise.formats.reading.grid import Grid, Rows
from crowdwise.formats.reading.header import split_header
from crowdwise.formats.reading.records import looks_like_json, read_json
from crowdwise.progress import Report
from crowdwise.schemas.imports import ImportOptions

_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or has a password; save it as xlsx without one",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"%PDF-": "a PDF; send the table as CSV, xlsx, JSON or Parquet",
    b"\x89PNG": "a picture; send pictures in a zip",
    b"\xff\xd8\xff": "a picture; send pictures in a zip",
    b"<?xml": "XML; save the table as CSV or xlsx",
    b"<!doctype html": "a web page; save the table as CSV or xlsx",
    b"<!DOCTYPE html": "a web page; save the table as CSV or xlsx",
    b"<html": "a web page; save the table as CSV or xlsx",
}


def read_grid(path: Path, name: str, options: ImportOptions, report: Report) -> tuple[Grid, Rows]:
    """The file with its columns named, and its rows of data."""
    try:
        limits.check_unpacked(name, path.stat().st_size)
        grid = _read(path, name, options, report)
    except OSError as error:
        # No room for the spools is no fault of the file's.
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InvalidError(f"cannot read {name}: {error.strerror or error}") from error
    if grid.columns is None:
        grid, rows = split_header(grid, options)
    else:
        rows = Rows.of(grid.rows, len(grid.columns))
    if not rows:
        raise InvalidError(f"{name} needs at least one row of data")
    _check_lengths(grid, rows)
    return grid, rows


def _check_lengths(grid: Grid, rows: Rows) -> None:
    most = limits.MAX_FIELD_LENGTH
    suspects = [column for column in rows.columns if max(map(length_hint, column)) > most]
    for line, cells in Rows(rows.lines, suspects) if suspects else ():
        if any(isinstance(cell, str) and len(cell) > most for cell in cells):
            raise limits.field_too_long(f"{grid.name}, {grid.unit} {line}")


def _read(path: Path, name: str, options: ImportOptions, report: Report) -> Grid:
    with path.open("rb") as file:
        start = file.read(16)
    # These two libraries are imported only for a file that needs them.
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from crowdwise.formats.reading.workbook import read_workbook

        return read_workbook(path, name, options, report)
    if start.startswith(b"PAR1\x15"):
        from crowdwise.formats.reading.parquet import read_parquet

        return read_parquet(path, name, report)
    for signature, kind in _NOT_READ.items():
        if start.startswith(signature):
            raise InvalidError(f"{name} is {kind}")
    text, notes = decode(lambda: path.open("rb"), name, options.encoding)
    is_json = looks_like_json(text, name)
    grid = read_json(text, name, report) if is_json else read_delimited(text, name, options, report)
    return replace(grid, notes=notes + grid.notes)
