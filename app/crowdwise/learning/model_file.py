"""The classifier's file: a zip of `classifier.json` and the .npy arrays that it refers to.

It holds no code, and every later release must still read each version.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from crowdwise.core.arrays import Floats, Ints
from crowdwise.errors import InvalidError, RefusalError
from crowdwise.questions.form import Form

FORMAT = "crowdwise-classifier"
# A file has the lowest version that can hold it, so that older releases read all that they can.
VERSION = 1
WITH_SENTENCES = 2
WITH_QUESTIONS = 3
WITH_PRUNED = 4
_NEWEST = WITH_PRUNED
_MANIFEST = "classifier.json"
# No name from a user's data is ever a key, so none can be taken for this one.
_REFERENCE, _PRUNED = "$array", "$pruned"
_MAX_UNPACKED_BYTES = 4 * 1024**3

# JSON's values and numpy arrays, nested.
Description = dict[str, Any]


@dataclass(frozen=True)
class Pruned:
    """A matrix that is mostly zeros, as compressed sparse rows."""

    values: Floats
    columns: Ints
    row_starts: Ints
    width: int

    @cached_property
    def matrix(self) -> Any:
        # Imported here so that an API process that never predicts never loads scipy.
        from scipy import sparse

        shape = len(self.row_starts) - 1, self.width
        matrix = sparse.csr_matrix((self.values, self.columns, self.row_starts), shape)
        # scipy reads wherever a damaged file's indices point.
        matrix.check_format()
        return matrix


def lowest_version(description: Description) -> int:
    """That can hold it, if nothing is pruned."""
    if "questions" in description:
        return WITH_QUESTIONS
    return WITH_SENTENCES if "sentences" in description["encoder"] else VERSION


def names(form: Form) -> Description:
    """What a file says of the questions. It can change with no retrain."""
    return {"classes": form.classes} if form.is_plain else {"questions": form.stored()}


def form_of(stored: Description) -> Form:
    """The reverse of `names`."""
    try:
        if "questions" not in stored:
            return Form.of_classes(stored["classes"])
        return Form(stored["questions"])
    except InvalidError as error:
        # The fault is the file's, not the caller's.
        raise ValueError(error) from error


def write(description: Description, *, unpruned: bool = False) -> bytes:
    buffer, heading = io.BytesIO(), {"format": FORMAT, "version": VERSION} | description
    with zipfile.ZipFile(buffer, "w") as archive:

        def store(array: Any) -> Description:
            if isinstance(array, Pruned) and not unpruned:
                heading["version"] = WITH_PRUNED
                return {_PRUNED: {each.name: getattr(array, each.name) for each in fields(array)}}
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as entry:
                whole = array.matrix.toarray() if isinstance(array, Pruned) else array
                np.lib.format.write_array(entry, whole, allow_pickle=False)
            return {_REFERENCE: name}

        # The version comes last, since storing the rest may raise it.
        parts = json.loads(json.dumps(heading.copy(), default=store))
        manifest = json.dumps(parts | {"version": heading["version"]})
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
    return buffer.getvalue()


def read(content: bytes) -> Description:
    with damage_explained(), _open(content) as archive:

        def resolve(entry: Description) -> Any:
            if _PRUNED in entry:
                return Pruned(**entry[_PRUNED])
            if _REFERENCE not in entry:
                return entry
            # Read whole, since that is when the checksum is tested.
            stored = io.BytesIO(archive.read(entry[_REFERENCE]))
            return np.lib.format.read_array(stored, allow_pickle=False)

        description: Description = json.loads(archive.read(_MANIFEST), object_hook=resolve)
        _check_version(description)
        return description


@contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except RefusalError:
        raise
    # Any part of a file can be missing, or of the wrong type or shape.
    except Exception as error:
        raise InvalidError(
            f"the classifier file is damaged ({type(error).__name__}: {error}); download it again"
        ) from error


def _open(content: bytes) -> zipfile.ZipFile:
    foreign = InvalidError("this is not a crowdwise classifier file, or it is cut short")
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except zipfile.BadZipFile as error:
        raise foreign from error
    if _MANIFEST not in archive.namelist():
        raise foreign
    if sum(entry.file_size for entry in archive.filelist) > _MAX_UNPACKED_BYTES:
        raise InvalidError(f"the classifier file unpacks to over {_MAX_UNPACKED_BYTES >> 30} GiB")
    return archive


def _check_version(description: Description) -> None:
    if description.get("format") != FORMAT:
        raise InvalidError("this is not a crowdwise classifier file")
    if description["version"] > _NEWEST:
        raise InvalidError(
            f"the classifier file is of version {description['version']}, and this crowdwise "
            f"reads up to version {_NEWEST}; upgrade crowdwise"
        )
