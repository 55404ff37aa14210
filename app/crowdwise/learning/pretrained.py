"""Sentence and image models, by name or folder. Importing this imports torch."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from PIL.Image import Image

from crowdwise.core.arrays import Floats
from crowdwise.errors import EncoderError, one_line
from crowdwise.learning.minilm import MAX_CHARACTERS

# Processors scale the shorter side up, which would make a thin strip enormous.
_MAX_ASPECT = 8
# Tokenizers are not safe to share between threads.
_turn = threading.Lock()
# Nor is loading a model. That may wait on the network, so those at hand are used meanwhile.
_loading = threading.Lock()


def load(setting: str, name: str) -> None:
    with _explained(setting, name):
        (_sentence_model if setting == "text_encoder" else _image_model)(name)


def embed_texts(name: str, texts: Sequence[str]) -> Floats:
    """Rows of length 1."""
    with _using("text_encoder", name):
        vectors = _sentence_model(name).encode(
            [text[:MAX_CHARACTERS] for text in texts],
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        return np.asarray(vectors, dtype=np.float32)


def embed_picture(name: str, image: Image) -> Floats:
    """A vector of length 1."""
    with _using("image_encoder", name):
        processor, model = _image_model(name)
        inputs = processor(images=_middle(image), return_tensors="pt")
        summary = _summary(model, model(**inputs).last_hidden_state[0])
        return np.asarray(torch.nn.functional.normalize(summary, dim=0).numpy())


@contextmanager
def _using(setting: str, name: str) -> Iterator[None]:
    with _turn, torch.no_grad(), _explained(setting, name):
        torch.set_num_threads(1)
        yield


@contextmanager
def _explained(setting: str, name: str) -> Iterator[None]:
    try:
        yield
    # Hubs, files and model classes each fail in their own way.
    except Exception as error:
        cause = one_line(error)
        raise EncoderError(f"{setting}: cannot use the model {name!r}: {cause}") from error


@lru_cache(2)
def _sentence_model(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    _hide_progress_bars()
    with _loading:
        return SentenceTransformer(name, device="cpu", trust_remote_code=False)


@lru_cache(2)
def _image_model(name: str) -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModel

    _hide_progress_bars()
    with _loading:
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False).float().eval()
    return processor, getattr(model, "vision_model", model)


def _hide_progress_bars() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()


def _middle(image: Image) -> Image:
    longest = _MAX_ASPECT * min(image.size)
    left, top = (max(side - longest, 0) // 2 for side in image.size)
    return image.crop((left, top, image.width - left, image.height - top))


def _summary(model: Any, states: torch.Tensor) -> torch.Tensor:
    """The class token, or else the mean. Many checkpoints leave their pooling layer untrained."""
    if states.ndim == 3:
        return states.mean(dim=(1, 2))
    inputs = getattr(model, "embeddings", None)
    has_class_token = hasattr(inputs, "cls_token") or hasattr(inputs, "class_embedding")
    return states[0] if has_class_token else states.mean(dim=0)
