"""A zip of pictures, alone or beside a table that names them. Any other file passes through."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from crowdwise.errors import InvalidError, RefusalError
from crowdwise.formats.importing import intake, member_files, picture_names
from crowdwise.formats.importing.entries import Fields, checked
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.pictures import decoding
from crowdwise.formats.reading import zips
from crowdwise.formats.reading.doubts import UnclearError, Unsure
from crowdwise.formats.reading.spool import Spool
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.progress import Report, part
from crowdwise.questions.form import Form
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.imports import ImportOptions, Preview
from crowdwise.schemas.items import ItemCreate

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet")
_UNSHOWABLE = (".heic", ".heif", ".tif", ".tiff", ".svg")
# Of the time, where there are pictures to check too.
_TABLES_SHARE = 0.1
_UPLOADED = re.compile(r".*/projects/[0-9]+/pictures/[0-9a-f]{64}")


class _Stored(NamedTuple):
    read: Callable[[], bytes]
    media_type: str


@dataclass(frozen=True)
class Delivery:
    intake: Intake
    _pictures: Mapping[str, _Stored] = field(default_factory=dict)
    """By digest."""

    def preview(self) -> Preview:
        preview = self.intake.preview()
        if preview.sample and (digest := self.intake.items[0].picture):
            small = decoding.thumbnail(self._pictures[digest].read())
            preview.sample.picture = base64.b64encode(small).decode()
        return preview

    def pictures(self) -> Iterator[tuple[bytes, str]]:
        """All that the items name. One is in memory at a time."""
        return map(self.picture, self._pictures)

    def picture(self, digest: str) -> tuple[bytes, str]:
        """One that an item names, and its media type."""
        return self._pictures[digest].read(), self._pictures[digest].media_type


@contextmanager
def unpack(
    path: Path, name: str, options: ImportOptions, form: Form | None, report: Report
) -> Iterator[Delivery]:
    archive = zips.open_zip(path, name, options.encoding)
    if archive is None:
        yield Delivery(intake.read(path, name, options, form, report, _refuse_absent_pictures))
        return
    with archive:
        files = zips.files_in(archive, name)
        shown = [each for each in files if _suffix(each) in decoding.SUFFIXES]
        unshowable = [each for each in files if _suffix(each) in _UNSHOWABLE]
        tables = _tables(files)
        share = _TABLES_SHARE if tables and shown else float(bool(tables))
        if tables:
            found = member_files.read(archive, name, tables, options, form, part(report, 0, share))
            found = picture_names.resolve(found, shown, next(iter(tables)), unshowable)
        else:
            found = _one_item_each(sorted(shown + unshowable), name)
        unused = sorted(files.keys() - {*tables, *found.picture_files.values()})
        if unused:
            note = f"{len(unused):,} file(s) in {name} were left out, such as {unused[0]}."
            found = found.with_note(note)
        yield _with_pictures(found, archive, files, part(report, share, 1))


def read_without_pictures(
    path: Path, options: ImportOptions, form: Form | None, report: Report
) -> Intake:
    """For a caller that needs only the answers."""
    if not (path.is_file() and (archive := zips.open_zip(path, str(path), options.encoding))):
        return intake.read(path, str(path), options, form, report)
    with archive:
        if not (tables := _tables(zips.files_in(archive, str(path)))):
            raise InvalidError(f"{path} holds no table")
        return member_files.read(archive, str(path), tables, options, form, report)


def _tables(files: Mapping[str, ZipInfo]) -> dict[str, ZipInfo]:
    return {path: member for path, member in files.items() if _suffix(path) in _TABLES}


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _one_item_each(paths: list[str], name: str) -> Intake:
    if not paths:
        raise InvalidError(f"{name} holds no pictures and no table")
    return Intake(
        layout="items",
        columns=[],
        items=checked(ItemCreate, ({"id": path} for path in paths), [p[:200] for p in paths]),
        item_places=Spool(paths),
        picture_files={path: path for path in paths},
        answers=checked(ImportedAnswer, (), ()),
        answer_places=Spool(),
        notes=[],
    )


def _with_pictures(
    found: Intake, archive: ZipFile, files: Mapping[str, ZipInfo], report: Report
) -> Delivery:
    wanted = dict.fromkeys(found.picture_files.values())
    digests, stored, broken = {}, {}, {}
    for count, path in enumerate(wanted, 1):
        report(count / len(wanted))
        try:
            with zips.reading(path):
                content = _content(archive, files, path)
                media_type = decoding.identify(content)
        except RefusalError as error:
            broken[path] = error
            continue
        digests[path] = decoding.digest_of(content)
        stored[digests[path]] = _Stored(partial(archive.read, files[path]), media_type)
    found = _without_broken(found, broken) if broken else found

    def with_picture(fields: Fields) -> Fields:
        path = found.picture_files.get(fields["id"])
        return fields | {"picture": digests[path]} if path else fields

    items = found.items.with_records(found.items.records.map(with_picture))
    return Delivery(replace(found, items=items), stored)


def _content(archive: ZipFile, files: Mapping[str, ZipInfo], path: str) -> bytes:
    if _suffix(path) in _UNSHOWABLE:
        raise InvalidError("convert it to JPEG or PNG, which every browser shows")
    decoding.check_size(files[path].file_size)
    return archive.read(files[path])


def _without_broken(found: Intake, causes: Mapping[str, RefusalError]) -> Intake:
    first = next(iter(causes.values()))
    rest = found.without_items({key for key, path in found.picture_files.items() if path in causes})
    if not rest.items:
        raise first
    doubt = Unsure(
        "broken pictures",
        f"{len(causes):,} picture(s) cannot be shown, and their items were left out: "
        f"{listed(causes)}. For one, {first}. Is it enough to add the rest?",
        "Mend them and import the file again, which adds only what is new.",
        {"Yes, add the rest": {}},
    )
    return rest.with_note(doubt)


def _refuse_absent_pictures(found: Intake) -> None:
    column = next((each.name for each in found.columns if each.role == "image"), "")
    if not found.picture_files:
        return
    item_id, file = next(iter(found.picture_files.items()))
    place = found.item_places[found.items.field("id").index(item_id)]
    if _UPLOADED.fullmatch(file):
        raise InvalidError(
            f"{place}: an export does not hold uploaded pictures; copy the project by its "
            "archive, or give the column of pictures the role `ignore`"
        )
    raise UnclearError(
        f"{place}: the picture {file[:200]!r} is not a web address; import the folder or "
        "a zip that holds both this table and its pictures, or make the column `extra`",
        "absent pictures",
        "Should the file be read without its pictures?",
        {"Go on without the pictures, and keep their names": {"roles": {column: "extra"}}},
    )
