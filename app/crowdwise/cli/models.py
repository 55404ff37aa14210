"""Commands that take the classifier away, and use it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from crowdwise.cli import import_options as reading
from crowdwise.cli.output import echo, failures_explained, progress_bar
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url, connect
from crowdwise.cli.saving import Format, format_of

commands = typer.Typer()


@commands.command()
def download_classifier(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Such as classifier.zip.")],
    project: ProjectId,
    token: Token,
    url: Url = DEFAULT_URL,
) -> None:
    """Save a project's trained classifier, for `crowdwise predict`."""
    with connect(url, token) as client, progress_bar("Downloading", None) as advance:
        client.download_classifier(project, file, on_progress=advance)
    echo(f"Saved {file}")


@commands.command()
@reading.flags(reading.FOR_ITEMS)
def predict(
    gather: reading.Gather,
    model: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A downloaded classifier.")
    ],
    file: Annotated[
        Path, typer.Argument(exists=True, help="A table, or a zip or folder of pictures.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Else CSV goes to standard output."),
    ] = None,
    file_format: Format = None,
) -> None:
    """Label a file's items with a downloaded classifier, without a server."""
    from crowdwise.classifier import Classifier
    from crowdwise.cli.predicting import predictions_for
    from crowdwise.formats.writing.writers import encode

    chosen = format_of(output, file_format) if output else file_format or "csv"
    if output and any(output.resolve() == each.resolve() for each in (model, file)):
        raise typer.BadParameter("this would overwrite an input", param_hint="--output")
    with failures_explained():
        options = gather()
        with progress_bar("Predicting") as advance:
            table = predictions_for(Classifier.load(model), file, options, advance)
        content = b"".join(encode(table, chosen))
        if output:
            output.write_bytes(content)
    if output:
        echo(f"Saved {output}")
    elif sys.stdout.isatty():
        echo(content.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(content)
