"""Small items of every kind of content, for the classes spam and ham."""

import io
import wave

import numpy as np
from PIL import Image

from tests.support.api import ok
from tests.support.files import upload

LABELS = ("spam", "ham")
COLOURS = {"spam": (200, 30, 30), "ham": (30, 30, 200)}


def picture(label: str, shade: int = 0, size=(24, 16)) -> bytes:
    image = Image.new("RGB", size, COLOURS[label])
    image.paste((shade * 9 % 256,) * 3, (0, 0, 2 + shade % 5, 4))
    saved = io.BytesIO()
    image.save(saved, "PNG")
    return saved.getvalue()


def content(kinds: str, n: int) -> dict:
    """Item `n` is spam if `n` is even. Its picture is bytes."""
    label, noise = LABELS[n % 2], np.random.default_rng(n).normal(size=4)
    every = {
        "text": f"{('win a prize', 'lunch at noon')[n % 2]} word{n % 5}",
        "features": {"size": n % 2 * 8 + noise[0], "day": "abc"[n % 3]},
        "vector": (noise[1:] + 50 + n % 2 * 8).tolist(),
        "picture": picture(label, n),
    }
    return {kind: every[kind] for kind in kinds.split()}


def sent(project, item: dict) -> dict:
    """As the API takes it, with its picture uploaded."""
    if "picture" not in item:
        return item
    stored = ok(upload(project, "pictures", item["picture"], "picture.png"), 201)
    return item | {"picture": stored["digest"]}


def teach(project, kinds: str, count: int = 16) -> None:
    project.add(
        *(
            sent(project, content(kinds, n)) | {"id": str(n), "gold": LABELS[n % 2]}
            for n in range(count)
        )
    )


def predict(project, *items: dict) -> list[dict]:
    return ok(project.post("predict", items=[sent(project, item) for item in items]))["predictions"]


def predicted_labels(project, *items: dict) -> list[str]:
    return [prediction["label"] for prediction in predict(project, *items)]


def silence(seconds: int) -> bytes:
    """As a WAV file, of 16 kB a second."""
    saved = io.BytesIO()
    with wave.open(saved, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000 * seconds))
    return saved.getvalue()
