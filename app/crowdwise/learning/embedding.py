"""Turns a text or a picture into a vector, with the encoder that a project names."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.errors import EncoderError
from crowdwise.learning import minilm, pixels

if TYPE_CHECKING:
    from PIL.Image import Image

# The default sentence model beside TF-IDF; see `text_views.py`.
AUTO = "auto"
TFIDF = "tfidf"
PIXELS = "pixels"
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_MODEL = "facebook/dinov2-small"
NEEDS_EXTRA = "needs a pretrained model; install crowdwise with its `neural` extra"

# (N, D) for each of "text", "picture" and "vector". An item that has none has a row of NaN.
Embeddings = Mapping[str, Floats]


class Encoders(NamedTuple):
    text: str = TFIDF
    image: str = PIXELS

    def by_kind(self) -> dict[str, str]:
        return {"text": self.text, "picture": self.image}


BUILT_IN = Encoders()


def neural_is_installed() -> bool:
    return all(find_spec(package) for package in ("torch", "sentence_transformers"))


def runs_on_onnx(encoder: str) -> bool:
    """A server with torch may have no network, and only torch's copy of a model that is named."""
    return encoder == AUTO or (encoder == SENTENCE_MODEL and not neural_is_installed())


def load(kind: str, encoder: str) -> None:
    """Downloads a model that torch runs, if it must, and keeps it at hand."""
    setting = "text_encoder" if kind == "text" else "image_encoder"
    _require_neural(setting, encoder)
    from crowdwise.learning import pretrained

    pretrained.load(setting, encoder)


def of_texts(encoder: str, texts: Sequence[str]) -> Floats:
    if runs_on_onnx(encoder):
        return minilm.embed(texts)
    _require_neural("text_encoder", encoder)
    # Here, so that torch loads only where it is needed, and after any fork.
    from crowdwise.learning import pretrained

    return pretrained.embed_texts(encoder, texts)


def of_picture(encoder: str, image: "Image") -> Floats:
    if encoder == PIXELS:
        return pixels.embed(image)
    _require_neural("image_encoder", encoder)
    from crowdwise.learning import pretrained

    return pretrained.embed_picture(encoder, image)


def stack(vectors: Iterable[tuple[int, Floats]], count: int) -> Floats:
    """Puts vectors of one length at their positions, among rows of NaN."""
    stacked = np.empty((count, 0), dtype=np.float32)
    for position, vector in vectors:
        if not stacked.size:
            stacked = np.full((count, len(vector)), np.nan, dtype=np.float32)
        if len(vector) != stacked.shape[1]:
            lengths = sorted((len(vector), stacked.shape[1]))
            raise EncoderError(
                f"one encoder gave vectors of the lengths {lengths}; "
                "a model that has been replaced needs a new name or folder"
            )
        stacked[position] = vector
    return stacked


def _require_neural(setting: str, encoder: str) -> None:
    if not neural_is_installed():
        raise EncoderError(f"{setting}: {encoder!r} {NEEDS_EXTRA}")
