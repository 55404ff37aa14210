"""The tables in a zip: one, or one for each annotator, as doccano exports them."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile, ZipInfo

from crowdwise import progress
from crowdwise.errors import InvalidError
from crowdwise.formats.importing import intake
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.reading import limits, zips
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Spool
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.progress import Report
from crowdwise.questions.form import Form
from crowdwise.schemas.imports import ImportOptions
from crowdwise.schemas.questions import Question

# What is written for a member who did nothing: at most a header.
_NO_ROWS = re.compile(rb"\s*(\[\s*\]|[^\[{\r\n]*)\s*")
_LONGEST_HEADER = 200


def read(
    archive: ZipFile,
    name: str,
    tables: Mapping[str, ZipInfo],
    options: ImportOptions,
    form: Form | None,
    report: Report,
) -> Intake:
    first, *others = tables
    if not others:
        return _read_one(archive, tables[first], first, options, form, report)
    too_many = InvalidError(
        f"{name} holds both {first} and {others[0]}; keep one table, or one for each annotator"
    )
    parts = []
    for at, (path, member) in enumerate(tables.items()):
        if not _is_empty(archive, member, path):
            own = options.model_copy(update={"annotator": PurePosixPath(path).stem[:200]})
            share = progress.part(report, at / len(tables), (at + 1) / len(tables))
            parts.append(_read_one(archive, member, path, own, form, share))
            limits.check_shape(name, sum(len(part.answers) for part in parts), 1)
    proposed = _joint_questions(parts)
    if proposed and options.detect_all:
        # One member's tags may never come two at a time.
        found = read(archive, name, tables, options, intake.form_of(proposed), lambda done: None)
        return replace(found, proposed=proposed)
    if not parts or any(part.layout == "items" for part in parts):
        raise too_many
    joined = replace(_joined(parts), proposed=proposed)
    said = Groups(map(itemgetter("item_id", "annotator"), joined.answers.records))
    # Such as train.csv and test.csv, which are not two people.
    are_splits = len(joined.items) == sum(len(part.items) for part in parts)
    if said.repeats or (are_splits and parts[1:] and joined.layout == "long"):
        raise too_many
    people = listed(dict.fromkeys(joined.answers.field("annotator")))
    return joined.with_note(f"{len(parts):,} table(s) were read, with the answers of {people}.")


def _joint_questions(parts: Sequence[Intake]) -> list[Question]:
    first = next((part.proposed for part in parts if part.proposed), [])
    asked = [each for part in parts for each in part.questions]

    def classes(question: Question) -> list[str]:
        alike = (each for each in asked if each.name == question.name or not first[1:])
        return list(dict.fromkeys([*question.classes, *(c for q in alike for c in q.classes)]))

    return [each.model_copy(update={"classes": classes(each)}) for each in first]


def _is_empty(archive: ZipFile, member: ZipInfo, path: str) -> bool:
    with zips.reading(path):
        is_short = member.file_size <= _LONGEST_HEADER
        return is_short and bool(_NO_ROWS.fullmatch(archive.read(member)))


def _read_one(
    archive: ZipFile,
    member: ZipInfo,
    path: str,
    options: ImportOptions,
    form: Form | None,
    report: Report,
) -> Intake:
    with TemporaryDirectory(prefix="crowdwise-table-") as folder:
        copy = Path(folder) / "table"
        with zips.reading(path), archive.open(member) as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        return intake.read(copy, path, options, form, report)


def _joined(parts: Sequence[Intake]) -> Intake:
    first, *others = parts
    items = first.items.followed_by(part.items for part in others)
    places = Spool(chain.from_iterable(part.item_places for part in parts))
    same_id = Groups(items.field("id"))

    def clashes() -> Iterator[tuple[int, int]]:
        for group in same_id.of(item.model_dump(exclude={"extra"}) for item in items):
            _, _, kept = next(group)
            yield from ((at, earlier) for earlier, at, other in group if other != kept)

    if clash := min(clashes(), default=None):
        at, earlier = clash
        raise InvalidError(
            f"{places[at]}: the id {items[at].id[:60]!r} is another item's in {places[earlier]}; "
            "keep one table, or one for each annotator with the same ids"
        )
    return replace(
        first,
        items=items.kept(same_id.are_first),
        item_places=places.kept(same_id.are_first),
        picture_files={k: file for part in parts for k, file in part.picture_files.items()},
        answers=first.answers.followed_by(part.answers for part in others),
        answer_places=Spool(chain.from_iterable(part.answer_places for part in parts)),
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )
