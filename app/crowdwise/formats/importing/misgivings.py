"""Signs that a file was only half understood, each with the other ways to read it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations, islice

from crowdwise.formats.importing.class_names import Labels, names_in
from crowdwise.formats.importing.entries import Entries
from crowdwise.formats.importing.layouts import paths
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan, Roles, which_one
from crowdwise.formats.reading.doubts import Unsure
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.vocabulary import NAMES, folded, listed
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.classes import MAX_CLASSES

_GAPS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "-", "--", "–", "—", ".", "?", "-99", "-999"}
_GAPS |= {"(blank)", "missing", "skip", "skipped", "n.a.", "\\n", "undefined"}
_BUTTONS = {"accept", "reject", "ignore", "skip", "submit", "discard", "approve"}
_BUTTONS |= {"accepted", "rejected", "ignored", "skipped", "submitted", "discarded", "approved"}
_BUTTONS |= {"draft", "pending", "completed", "validated", "expired"}
_PUNCTUATION = re.compile(r"^[\"'“‘(\[]+|[\"'”’)\].,;:!。]+$|(?<=\D)[\s_-]+(?=\D)")
_SHORTEST_MISSPELT = 4
_TIMES_RARER = 5
_MOST_SHARED_LABELS = 12
_MOST_NUMERIC_RATERS = 10
_ROWS_SAMPLED = 500


def about_labels(plan: ColumnPlan, labels: Labels, are_classes: bool) -> Iterator[str]:
    """A project's own classes are not in doubt."""
    counts = Counter(label for column in labels.values() for label in names_in(column))
    if gaps := sorted(label for label in counts if label.casefold() in _GAPS):
        told = f"Read as a class, and not as a gap: {listed(gaps)}."
        advice = "A gap is an empty cell, or a label in the option `no_answer`."
        readings = {"It is a class": {}, "It means no answer": {"no_answer": gaps}}
        asked = Unsure("gaps", f"{told} Is that right?", advice, readings)
        yield f"{told} {advice}" if are_classes else asked
    if are_classes:
        return
    if twins := _near_twins(counts):
        pairs = ", ".join(f"{rare!r} and {usual!r}" for rare, usual in list(twins.items())[:5])
        yield Unsure(
            "twins",
            f"These were read as different classes, though nearly alike: {pairs}. Is that right?",
            "If not, join them with the option `class_names`.",
            {"They differ": {}, "They are the same": {"class_names": twins}},
        )
    column = plan.column("label")
    said = {label.casefold() for label in names_in(labels.get(column or "", ()))}
    if column and said and said <= _BUTTONS and column not in plan.chosen:
        yield Unsure(
            "buttons",
            f"The classes {listed(sorted(said))} in {column!r} look like another tool's buttons. "
            "Are they the classes?",
            "If not, give the role `label` to the column that has them.",
            {"Yes": {}}
            | which_one([column] if plan.tool else [], "ignore", "No, leave {} out")
            | which_one(plan.columns("extra"), "label", "No, the classes are in {}"),
        )


def _near_twins(counts: Counter[str]) -> dict[str, str]:
    """For each rarer spelling, the commonest."""
    names = sorted(counts, key=lambda name: (-counts[name], len(name), name))[:MAX_CLASSES]
    bare = {name: _bare(name) for name in names}
    twins: dict[str, str] = {}
    for usual, rare in combinations(names, 2):
        is_rare = counts[usual] >= _TIMES_RARER * counts[rare]
        is_alike = bare[usual] == bare[rare] or (is_rare and _one_slip(bare[usual], bare[rare]))
        if is_alike and bare[usual] and usual not in twins and len(rare) <= 200:
            twins.setdefault(rare, usual)
    return twins


def _bare(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name[:200].casefold())
    visible = (c for c in letters if not unicodedata.combining(c) and c.isprintable())
    return _PUNCTUATION.sub("", "".join(visible))


def _one_slip(one: str, other: str) -> bool:
    """A letter more, fewer or other, or two that have changed places."""
    shorter, longer = sorted((len(one), len(other)))
    if shorter < _SHORTEST_MISSPELT or longer > shorter + 1 or not (one + other).isalpha():
        return False
    matcher = SequenceMatcher(None, one, other)
    return sum(block.size for block in matcher.get_matching_blocks()) >= longer - 1


