"""What the commands that talk to a server share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowdwise.cli.output import echo, failures_explained

if TYPE_CHECKING:
    from crowdwise.client import Client

DEFAULT_URL = "http://127.0.0.1:8000"

Url = Annotated[str, typer.Option(envvar="CROWDWISE_URL", help="The server.")]
Token = Annotated[str, typer.Option(envvar="CROWDWISE_ADMIN_TOKEN", help="A manager's token.")]
ProjectId = Annotated[int, typer.Option("--project", "-p", min=1, help="The project's id.")]


@contextmanager
def connect(url: str, token: str, **options: Any) -> Iterator["Client"]:
    """A failure in the block ends the command, with its cause and what became of its job."""
    from crowdwise.client import Client

    try:
        # Someone is waiting, and would rather hear at once that the server is not there.
        with failures_explained(), Client(url, token, retries=0, **options) as client:
            yield client
    except (typer.Exit, KeyboardInterrupt) as end:
        for note in getattr(end.__cause__ or end, "__notes__", ()):
            echo(note, err=True)
        raise


def annotator_id(client: "Client", project: int, name: str) -> int:
    ids = {each.name: each.id for each in client.list_annotators(project)}
    if name not in ids:
        raise typer.BadParameter(f"project {project} has no annotator {name!r}")
    return ids[name]
