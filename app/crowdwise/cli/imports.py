"""`crowdwise import`."""

import csv
import io
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crowdwise.cli import import_options as reading
from crowdwise.cli import remote
from crowdwise.cli.output import echo, one_line, plain_console, progress_bar

if TYPE_CHECKING:
    from crowdwise.schemas.imports import Column, Comparison, Imported, Preview
    from crowdwise.schemas.questions import Question

commands = typer.Typer()

_COLUMNS_SHOWN = 40
_CLASSES_SHOWN = 20
_EXAMPLE_LENGTH = 30


@commands.command("import")
@reading.flags(reading.FOR_LABELS)
def import_file(
    gather: reading.Gather,
    source: Annotated[
        Path,
        typer.Argument(
            exists=True, help="A table, another tool's export, or a zip or folder of pictures."
        ),
    ],
    token: remote.Token,
    project: Annotated[
        int | None, typer.Option("--project", "-p", min=1, help="The project's id.")
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show the roles and what would change. Add nothing.")
    ] = False,
    on_change: Annotated[
        Literal["refuse", "update", "skip"] | None,
        typer.Option(help="Where the file differs from the project. By default it is refused."),
    ] = None,
    match_content: Annotated[
        bool, typer.Option("--match-content", help="Take a new id for the item with its content.")
    ] = False,
    question: reading.Questions = None,
    text_format: reading.TextFormat = None,
    detect_all: reading.DetectAll = None,
    annotator: reading.Annotator = None,
    model: reading.Model = None,
    url: remote.Url = remote.DEFAULT_URL,
) -> None:
    """Add a file's items, pictures, answers and predictions to a project: all of them, or none."""
    if project is None and not preview:
        raise typer.BadParameter("give the project's id, or --preview", param_hint="--project")
    with remote.connect(url, token) as client:
        options = gather(
            questions=reading.pairs(question, "COLUMN=QUESTION", "--question") or None,
            text_format=text_format,
            detect_all=detect_all,
            annotator=annotator,
            model=model,
            on_change=on_change,
            match_content=match_content or None,
        )
        if preview or project is None:
            with progress_bar("Reading") as show:
                read = partial(client.preview_import, project) if project else client.preview_file
                found = read(source, options, on_progress=show)
            _show_preview(found)
            return
        with progress_bar("Importing") as show:
            imported = client.import_file(project, source, options, on_progress=show)
    show_reading(imported.columns, imported.notes)
    _show_outcome(imported)


def _show_outcome(imported: "Imported") -> None:
    for verb, found in (
        ("Updated", imported.updated),
        ("Skipped the changes to", imported.skipped),
    ):
        if found and found.changes:
            echo(f"{verb} {found.items.changed:,} items and {found.answers.changed:,} answers.")
    if imported.gold_added:
        echo(f"Set the gold of {imported.gold_added:,} items.")
    for kind, counts in (("items", imported.items), ("answers", imported.answers)):
        if counts.added or (counts.duplicates and not (kind == "items" and imported.gold_added)):
            echo(f"Added {counts.added:,} {kind}; {counts.duplicates:,} were already there.")
    if (new := imported.predictions).added or new.replaced or new.duplicates:
        echo(
            f"Added {new.added:,} predictions and replaced {new.replaced:,}; "
            f"{new.duplicates:,} were already there."
        )


def _show_preview(found: "Preview") -> None:
    show_reading(found.columns, found.notes)
    echo(
        f"Layout {found.layout}: {found.item_count:,} items, {found.picture_count:,} pictures, "
        f"{found.answer_count:,} answers from {found.annotator_count:,} annotators."
    )
    if found.models:
        names = ", ".join(map(repr, found.models))
        echo(f"{found.prediction_count:,} predictions from {names}.")
    if [each.kind for each in found.questions] not in ([], ["choice"]):
        echo(f"For `crowdwise create`: {' '.join(map(_as_option, found.questions))}")
    elif found.classes:
        more = ["..."] * (len(found.classes) > _CLASSES_SHOWN)
        echo(f"Classes: {', '.join([*map(repr, found.classes[:_CLASSES_SHOWN]), *more])}")
    if found.comparison:
        _show_comparison(found.comparison)
    if found.unknown_labels:
        labels = ", ".join(map(repr, found.unknown_labels))
        echo(f"Not classes of the project: {labels}. Use --class-name LABEL=CLASS.")
    echo("Nothing was added. Change a role with --role COLUMN=ROLE.")


def _as_option(question: "Question") -> str:
    classes = io.StringIO()
    csv.writer(classes, lineterminator="").writerow(question.classes)
    short = f"{question.name}:{question.kind}{'?' * (not question.required)}:{classes.getvalue()}"
    return f"--question {shlex.quote(one_line(short.removesuffix(':')))}"


def _show_comparison(found: "Comparison") -> None:
    for kind, tally in (("Items", found.items), ("Answers", found.answers)):
        if tally.new or tally.same or tally.changed:
            echo(f"{kind}: {tally.new:,} new, {tally.same:,} the same, {tally.changed:,} changed.")
    for each in found.changes:
        what = f"answer of {each.annotator!r}" if each.annotator else repr(each.field)[1:-1]
        echo(f"  {each.place}, item {each.item_id!r}, {what}: {each.old!r} -> {each.new!r}")
    if found.changes:
        echo("Take the changes with --on-change update, or leave them with --on-change skip.")


def show_reading(columns: "list[Column]", notes: list[str]) -> None:
    from rich import box
    from rich.table import Table

    table = Table("Column", "Role", "Examples", box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns[:_COLUMNS_SHOWN]:
        examples = (repr(str(value)[:_EXAMPLE_LENGTH]) for value in column.examples)
        role = column.role + (f" ({column.question!r})" if column.question else "")
        table.add_row(repr(column.name)[1:-1], role, ", ".join(examples))
    if columns[_COLUMNS_SHOWN:]:
        table.add_row(f"and {len(columns) - _COLUMNS_SHOWN:,} more")
    if columns:
        plain_console().print(table)
    for note in notes:
        echo(f"Note: {note}")
