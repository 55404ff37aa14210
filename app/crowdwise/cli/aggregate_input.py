"""What `crowdwise aggregate` reads: a file's answers to one question."""

from collections.abc import Mapping
from pathlib import Path

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.importing.picture_archive import read_without_pictures
from crowdwise.formats.reading.doubts import Unsure
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.progress import Report
from crowdwise.questions.base import Question
from crowdwise.questions.choice import Choice
from crowdwise.questions.form import KINDS, Form, Given
from crowdwise.schemas.classes import MAX_CLASSES
from crowdwise.schemas.imports import ImportOptions
from crowdwise.schemas.questions import USUAL_NAME, Value


def read_answers(
    file: Path, options: ImportOptions, kind: str, classes: list[str], report: Report
) -> tuple[Intake, Question]:
    if kind != Choice.kind:
        form = _likely_form(file, options, kind, classes)
        found = _with_answers(file, read_without_pictures(file, options, form, report))
        return found, form.question()
    given = Form.of_classes(classes) if classes else None
    found = _with_answers(file, read_without_pictures(file, options, given, report))
    names = sorted(set(classes or found.classes))
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InvalidError(
            f"the answers name {len(names):,} class(es), and from 2 to {MAX_CLASSES} are needed; "
            "check which column holds the labels, or name each class with --class"
        )
    return found, Form.of_classes(names).question()


def _likely_form(file: Path, options: ImportOptions, kind: str, classes: list[str]) -> Form:
    """With the name and the classes of the file's question of this kind, if it shows one."""
    searching = options.model_copy(update={"detect_all": True})
    try:
        seen = read_without_pictures(file, searching, None, lambda _: None).questions
    except InvalidError:
        seen = []
    fitting = [each for each in seen if each.kind == kind] or seen
    if fitting[1:]:
        names = listed(each.name for each in fitting)
        raise InvalidError(f"{file} answers {names}; choose one with --role COLUMN=label")
    name, named = (fitting[0].name, fitting[0].classes) if fitting else (USUAL_NAME, [])
    classes = classes or KINDS[kind].classes_among(named)
    try:
        return Form(
            [{"name": name, "kind": kind, "classes": classes, "required": True, "prompt": ""}]
        )
    except InvalidError as error:
        raise InvalidError(
            f"{error}; name each with --class, a rating's in rising order"
        ) from error


def _with_answers(source: Path, found: Intake) -> Intake:
    if found.unfit and not found.answers:
        raise found.unfit
    if not found.answers:
        asked = "".join(f"\n{note}" for note in found.notes if isinstance(note, Unsure))
        raise InvalidError(
            f"{source} has no answers among its columns {listed(c.name for c in found.columns)}. "
            "With a row for each answer, add --role COLUMN=annotator --role COLUMN=label; with a "
            f"column for each annotator, add --layout wide; for each item, --layout survey{asked}"
        )
    return found


def lone_value(given: Given | None) -> Value | None:
    return next(iter(given.values())) if isinstance(given, Mapping) else given
