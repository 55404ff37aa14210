"""What `crowdwise aggregate` prints and writes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table as Grid

from crowdwise.cli.output import one_line
from crowdwise.errors import InvalidError
from crowdwise.formats.importing.class_names import names_in
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.writing.cells import Kind, Table
from crowdwise.formats.writing.writers import encode
from crowdwise.learning.aggregation import Aggregation, AnnotatorQuality
from crowdwise.questions.base import Question
from crowdwise.schemas.exports import SUFFIXES, ExportFormat

_FORMATS: dict[str, ExportFormat] = {f".{name}": name for name in SUFFIXES}
_RESULTS: dict[str, Kind] = {
    "label": "text",
    "confidence": "number",
    "source": "text",
    "answer_count": "integer",
    "tied": "boolean",
}
_BASIS = "confidence_basis"
_BASES = {"gold": "gold", "crowd": "unchecked"}
_SURE = 0.9
_SHOWN_AT_EACH_END = 5


def check_targets(source: Path, targets: Sequence[Path]) -> None:
    for path in targets:
        if path.suffix.lower() not in _FORMATS:
            raise InvalidError(f"{path} must end in one of {', '.join(_FORMATS)}")
    if len({path.resolve() for path in (source, *targets)}) <= len(targets):
        raise InvalidError("the answers, --out and --annotators must be different files")


def write(path: Path, table: Table) -> None:
    # Made in full first, so that a refusal leaves an earlier file as it was.
    path.write_bytes(b"".join(encode(table, _FORMATS[path.suffix.lower()])))


def label_table(found: Intake, result: Aggregation, question: Question) -> Table:
    """The columns of a project's labels export, in the order of the file's items."""
    kinds: dict[str, Kind] = {"id": "text", **_RESULTS, "text": "text", "image_url": "text"}
    kinds["label"] = "text" if question.exclusive else "tags"
    kinds |= {f"probability.{name}": "number" for name in result.classes}
    features = list(dict.fromkeys(name for item in found.items for name in item.features or ()))
    extras = list(dict.fromkeys(name for item in found.items for name in item.extra or ()))

    def rows() -> Iterator[list[Any]]:
        for item in found.items:
            label = result.labels[item.id]
            yield [
                item.id,
                *(getattr(label, column) for column in _RESULTS),
                item.text,
                item.image_url or found.picture_files.get(item.id),
                *map(label.probabilities.get, result.classes),
                *map((item.features or {}).get, features),
                *map((item.extra or {}).get, extras),
                _BASES.get(label.source),
            ]

    own = [*(f"features.{name}" for name in features), *(f"extra.{name}" for name in extras)]
    return Table([*kinds, *own, _BASIS], rows(), kinds | {_BASIS: "text"})


def annotator_table(result: Aggregation) -> Table:
    columns = [field.name for field in fields(AnnotatorQuality)]
    return Table(columns, map(astuple, result.annotators))


def summarise(console: Console, found: Intake, result: Aggregation) -> None:
    labels = result.labels.values()
    counts = Counter(names_in(each.label for each in labels))
    sure = sum((each.confidence or 0) >= _SURE for each in labels)
    lines = [
        f"{len(found.answers):,} answers by {len(result.annotators):,} annotators "
        f"to {len(labels):,} items (layout: {found.layout})",
        "Labels: " + ", ".join(f"{name} ({counts[name]:,})" for name in result.classes),
        f"At least {_SURE:.0%} sure: {sure:,}. Tied: {sum(each.tied for each in labels):,}. "
        f"Gold: {sum(each.source == 'gold' for each in labels):,}. "
        f"Unanswered: {sum(each.label is None for each in labels):,}.",
    ]
    notes = [
        *found.notes,
        "Confidences and accuracies are unchecked, and usually too high. To check them, import "
        "this file into a project and run `crowdwise audit draw`.",
    ]
    if not any(quality.checked_count for quality in result.annotators):
        notes.append("No answer can be checked against gold or another, so accuracy is assumed.")
    console.print(*lines, sep="\n", soft_wrap=True)
    console.print(_best_and_worst(result.annotators))
    for note in notes:
        console.print(f"Note: {note}", soft_wrap=True)


def _best_and_worst(qualities: Sequence[AnnotatorQuality]) -> Grid:
    grid = Grid("Annotator", "Answers", "Accuracy", "Right on gold", "", box=None)
    rows = [
        (
            one_line(each.annotator),
            f"{each.answer_count:,}",
            f"{each.accuracy:.0%} +/- {each.accuracy_spread:.0%}",
            f"{each.gold_correct} of {each.gold_count}" if each.gold_count else "",
            "no better than chance" if each.at_chance else "",
        )
        for each in qualities
    ]
    if (hidden := len(rows) - 2 * _SHOWN_AT_EACH_END) > 1:
        rows[_SHOWN_AT_EACH_END:-_SHOWN_AT_EACH_END] = [(f"({hidden:,} more)", "", "", "", "")]
    for row in rows:
        grid.add_row(*row)
    return grid
