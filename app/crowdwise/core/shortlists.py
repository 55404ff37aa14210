"""For each annotator, the doubtful items that lie where they are strong."""

import numpy as np

from crowdwise.core.arrays import Floats, Ints
from crowdwise.core.papers import agb
from crowdwise.core.skill import Skill

LENGTH = 256
_CONSIDERED = 4096
_BLOCK = 256


def build(skill: Skill, profiles: Floats, doubt: Floats, class_count: int, item_ids: Ints) -> Ints:
    """doubt (N,) → (A, at most LENGTH) item ids; no rows if skill is the same everywhere."""
    if not skill.profile_width or not len(item_ids):
        return np.zeros((0, 0), dtype=int)
    top = np.argsort(-doubt, kind="stable")[:_CONSIDERED]
    columns = np.arange(len(skill.annotator_ids))
    blocks = np.split(top, range(_BLOCK, len(top), _BLOCK))
    accuracy = np.vstack([skill.local_accuracy(profiles[block], columns) for block in blocks])
    value = agb.effectiveness(doubt[top], agb.edge(accuracy, class_count))
    best: Ints = item_ids[top][np.argsort(-value, axis=0, kind="stable")[:LENGTH].T]
    return best
