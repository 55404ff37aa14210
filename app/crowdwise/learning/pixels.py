"""A picture's colours and edges, with no pretrained model.

Stored vectors and downloaded classifiers depend on these numbers: a change needs a new name.
"""

from typing import TYPE_CHECKING

import numpy as np

from crowdwise.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from PIL.Image import Image

_SIDE = 32
_GRID = 4
_DIRECTIONS = 8
_LEVELS = 4


def embed(image: "Image") -> Floats:
    from PIL.Image import Resampling

    rgb = np.asarray(image.resize((_SIDE, _SIDE), Resampling.BOX)) / 256
    parts = [_layout(rgb), _palette(rgb) / 2, 2 * _edges(rgb.mean(axis=2))]
    return np.concatenate(parts).astype(np.float32)


def _layout(rgb: Floats) -> Floats:
    """An 8 × 8 thumbnail."""
    thumbnail = rgb.reshape(8, _SIDE // 8, 8, _SIDE // 8, 3).mean(axis=(1, 3)).ravel()
    return np.asarray(2 * thumbnail / np.sqrt(len(thumbnail)))


def _palette(rgb: Floats) -> Floats:
    colour = (rgb * _LEVELS).astype(int) @ _LEVELS ** np.arange(3)
    return _root_shares(np.bincount(colour.ravel(), minlength=_LEVELS**3))


def _edges(grey: Floats) -> Floats:
    """A histogram of the gradients' directions in each cell of a grid."""
    down, across = np.gradient(grey)
    direction = np.rint(np.arctan2(down, across) / np.pi * _DIRECTIONS).astype(int) % _DIRECTIONS
    band = np.arange(_SIDE) * _GRID // _SIDE
    slot = (band[:, None] * _GRID + band) * _DIRECTIONS + direction
    strength = np.hypot(down, across)
    return _root_shares(np.bincount(slot.ravel(), strength.ravel(), _GRID**2 * _DIRECTIONS))


def _root_shares(counts: Floats | Ints) -> Floats:
    return np.asarray(np.sqrt(counts / max(float(counts.sum()), 1e-12)))
