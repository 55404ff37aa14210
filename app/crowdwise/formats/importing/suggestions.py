"""Roles that look right, but that would change what an existing program imports if they were given.

The screens apply them, and say that they guessed.
"""

import re
from collections.abc import Iterator
from statistics import fmean

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.item_ids import given_ids
from crowdwise.formats.importing.layouts import paths, prediction_roles
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan, Roles
from crowdwise.formats.reading.grid import cell_text
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.vocabulary import LIKE_TEXT, LIKE_TRUTH, folded
from crowdwise.schemas.imports import Role

_ID = re.compile(r".*\b(id|uuid|guid|key|sku)")
# Elsewhere than in the first column, these are as likely a telephone's or a house's.
_FIRST_COLUMN_ID = re.compile(r"(.*\b(no|nr|number|ref|reference)\.?|.*#)")
_TRUTH = re.compile(
    r"(correct|right|true|expected|actual|gold|golden|final|reference|ground truth) "
    r"(answer|label|class|category|intent|sentiment|choice)s?|correct|answer key|solution"
)
_ASIDE = re.compile(r".*\b(notes?|remarks?|internal|private|reason|explanation|rationale)\b.*")
_FEWEST_WORDS = 3
_ADVICE: dict[Role, str] = {
    "prediction": "If {!r} holds a model's predictions, give it the role `prediction`.",
    "id": "If {!r} identifies the items, give it the role `id`, so that a later file finds them.",
    "text": "If {!r} is what annotators should read, give it the role `text`.",
    "extra": "Annotators see {!r}. If it gives the class away, give it the role `gold` or `extra`.",
}


def advice(column: str, role: Role) -> str:
    return _ADVICE[role].format(column)


def suggest(plan: ColumnPlan) -> Roles:
    free = [column for column in plan.columns("extra", "feature") if column not in plan.chosen]
    shown_truths = (c for c in plan.columns("feature") if c in free and _is_truth(c))
    roles: Roles = dict.fromkeys(shown_truths if not plan.verbatim else (), "extra")
    extras = [column for column in free if plan.roles[column] == "extra"]
    predicted = prediction_roles.likely(plan.table, extras)
    if predicted and not plan.columns(*prediction_roles.ROLES):
        roles[predicted] = "prediction"
    if column := next(_likely_ids(plan, [c for c in free if not _is_truth(c)]), None):
        roles[column] = "id"
    if column := _likely_text(plan, [c for c in extras if c not in roles and not _is_truth(c)]):
        roles[column] = "text"
    return roles


def _words(column: str) -> str:
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column))


def _is_truth(column: str) -> bool:
    return _words(column) in LIKE_TRUTH or bool(_TRUTH.fullmatch(_words(column)))


def _likely_ids(plan: ColumnPlan, columns: list[str]) -> Iterator[str]:
    # In a table of answers, a column with no repeats numbers the answers.
    if plan.column("id") or plan.layout not in ("items", "wide"):
        return
    for column in columns:
        name, is_first = _words(column), column == plan.table.columns[0]
        if _ID.fullmatch(name) or (is_first and _FIRST_COLUMN_ID.fullmatch(name)):
            try:
                ids = given_ids(plan, column)
            except InvalidError:
                continue
            if not Groups(ids).repeats:
                yield column


def _likely_text(plan: ColumnPlan, columns: list[str]) -> str | None:
    """One that is named like a text, or else the wordiest that is not named like a side note."""
    if set(plan.columns(*CONTENT)) - set(plan.columns("vector", "candidate")):
        return None
    ranks = {}
    sample = paths.sampled(plan.table, columns)
    for column in sample.columns:
        # A path through a list has many values.
        cells = [None if isinstance(c, list) else cell_text(c) for c in sample.cells(column)]
        # Numbers are no words, or a date would pass for a text.
        words = fmean(sum(not w[0].isdecimal() for w in (cell or "").split()) for cell in cells)
        is_named = bool(LIKE_TEXT.fullmatch(_words(column)))
        if not _ASIDE.fullmatch(_words(column)) and (
            words >= _FEWEST_WORDS or (is_named and words)
        ):
            ranks[column] = (is_named, words)
    return max(ranks, key=ranks.__getitem__, default=None)
