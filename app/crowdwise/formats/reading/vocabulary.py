"""The column names that are understood without being told, in their folded form."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from crowdwise.schemas.imports import Role

# The earlier name wins where a table has several.
NAMES: dict[Role, tuple[str, ...]] = {
    "id": ("id", "item id", "item"),
    "text": ("text",),
    "gold": ("gold", "gold label"),
    "image": ("image url", "image", "picture", "img", "photo", "image path", "image file"),
    "vector": ("vector", "embedding"),
    "tags": ("tags",),
    "priority": ("priority",),
    "annotator": (
        *("annotator", "annotator id", "annotator name", "worker", "worker id", "workerid"),
        *("rater", "rater id", "coder", "coder id", "labeler", "labeller"),
    ),
    "label": ("label", "answer", "response", "choice", "judgement", "judgment", "rating", "class"),
}
# In a table of answers, `id` beside one of these numbers the answers and not the items.
ANSWERED_ITEM = ("item id", "item", "task id", "task", "id")
MAYBE_IMAGE = ("file", "filename", "file name", "path", "file path", "url")
ANSWER_TIME = (
    *("answered at", "updated at", "timestamp", "created at"),
    *("assignment:started", "submittime", "recordeddate", "enddate", "end date"),
)
LIKE_TRUTH = (
    *("truth", "ground truth", "true label", "label", "labels", "class", "target"),
    *NAMES["gold"],
)
# The objects that an item has in the API. A column such as `features.size` is a member of one.
GROUPS: dict[str, Role] = {"features": "feature", "extra": "extra"}
_HEADINGS = frozenset(
    {*ANSWERED_ITEM, *LIKE_TRUTH, "hitid", "assignment:worker id", "responseid"}.union(
        *NAMES.values()
    )
)
LIKE_TEXT = re.compile(
    r".*\b(text|message|body|content|review|sentence|tweet|post|question|utterance|query)s?"
)
_USUAL_HEADING = re.compile(
    r".*\b(id|name|title|subject|description|comment|feedback|note|category|type|kind|topic|intent"
    r"|sentiment|status|date|time|score|url|file|path|word|prompt|input|output|document|user)s?"
)


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def called(columns: Sequence[str], *names: str) -> str | None:
    """By the first of these names that occurs. Of two spellings, the earlier column is taken."""
    by_name = {folded(column): column for column in reversed(columns)}
    return next((by_name[name] for name in names if name in by_name), None)


def headings(also: Iterable[str]) -> frozenset[str]:
    """Names that mark a row as the header."""
    return _HEADINGS.union(map(folded, also))


def is_usual_heading(name: str) -> bool:
    """It has no role by its name, and yet is more often a column's name than a cell."""
    words = folded(name[:80])
    return words.count(" ") < 2 and any(p.fullmatch(words) for p in (LIKE_TEXT, _USUAL_HEADING))


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message."""
    quoted = [repr(name[:40]) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
