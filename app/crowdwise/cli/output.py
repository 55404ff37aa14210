"""How every command prints, and how it fails."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from crowdwise.progress import Report

# What a terminal would obey: control characters but tab and newline, and overrides of direction.
_COMMANDS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Names come from files and from strangers, so what would steer a terminal is spelled out."""
    return _COMMANDS.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(name: str) -> str:
    """For a table's cell, where a line break could pass for another row."""
    return name.replace("\n", r"\n").replace("\t", r"\t")


def echo(message: object, *, err: bool = False) -> None:
    typer.echo(inert(str(message)), err=err)  # noqa: TID251


class _InertConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(inert(text), **options)


def plain_console(stderr: bool = False) -> Console:
    """Nothing in a name is taken for markup, either."""
    return _InertConsole(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def failures_explained(*also: type[Exception]) -> Iterator[None]:
    """A failure in the block that has a cause to give ends the command with it."""
    from pydantic import ValidationError

    from crowdwise.client import CrowdwiseError
    from crowdwise.errors import RefusalError
    from crowdwise.schemas.common import first_cause

    explained: tuple[type[Exception], ...]
    explained = (CrowdwiseError, RefusalError, ValidationError, OSError, *also)
    try:
        yield
    except explained as error:
        cause = first_cause(error) if isinstance(error, ValidationError) else str(error)
        echo(f"Error: {cause}", err=True)
        raise typer.Exit(1) from error


@contextmanager
def progress_bar(description: str, total: float | None = 1) -> Iterator[Report]:
    """Gives a function to call with how much is done. With no `total`, the bar only pulses."""
    console = plain_console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
