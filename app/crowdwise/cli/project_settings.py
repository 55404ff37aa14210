"""`crowdwise create` and `crowdwise settings`, which share their options."""

from pathlib import Path
from typing import Annotated, Any

import typer

from crowdwise.cli import import_options, questions, remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

commands = typer.Typer()


def _file(text: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, metavar="FILE", help=text)


Instructions = Annotated[str | None, typer.Option(help="What annotators and models read.")]
InstructionsFile = Annotated[Path | None, _file("The instructions, from a text file.")]
Target = Annotated[
    float | None, typer.Option(min=0, max=1, help="Stop buying an item at this, such as 0.95.")
]
Others = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Any setting that `crowdwise settings` shows, such as routing=open. Repeatable.",
    ),
]
TextEncoder = Annotated[str | None, typer.Option(help="auto, tfidf, or a model.")]
ImageEncoder = Annotated[str | None, typer.Option(help="pixels, or an image model.")]
_CLASSES = "A .txt with a class on each line, or a table of `class` and `description`."


@commands.command()
def create(
    name: str,
    budget: Annotated[str, typer.Option(metavar="AMOUNT")],
    token: Token,
    class_names: Annotated[
        list[str] | None, typer.Option("--class", "-c", help="Repeat for each.")
    ] = None,
    classes_from: Annotated[Path | None, _file(_CLASSES)] = None,
    asked: Annotated[
        list[str] | None,
        typer.Option(
            "--question",
            metavar=questions.SHORT,
            help=f"In place of classes. Repeatable. {questions.HOW}",
        ),
    ] = None,
    instructions: Instructions = None,
    instructions_from: InstructionsFile = None,
    target_confidence: Target = None,
    others: Others = None,
    text_encoder: TextEncoder = None,
    image_encoder: ImageEncoder = None,
    encoding: import_options.Encoding = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Create a project, and print its id."""
    from crowdwise.schemas.projects import ProjectCreate

    with remote.connect(url, token) as client:
        listed = _classes_in(classes_from, encoding)
        given = _gather(
            others,
            name=name,
            budget=budget,
            classes=[*listed, *(class_names or ())] or None,
            questions=list(map(questions.parse, asked or ())) or None,
            class_descriptions={label: text for label, text in listed.items() if text} or None,
            instructions=_instructions(instructions, instructions_from, encoding),
            target_confidence=target_confidence,
            text_encoder=text_encoder,
            image_encoder=image_encoder,
        )
        if not given.keys() & {"classes", "questions"}:
            raise typer.BadParameter(
                "give the classes with --class, or with --classes-from; or give --question"
            )
        echo(client.create_project(ProjectCreate.model_validate(given)).id)


@commands.command()
def settings(
    project: ProjectId,
    token: Token,
    budget: Annotated[str | None, typer.Option(metavar="AMOUNT")] = None,
    instructions: Instructions = None,
    instructions_from: InstructionsFile = None,
    descriptions_from: Annotated[
        Path | None, _file("A table of `class` and `description`.")
    ] = None,
    target_confidence: Target = None,
    paused: Annotated[
        bool | None, typer.Option("--pause/--resume", help="Stop handing out tasks, or go on.")
    ] = None,
    others: Others = None,
    encoding: import_options.Encoding = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Show a project's settings, after changing those that are given."""
    import json

    from crowdwise.schemas.projects import ProjectUpdate

    with remote.connect(url, token) as client:
        found = client.get_project(project)
        described = {
            k: text for k, text in _classes_in(descriptions_from, encoding).items() if text
        }
        if descriptions_from and not described:
            raise typer.BadParameter(f"{descriptions_from} has no column `description` with any")
        given = _gather(
            others,
            budget=budget,
            instructions=_instructions(instructions, instructions_from, encoding),
            class_descriptions=found.class_descriptions | described if described else None,
            target_confidence=target_confidence,
            paused=paused,
        )
        if given:
            found = client.update_project(project, ProjectUpdate.model_validate(given))
    asks = "classes" if questions.form_of(found).is_plain else "questions"
    for name, value in found.model_dump(mode="json").items():
        if name in (asks, *ProjectUpdate.model_fields):
            echo(f"{name}={json.dumps(value, ensure_ascii=False)}")
    for warning in found.warnings:
        echo(f"Warning: {warning}", err=True)


def _gather(others: list[str] | None, **named: object) -> dict[str, object]:
    from crowdwise.schemas.projects import Project

    given = {name: value for name, value in named.items() if value is not None}
    texts = [name for name, field in Project.model_fields.items() if field.annotation is str]
    return import_options.typed_pairs(others, "--set", texts=(*texts, "budget")) | given


def _classes_in(file: Path | None, encoding: str | None) -> dict[str, str]:
    if file is None:
        return {}
    from crowdwise.formats.importing.class_list import read_classes

    classes, notes = read_classes(file, encoding)
    _tell(notes)
    return classes


def _instructions(typed: str | None, file: Path | None, encoding: str | None) -> str | None:
    from crowdwise.formats.reading.decoding import read_text

    if file is None:
        return typed
    if typed is not None:
        raise typer.BadParameter("give --instructions or --instructions-from, not both")
    text, notes = read_text(file, encoding)
    _tell(notes)
    return "\n".join(text.splitlines()).strip()


def _tell(notes: list[str]) -> None:
    """Standard output is for the project's id, which scripts read."""
    for note in notes:
        echo(f"Note: {note}", err=True)
