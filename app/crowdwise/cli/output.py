"""How every command prints, and how it fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import Progress


def plain_console(stderr: bool = False) -> Console:
    """Names come from users' files, so nothing in them is taken for markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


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
        typer.echo(f"Error: {cause}", err=True)
        raise typer.Exit(1) from error


@contextmanager
def progress_bar(description: str, total: float | None = 1) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how much is done. With no `total`, the bar only pulses."""
    console = plain_console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
