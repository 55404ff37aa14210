"""Matches the rows of a table to the pictures that came with it."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from urllib.parse import unquote

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.entries import Fields
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.reading.doubts import Unsure

# Label Studio's addresses of local files, and of uploads, whose names it gives a random start.
_SERVED = re.compile(r"/?data/(?:local-files/?\?d=|upload/[0-9]+/(?:[0-9a-f]{8}-)?)(.+)")


def resolve(found: Intake, paths: list[str], table_path: str, unshowable: list[str]) -> Intake:
    """Turns `picture_files` into some of `paths`. Without a column of files, the ids name them."""
    if not paths and not found.picture_files:
        return found
    found = _without_buckets(found)
    named = found.picture_files or {
        fields["id"]: fields["id"] for fields in found.items.records if "image_url" not in fields
    }
    index, resolved = _Index(paths, posixpath.dirname(table_path)), {}
    missing: dict[str, str] = {}
    others = _Index(unshowable, posixpath.dirname(table_path))
    for item_id, place in zip(found.items.field("id"), found.item_places, strict=True):
        if (cell := named.get(item_id)) is None:
            continue
        matches = index.find(cell) or others.find(cell)
        if len(matches) > 1:
            raise InvalidError(f"{place}: {cell[:200]!r} could be {matches[0]} or {matches[1]}")
        if matches:
            resolved[item_id] = matches[0]
        else:
            missing[item_id] = f"{place}: no picture is named {cell[:200]!r}"
    if first := next(iter(missing.values()), None):
        if not found.picture_files:
            raise InvalidError(f"{first}; give the role image to the column of files")
        if not resolved:
            raise InvalidError(first)
        found = found.without_items(missing).with_note(_left_out(len(missing), first))
    return replace(found.with_content_elsewhere(), picture_files=resolved)


def _without_buckets(found: Intake) -> Intake:
    """Beside pictures, an address in a bucket is the name of one of them."""
    addresses = ((fields["id"], fields.get("image_url", "")) for fields in found.items.records)
    urls = {item_id: url for item_id, url in addresses if url[:3].lower() == "s3:"}

    def without(fields: Fields) -> Fields:
        if fields["id"] in urls:
            del fields["image_url"]
        return fields

    items = found.items.with_records(found.items.records.map(without))
    return replace(found, items=items, picture_files=found.picture_files | urls)


def _left_out(count: int, first: str) -> Unsure:
    return Unsure(
        "missing pictures",
        f"{count:,} item(s) were left out, since their pictures are missing. See {first}. Is it "
        "enough to add the rest?",
        "Add the pictures and import the file again, which adds only what is new.",
        {"Yes, add the rest": {}},
    )


class _Index:
    def __init__(self, paths: list[str], table_folder: str) -> None:
        self._paths, self._table_folder = set(paths), table_folder
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            steps = path.casefold().split("/")
            for ending in ("/".join(steps[start:]) for start in range(len(steps))):
                self._by_ending[ending].append(path)
                self._by_ending[posixpath.splitext(ending)[0]].append(path)

    def find(self, cell: str) -> list[str]:
        """A path from the table's folder; else the end of a path, in any case, suffix or not."""
        if served := _SERVED.fullmatch(cell.strip()):
            return self._find(cell) or self._find(served[1]) or self._find(unquote(served[1]))
        return self._find(cell)

    def _find(self, cell: str) -> list[str]:
        wanted = posixpath.normpath(unicodedata.normalize("NFC", cell.strip().replace("\\", "/")))
        beside = posixpath.normpath(posixpath.join(self._table_folder, wanted))
        if beside in self._paths:
            return [beside]
        if matches := self._by_ending.get(wanted.casefold()):
            return matches
        # A path on the machine where the table was made ends in the one that it has here.
        steps = wanted.split("/")
        endings = ("/".join(steps[start:]) for start in range(1, len(steps)))
        here = (p for end in endings for p in (end, posixpath.join(self._table_folder, end)))
        return [path for path in here if path in self._paths][:1]