def about_overlap(plan: ColumnPlan, answers: Entries[ImportedAnswer]) -> Iterator[str]:
    # Most files show an item's second answer at once.
    top = answers.field("item_id")[:_ROWS_SAMPLED]
    if len(set(top)) < len(top) or Groups(answers.field("item_id")).repeats:
        return
    if len(people := set(answers.field("annotator"))) < 2:
        return
    key = plan.column("id")
    others = plan.columns("extra", "text", "image") if plan.layout == "long" else []
    repeating = [c for c in others if 1 < Groups(plan.table.texts(c)).count < len(plan.table.rows)]
    readings = which_one(
        [c for c in repeating if plan.roles[c] == "extra"], "id", "No, {} names the item"
    )
    if key and any(plan.roles[column] in CONTENT for column in repeating):
        readings["No, the same content is the same item"] = {"roles": {key: "ignore"}}
    yield Unsure(
        "overlap",
        f"No item has two answers, so the {len(people):,} annotators cannot be compared. "
        "Did each item get just one?",
        "If not, give the role `id` to the column that names the item, and not the answer.",
        {"Yes": {}} | readings,
    )


def about_odd_questions(survey: ColumnPlan) -> Iterator[str]:
    """Surveys also ask for consent and age."""
    used = {c: set(filter(None, survey.names(c))) for c in survey.columns("answers")}
    users = Counter(label for own in used.values() for label in own)
    odd = [c for c, own in used.items() if own and all(users[label] == 1 for label in own)]
    if odd and 2 * len(odd) <= len(used) and not set(odd) <= set(survey.chosen):
        yield Unsure(
            "odd questions",
            f"No other question gets any of the answers to {listed(odd)}. Are they items too?",
            "If not, give them the role `ignore`.",
            {"Yes": {}, "No, leave them out": {"roles": dict.fromkeys(odd, "ignore")}},
        )


def about_unread_answers(plan: ColumnPlan, suggested: Roles) -> Iterator[str]:
    if plan.layout != "items" or plan.verbatim or plan.columns("prediction", "confidence"):
        return
    extras = [c for c in plan.columns("extra") if c not in plan.chosen and c not in suggested]
    if nested := _nested_answers(plan, extras):
        yield Unsure(
            "nested answers",
            f"No answers were read. Does {listed(nested, 3)} hold annotators' answers?",
            "If so, give it the role `label`, and the role `annotator` to "
            f"{next(iter(nested.values()))!r}.",
            {"No": {}}
            | {
                f"Yes, read {label}": {"roles": {label: "label", who: "annotator"}}
                for label, who in nested.items()
            },
        )
    elif columns := _sharing_labels(plan, extras):
        roles = dict.fromkeys(columns, "answers")
        yield Unsure(
            "unread answers",
            f"No answers were read, but {listed(columns, 4)} have the same few values. "
            "Are they answers?",
            "If so, give them the role `answers`; and if each is an item, set `layout` to survey.",
            {
                "No": {},
                "Yes, each column is an annotator": {"roles": roles},
                "Yes, each column is an item": {"roles": roles, "layout": "survey"},
            },
        )
    elif who := next((c for c in extras if folded(c) in NAMES["annotator"]), None):
        yield Unsure(
            "question",
            f"No answers were read, though {who!r} seems to say who gave some. Where are they?",
            "Give the role `label` to the column that has them.",
            {"There are none": {}} | which_one(_likeliest_labels(plan, extras, who), "label"),
        )


def _likeliest_labels(plan: ColumnPlan, extras: list[str], who: str) -> list[str]:
    """Those with the fewest values come first."""
    counts = {c: Groups(plan.table.texts(c)).count for c in extras if c != who}
    return sorted(counts, key=lambda column: (counts[column] < 2, counts[column]))


def _nested_answers(plan: ColumnPlan, extras: list[str]) -> dict[str, str]:
    """For each path that is named like a label, the one beside it that is named like a person."""
    found = {}
    inside = [*extras, *paths.sampled(plan.table, extras).columns]
    by_end = {(c.rpartition(".")[0], folded(c.rpartition(".")[2])): c for c in inside}
    for (parent, name), column in by_end.items():
        people = (by_end.get((parent, each)) for each in (*NAMES["annotator"], "user", "user id"))
        if parent and name in (*NAMES["label"], "value") and (who := next(filter(None, people), 0)):
            found[column] = str(who)
    return found


def _sharing_labels(plan: ColumnPlan, extras: list[str]) -> list[str]:
    tops = {column: islice(plan.table.texts(column), _ROWS_SAMPLED) for column in extras}
    used = {column: {folded(text) for text in top if text} for column, top in tops.items()}
    used = {
        column: own
        for column, own in used.items()
        if 0 < len(own) <= _MOST_SHARED_LABELS and not own <= {"true", "false"}
    }
    users = Counter(label for own in used.values() for label in own)
    shared = {label for label, count in users.items() if count > 1}
    columns = [column for column, own in used.items() if 2 * len(own & shared) >= len(own)]
    are_numbers = not any(letter.isalpha() for label in shared for letter in label)
    are_measured = are_numbers and (len(extras) > _MOST_NUMERIC_RATERS or len(columns) < len(used))
    is_likely = len(shared) > 1 and 2 * len(columns) >= len(extras) and not are_measured
    return columns if is_likely and len(columns) > 1 else []
