"""Commands that take results out of a project."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from crowdwise.cli import accuracy, archives, payouts
from crowdwise.cli.output import echo, progress_bar
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url
from crowdwise.cli.saving import Format, connect_patiently, format_of

commands = typer.Typer()
commands.add_typer(payouts.commands, name="payouts")
commands.add_typer(archives.commands)

What = Literal["labels", "answers", "crowd-kit", "label-studio"]


@commands.command()
def export(
    what: What,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Its suffix chooses the format.")],
    project: ProjectId,
    token: Token,
    url: Url = DEFAULT_URL,
    file_format: Format = None,
    question: Annotated[
        str | None, typer.Option(help="The one that crowd-kit's table is for. Default: the first.")
    ] = None,
) -> None:
    """Save a project's labels or answers as CSV, JSON Lines, xlsx, Parquet or for other tools."""
    if question and what != "crowd-kit":
        raise typer.BadParameter("only crowd-kit's table is for one", param_hint="--question")
    if what == "label-studio":
        if file_format or file.suffix.lower() != ".json":
            raise typer.BadParameter("Label Studio's tasks are JSON: name a .json file")
        _export_label_studio(file, project, token, url)
        return
    chosen = format_of(file, file_format)
    with connect_patiently(url, token) as client, progress_bar("Exporting", None) as advance:
        savers: dict[str, Callable[..., None]] = {
            "labels": client.export_labels,
            "answers": client.export_answers,
            "crowd-kit": partial(client.export_crowd_kit, question=question),
        }
        savers[what](project, file, format=chosen, on_progress=advance)
    echo(f"Saved {file}")
    if what == "labels":
        _tell_accuracy(project, token, url)


def _export_label_studio(file: Path, project: int, token: str, url: str) -> None:
    config = file.with_suffix(".config.xml")
    with connect_patiently(url, token) as client, progress_bar("Exporting", None) as advance:
        client.export_label_studio(project, file, on_progress=advance)
        client.export_label_studio_config(project, config)
    echo(f"Saved {file}, and its labelling config as {config}")
    _tell_accuracy(project, token, url)


def _tell_accuracy(project: int, token: str, url: str) -> None:
    with connect_patiently(url, token) as client:
        accuracy.tell(client, project)
