"""Runs a downloaded classifier over a user's file."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crowdwise.classifier import Classifier
from crowdwise.cli.output import echo
from crowdwise.client.imports import _as_one_file
from crowdwise.errors import InvalidError
from crowdwise.formats.importing import picture_archive
from crowdwise.formats.importing.picture_archive import Delivery
from crowdwise.formats.pictures import decoding
from crowdwise.formats.writing.cells import Table
from crowdwise.progress import Report
from crowdwise.questions.tags import SEPARATOR
from crowdwise.schemas.imports import ImportOptions, Role
from crowdwise.schemas.items import Content, ItemCreate, Prediction


def predictions_for(
    classifier: Classifier, source: Path, options: ImportOptions, report: Report
) -> Table:
    with _as_one_file(source) as file, TemporaryDirectory(prefix="crowdwise-") as scratch:
        columns = _feature_columns(classifier, file, options)
        roles: dict[str, Role] = dict.fromkeys(columns, "feature")
        with _unpack(file, options.model_copy(update={"roles": roles | options.roles})) as found:
            for content, _ in found.pictures():
                Path(scratch, decoding.digest_of(content)).write_bytes(content)
        items, places = found.intake.items, found.intake.item_places
        _check_usable(classifier, items, source)
        _note_omissions(classifier, found, columns)

        def contents() -> Iterator[dict[str, Any]]:
            for done, item in enumerate(items):
                report(done / len(items))
                yield _content(item, columns, scratch)

        predictions = classifier.predict(contents(), place=lambda at: f"{places[at]}: item")
    rows = ([item.id, *_cells(classifier, p)] for item, p in zip(items, predictions, strict=True))
    return Table(["id", *_headings(classifier)], rows)


def _headings(classifier: Classifier) -> Iterator[str]:
    if classifier.questions is None:
        yield from ("label", "confidence", *(f"probability.{c}" for c in classifier.classes))
    for question in classifier.questions or ():
        yield from (question.name, f"{question.name}_confidence")
        yield from (f"probability.{question.name}.{name}" for name in question.classes)


def _cells(classifier: Classifier, prediction: Prediction) -> Iterator[Any]:
    if prediction.labels is None:
        chances = prediction.probabilities or {}
        yield from (prediction.label, chances[prediction.label or ""], *chances.values())
        return
    for question in classifier.questions or ():
        said = prediction.labels[question.name]
        yield SEPARATOR.join(said.label) if isinstance(said.label, list) else said.label
        yield said.confidence
        yield from map((said.probabilities or {}).get, question.classes)


def _unpack(file: Path, options: ImportOptions) -> AbstractContextManager[Delivery]:
    return picture_archive.unpack(file, file.name, options, None, lambda _: None)


def _feature_columns(classifier: Classifier, file: Path, options: ImportOptions) -> dict[str, str]:
    """The feature that each column holds. Case matters only where it tells two features apart."""
    if not (names := classifier.feature_names):
        return {}
    with _unpack(file, options) as found:
        columns = [column.name for column in found.intake.columns]
    known = {name.casefold(): name for name in names} | {name: name for name in names}
    matches = {column: known.get(column) or known.get(column.casefold()) for column in columns}
    return {column: name for column, name in matches.items() if name}


def _content(item: ItemCreate, columns: dict[str, str], scratch: str) -> dict[str, Any]:
    return item.model_dump(include=set(Content.model_fields)) | {
        "features": {columns.get(name, name): v for name, v in (item.features or {}).items()},
        "picture": item.picture and Path(scratch, item.picture),
    }


def _absent_inputs(classifier: Classifier, items: Sequence[ItemCreate]) -> list[str]:
    def given(kind: str) -> bool:
        return any(getattr(each, kind) or (kind == "picture" and each.image_url) for each in items)

    return [kind for kind in sorted(classifier.inputs) if not given(kind)]


def _check_usable(classifier: Classifier, items: Sequence[ItemCreate], source: Path) -> None:
    """Refuses a file with no usable input, for which every row would get the same prediction."""
    wanted = sorted(classifier.inputs)
    if _absent_inputs(classifier, items) == wanted:
        raise InvalidError(
            f"{source} has nothing that this classifier reads ({', '.join(wanted)}); "
            "name the column with --role COLUMN=ROLE"
        )


def _note_omissions(classifier: Classifier, found: Delivery, columns: dict[str, str]) -> None:
    notes = list(found.intake.notes)
    if missing := sorted({*classifier.feature_names} - {*columns.values()}):
        notes.append(f"{len(missing)} feature(s) have no column, such as {missing[0]!r}.")
    notes += [
        f"The classifier learned from each item's {kind} too, and no column has that role."
        for kind in _absent_inputs(classifier, found.intake.items)
        if kind != "features"
    ]
    for note in notes:
        echo(f"Note: {note}", err=True)
