"""What the commands that save or send a large file share."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from crowdwise.cli import remote
from crowdwise.schemas.exports import SUFFIXES, ExportFormat

if TYPE_CHECKING:
    from crowdwise.client import Client

# An xlsx or Parquet file is finished before its first byte is sent.
_SILENT_SECONDS = 3600

Format = Annotated[
    ExportFormat | None,
    typer.Option(
        "--format", help="In place of the file's suffix. csv-excel keeps accents in Excel."
    ),
]


def format_of(file: Path, chosen: ExportFormat | None) -> ExportFormat:
    name = chosen or file.suffix.lower().removeprefix(".")
    if not chosen and name not in SUFFIXES:
        suffixes = ", ".join(f".{each}" for each in SUFFIXES)
        raise typer.BadParameter(f"end the file's name with one of {suffixes}, or pass --format")
    return cast(ExportFormat, name)


def connect_patiently(url: str, token: str) -> AbstractContextManager["Client"]:
    return remote.connect(url, token, timeout=_SILENT_SECONDS)
