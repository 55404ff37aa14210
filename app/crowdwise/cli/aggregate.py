"""`crowdwise aggregate`: labels and annotator quality from a file, with no server."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from crowdwise.cli import import_options
from crowdwise.cli.output import failures_explained, plain_console, progress_bar

commands = typer.Typer()

_FORMATS = "Ends in .csv, .jsonl, .xlsx or .parquet."


@commands.command()
@import_options.flags(import_options.FOR_LABELS)
def aggregate(
    gather: import_options.Gather,
    file: Annotated[Path, typer.Argument(help="A table of answers, or another tool's export.")],
    out: Annotated[Path | None, typer.Option(help=f"Write the labels here. {_FORMATS}")] = None,
    annotators: Annotated[
        Path | None, typer.Option(help=f"Write each annotator's quality here. {_FORMATS}")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", help="A class; any other label is then refused. Repeatable."),
    ] = None,
    kind: Annotated[
        Literal["choice", "tags", "rating", "pair"],
        typer.Option(help="Of the question. A rating's classes go in rising order."),
    ] = "choice",
    annotator: import_options.Annotator = None,
) -> None:
    """Work out labels and annotator quality from a file of answers. Needs no server."""
    from crowdwise.cli import aggregate_output as output
    from crowdwise.cli.aggregate_input import lone_value, read_answers
    from crowdwise.learning import aggregation

    with failures_explained():
        options = gather(annotator=annotator)
        output.check_targets(file, [path for path in (out, annotators) if path])
        with progress_bar("Reading") as report:
            found, question = read_answers(file, options, kind, classes or [], report)
        with progress_bar("Weighing the answers", total=None):
            gold = {item.id: lone_value(item.gold) for item in found.items}
            given = [(a.item_id, a.annotator, lone_value(a.given) or []) for a in found.answers]
            result = aggregation.aggregate(gold, given, question)
        if out:
            output.write(out, output.label_table(found, result, question))
        if annotators:
            output.write(annotators, output.annotator_table(result))
    output.summarise(plain_console(), found, result)
    if not out:
        plain_console().print("Add --out labels.csv to save the labels.")
