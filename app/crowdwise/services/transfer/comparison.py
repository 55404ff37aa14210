"""What in a file is new to a project, the same, and changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.tables import Project
from crowdwise.formats.importing.intake import Intake
from crowdwise.questions.form import Filled, Form
from crowdwise.schemas.contents import TEXT_LISTS
from crowdwise.schemas.imports import Change, Comparison, Tally
from crowdwise.services.common import lookup
from crowdwise.services.projects import item_revisions, items
from crowdwise.services.transfer import answer_revisions
from crowdwise.services.work import answers

Entry = TypeVar("Entry")

_CHANGES_SHOWN = 20
_VALUE_LENGTH = 120
_LEAD = 30
_UNREADABLE = {"picture": "a picture", "vector": "a vector"}


@dataclass
class Differences:
    new: Intake
    """The file without the items and answers that the project has, and with notes on those."""
    items: list[item_revisions.Revision] = field(default_factory=list)
    answers: list[answer_revisions.Revision] = field(default_factory=list)
    same_items: int = 0
    same_answers: int = 0
    kept_answers: int = 0

    def describe(self, project: Project) -> Comparison:
        of_items = (change for each in self.items for change in _of_item(project, each))
        of_answers = (_of_answer(project, each) for each in self.answers)
        return Comparison(
            items=Tally(new=len(self.new.items), same=self.same_items, changed=len(self.items)),
            answers=Tally(
                new=len(self.new.answers), same=self.same_answers, changed=len(self.answers)
            ),
            changed_fields=Counter(name for each in self.items for name in each.changes),
            overwritten=sum(each.overwrites for each in self.items),
            kept_answers=self.kept_answers,
            changes=[*islice(of_items, _CHANGES_SHOWN), *islice(of_answers, _CHANGES_SHOWN)],
        )


def compare(db: Connection, project: Project, intake: Intake) -> Differences:
    found = Differences(intake)
    _compare_items(db, project, found)
    _compare_answers(db, project, found)
    return found


def _compare_items(db: Connection, project: Project, found: Differences) -> None:
    intake, known = found.new, set()
    guessed_text = next((c for c, role in intake.suggested_roles.items() if role == "text"), "")
    with_content = guess_fits = False
    for batch, places in _in_chunks(intake.items, intake.item_places):
        # In a table of answers, an extra may as well describe the answer.
        for each in item_revisions.of_known(
            db, project, batch, places, with_extras=intake.layout == "items"
        ):
            known.add(each.entry.id)
            with_content |= not items.is_empty(each.before)
            guess_fits |= (each.entry.extra or {}).get(guessed_text, "") == each.before["text"]
            found.items += [each] if each.changes else []
    found.same_items = len(known) - len(found.items)
    entries, places = _without(
        intake.items, intake.item_places, [e.id in known for e in intake.items]
    )
    if not intake.has_content and with_content and not guess_fits:
        # A remark beside gold or answers is not the items' new text.
        has_labels = intake.answers or intake.models or any(each.gold for each in intake.items)
        if not guessed_text or (has_labels and not entries):
            intake = intake.with_content_elsewhere()
        if entries:
            intake = intake.with_note(
                f"{len(entries):,} id(s) are not in the project, and the file gives them no "
                f"content, so it will be refused: see {places[0]}."
            )
    if any(each.changes.keys() & items.CONTENT and not each.fills_content for each in found.items):
        intake = intake.with_note("An item keeps its answers when its content is updated.")
    found.new = replace(intake, items=entries, item_places=places)


def _compare_answers(db: Connection, project: Project, found: Differences) -> None:
    intake, known, kept = found.new, set(), []
    for batch, places in _in_chunks(intake.answers, intake.answer_places):
        for each in answer_revisions.of_known(db, project, batch, places):
            known.add((each.entry.item_id, each.entry.annotator))
            found.same_answers += each.verdict == "same"
            found.answers += [each] if each.verdict == "changed" else []
            kept += [each.place] if each.verdict == "kept" else []
    if kept:
        found.kept_answers = len(kept)
        intake = intake.with_note(
            f"{len(kept):,} answer(s) are left out, since the project's own are later, were given "
            f"here or were set aside: see {kept[0]}."
        )
    is_known = [(entry.item_id, entry.annotator) in known for entry in intake.answers]
    entries, places = _without(intake.answers, intake.answer_places, is_known)
    found.new = replace(intake, answers=entries, answer_places=places)


def _in_chunks(
    entries: list[Entry], places: list[str]
) -> Iterator[tuple[Sequence[Entry], Sequence[str]]]:
    return zip(rows.chunks(entries), rows.chunks(places), strict=True)


def _without(
    entries: list[Entry], places: list[str], is_known: list[bool]
) -> tuple[list[Entry], list[str]]:
    new = [position for position, known in enumerate(is_known) if not known]
    return [entries[at] for at in new], [places[at] for at in new]


def _of_item(project: Project, revision: item_revisions.Revision) -> Iterator[Change]:
    for name, after in revision.changes.items():
        before = revision.before[name]
        if name in ("features", "extra"):
            before, after = before or {}, after or {}
            pairs = {f"{name}.{k}": (before.get(k), after.get(k)) for k in before | after}
        else:
            pairs = {name: (before, after)}
        for part, values in pairs.items():
            if values[0] != values[1]:
                old, new = _excerpts(*(_readable(project, name, value) for value in values))
                yield Change(
                    place=revision.place, item_id=revision.entry.id, field=part, old=old, new=new
                )


def _of_answer(project: Project, revision: answer_revisions.Revision) -> Change:
    form = lookup.form(project)
    both = answers.filled(revision.before), form.answer(revision.entry.given)
    old, new = (_in_words(form, each) for each in both)
    old, new = (old, new) if form.is_plain else _excerpts(old, new)
    return Change(
        place=revision.place,
        item_id=revision.entry.item_id,
        field="answer",
        annotator=revision.entry.annotator,
        old=old,
        new=new,
    )


def _in_words(form: Form, filled: Filled) -> str:
    if form.is_plain:
        return form.label(filled.codes) or ""
    values = form.values(filled).items()
    words = ((name, x if isinstance(x, str) else ", ".join(x) or "none") for name, x in values)
    return "; ".join(f"{name}: {value}" for name, value in words)


def _readable(project: Project, name: str, value: Any) -> str:
    if value is None:
        return ""
    if name == "gold":
        return _in_words(lookup.form(project), Filled(value))
    if name in TEXT_LISTS:
        return "\n".join(": ".join(entry.values()) for entry in value)
    return ", ".join(value) if name == "tags" else _UNREADABLE.get(name, str(value))


def _excerpts(old: str, new: str) -> tuple[str, str]:
    """From shortly before the first difference, which in a long text may come late."""
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    shared = next(differing, min(len(old), len(new)))
    start = shared - _LEAD if shared > _VALUE_LENGTH - _LEAD else 0

    def excerpt(text: str) -> str:
        end = start + _VALUE_LENGTH
        return "…" * bool(start) + text[start:end] + "…" * (len(text) > end)

    return excerpt(old), excerpt(new)
