"""A downloaded classifier, which predicts without the server."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from crowdwise.errors import InvalidError
from crowdwise.formats.pictures import decoding
from crowdwise.formats.pictures.fetching import fetch
from crowdwise.formats.writing.cells import blocks
from crowdwise.learning.predictor import Predictor
from crowdwise.schemas.common import first_cause
from crowdwise.schemas.items import Content, Prediction
from crowdwise.schemas.questions import Question
from crowdwise.settings import Settings

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["Classifier"]

_Item = Mapping[str, Any]
_Place = Callable[[int], str]
_BLOCK = 1000


class Classifier:
    """A file or an item that cannot be used raises `crowdwise.errors.RefusalError`."""

    def __init__(self, content: bytes) -> None:
        self._predictor = Predictor.from_bytes(content)

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        return cls(Path(file).read_bytes())

    @property
    def classes(self) -> list[str]:
        """Those of the first question."""
        return self._predictor.form.classes

    @property
    def questions(self) -> list[Question] | None:
        """Those that it answers in `labels`. None for a project that was made with `classes`."""
        form = self._predictor.form
        names = {each.name for each in form.questions}
        described = [Question(**each) for each in form.stored() if each["name"] in names]
        return None if form.is_plain else described

    @property
    def feature_names(self) -> list[str]:
        return list(self._predictor.feature_names)

    @property
    def inputs(self) -> set[str]:
        """What it learned from, among "text", "features", "picture" and "vector"."""
        encoder = self._predictor.encoder
        plain = {"text": encoder.terms is not None, "features": encoder.table.width > 0}
        return {kind for kind, used in plain.items() if used} | encoder.embedded.keys()

    def predict(
        self, items: Iterable[_Item], *, place: _Place = "items.{}".format
    ) -> list[Prediction]:
        """Items are as in `POST P/predict`, but a `picture` is a file's path or its bytes.

        `place` names an item in an error, from its position.
        """
        predictions: list[Prediction] = []
        for block in blocks(items, _BLOCK):
            predictions += self._predict(block, len(predictions), place)
        return predictions

    def _predict(self, items: list[_Item], start: int, overall: _Place) -> list[Prediction]:
        def place(position: int) -> str:
            return overall(start + position)

        contents = [_content(item, place(position)) for position, item in enumerate(items)]
        hosts = Settings().picture_hosts if any(each.image_url for each in contents) else []
        return self._predictor.predict(contents, lambda at: _picture(items[at], hosts), place)


def _content(item: _Item, place: str) -> Content:
    try:
        return Content.model_validate({**item, "picture": None})
    except ValidationError as error:
        raise InvalidError(f"{place}.{first_cause(error)}") from error


def _picture(item: _Item, hosts: list[str]) -> "Image | None":
    if (given := item.get("picture")) is not None:
        return decoding.decode(given if isinstance(given, bytes) else Path(given).read_bytes())
    return decoding.decode(fetch(url, hosts)) if (url := item.get("image_url")) else None
