"""How figures and codes are put to people."""

import unicodedata
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from crowdwise.db.tables import now
from crowdwise.questions.form import KINDS, Form
from crowdwise.schemas.certificates import StopReason, exact_percent
from crowdwise.schemas.common import format_money, path_step
from crowdwise.schemas.items import ItemStatus, LabelSource
from crowdwise.schemas.predictions import ModelKind
from crowdwise.schemas.projects import Project

STATES: dict[ItemStatus, str] = {
    "unasked": "Unanswered",
    "with_annotator": "With an annotator",
    "answered": "Answered",
    "settled": "At the target",
    "full": "No places left",
    "gold": "Gold",
    "withdrawn": "Withdrawn",
}
SOURCES: dict[LabelSource, str] = {
    "crowd": "Answers",
    "model": "A model",
    "knowledge_base": "Near-duplicate",
    "gold": "Gold",
    "review": "Review",
    "none": "No label yet",
}
MODEL_KINDS: dict[ModelKind, str] = {
    "classifier": "Classifier",
    "language_model": "Language model",
    "imported": "Imported model",
}
STOP_REASONS: dict[StopReason, str] = {
    "manager": "A manager stopped it.",
    "budget": "The money ran out.",
    "undecided": "The judge could not decide more items than may be wrong.",
    "no_judge": "Its judges left the project.",
    "no_items": "All of its items were withdrawn.",
    "restored": "It was unfinished when the project was archived.",
}
EXPECTATIONS = {0.7: "New to this", 0.9: "Experienced", 0.98: "Expert, almost always right"}
_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"))


def money(amount: Decimal, currency: str = "") -> str:
    whole, fraction = format_money(amount).split(".")
    return f"{int(whole):,}.{fraction}\N{NO-BREAK SPACE}{currency}".strip()


def percent(share: float | None, places: int = 0) -> str:
    if share is None:
        return "–"
    # Rounding must not claim certainty.
    highest = 1 - 0.01 / 10**places
    return f">{highest:.{places}%}" if highest < share < 1 else f"{share:.{places}%}"


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' if noun and number != 1 else ''}".strip()


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 0.05:
        return "<\N{NO-BREAK SPACE}0.1\N{NO-BREAK SPACE}s"
    size, unit = next((each for each in _UNITS if seconds >= each[0]), (1, "s"))
    return f"{seconds / size:.{int(seconds < 10)}f}\N{NO-BREAK SPACE}{unit}"


def worked(seconds: float) -> str:
    """Time that is paid for, which `duration` would round too far."""
    minutes, rest = divmod(round(seconds), 60)
    parts = ((minutes // 60, "h"), (minutes % 60, "min"), (rest if minutes < 60 else 0, "s"))
    return " ".join(f"{n:,}\N{NO-BREAK SPACE}{unit}" for n, unit in parts if n) or duration(seconds)


def ago(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    if abs(seconds) < 60:
        return "just now"
    return f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(-seconds)}"


def direction(text: str) -> str:
    """By most of its words, as at the desk. A browser goes by the first letter."""
    words = (word for word in text.split() if not word.startswith(("@", "http:", "https:")))
    kinds = [set(map(unicodedata.bidirectional, word)) for word in words]
    lead = sum(1 if kind & {"R", "AL"} else -("L" in kind) for kind in kinds)
    return "rtl" if lead > 0 else "ltr" if lead < 0 else "auto"


def pair_names(project: Project) -> list[str]:
    return [each.name for each in project.questions if getattr(KINDS[each.kind], "compares", False)]


def asks(project: Project) -> str:
    plain = Form.of(project).is_plain
    return f"{len(project.classes)} classes" if plain else count(len(project.questions), "question")


FILTERS: dict[str, Callable[..., Any]] = {
    "money": money,
    "percent": percent,
    "exact_percent": exact_percent,
    "counted": count,
    "duration": duration,
    "worked": worked,
    "ago": ago,
    "asks": asks,
    "direction": direction,
    "exact": format_money,
    "sentence": lambda cause: f"{cause[:1].upper()}{cause[1:]}.",
    "path_step": path_step,
    "pair_names": pair_names,
}
