"""What in a file is new to a project, the same, and changed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection

from crowdwise.db.tables import Project
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.questions.form import Filled, Form
from crowdwise.schemas.contents import TEXT_LISTS
from crowdwise.schemas.imports import Change, Comparison, Tally
from crowdwise.services.common import lookup
from crowdwise.services.projects import item_revisions, items
from crowdwise.services.transfer import answer_revisions

Entry = TypeVar("Entry")

_CHANGES_SHOWN = 20
_VALUE_LENGTH = 120
_LEAD = 30
_UNREADABLE = {"picture": "a picture", "vector": "a vector"}


@dataclass
class Differences:
    new: Intake
    """The file without the items and answers that the project has, and with notes on those."""
    items: Chunks[item_revisions.Revision] = field(default_factory=Spool)
    answers: Chunks[answer_revisions.Revision] = field(default_factory=Spool)
    same_items: int = 0
    same_answers: int = 0
    kept_answers: int = 0
    changed_fields: Counter[str] = field(default_factory=Counter)
    overwritten: int = 0

    def describe(self, project: Project) -> Comparison:
        of_items = (change for each in self.items for change in _of_item(project, each))
        of_answers = (_of_answer(project, each) for each in self.answers)
        return Comparison(
            items=Tally(new=len(self.new.items), same=self.same_items, changed=len(self.items)),
            answers=Tally(
                new=len(self.new.answers), same=self.same_answers, changed=len(self.answers)
            ),
            changed_fields=self.changed_fields,
            overwritten=self.overwritten,
            kept_answers=self.kept_answers,
            changes=[*islice(of_items, _CHANGES_SHOWN), *islice(of_answers, _CHANGES_SHOWN)],
        )


def compare(db: Connection, project: Project, intake: Intake) -> Differences:
    found = Differences(intake)
    _compare_items(db, project, found)
    _compare_answers(db, project, found)
    return found


def _compare_items(db: Connection, project: Project, found: Differences) -> None:
    intake, are_new = found.new, bytearray()
    guessed_text = next((c for c, role in intake.suggested_roles.items() if role == "text"), "")
    with_content = guess_fits = replaces_content = False
    # In a table of answers, an extra may as well describe the answer.
    with_extras = intake.layout == "items"

    def changed() -> Iterator[item_revisions.Revision]:
        nonlocal with_content, guess_fits, replaces_content
        for batch, places in _in_chunks(intake.items, intake.item_places):
            known = set()
            for each in item_revisions.of_known(
                db, project, batch, places, with_extras=with_extras
            ):
                known.add(each.entry.id)
                with_content |= not items.is_empty(each.before)
                guess_fits |= (each.entry.extra or {}).get(guessed_text, "") == each.before["text"]
                if each.changes:
                    found.changed_fields.update(each.changes.keys())
                    found.overwritten += each.overwrites
                    if each.changes.keys() & items.CONTENT and not each.fills_content:
                        replaces_content = True
                    yield each
            are_new.extend(entry.id not in known for entry in batch)

    found.items = Spool(changed())
    found.same_items = are_new.count(0) - len(found.items)
    entries, places = intake.items.kept(are_new), intake.item_places.kept(are_new)
    if not intake.has_content and with_content and not guess_fits:
        # A remark beside gold or answers is not the items' new text.
        has_labels = intake.answers or intake.models or any(intake.items.field("gold"))
        if not guessed_text or (has_labels and not entries):
            intake = intake.with_content_elsewhere()
        if entries:
            intake = intake.with_note(
                f"{len(entries):,} id(s) are not in the project, and the file gives them no "
                f"content, so it will be refused: see {places[0]}."
            )
    if replaces_content:
        intake = intake.with_note("An item keeps its answers when its content is updated.")
    found.new = replace(intake, items=entries, item_places=places)


def _compare_answers(db: Connection, project: Project, found: Differences) -> None:
    intake, are_new, first_kept = found.new, bytearray(), ""

    def changed() -> Iterator[answer_revisions.Revision]:
        nonlocal first_kept
        for batch, places in _in_chunks(intake.answers, intake.answer_places):
            known = set()
            for each in answer_revisions.of_known(db, project, batch, places):
                known.add((each.entry.item_id, each.entry.annotator))
                if each.verdict == "changed":
                    yield each
                elif each.verdict == "same":
                    found.same_answers += 1
                else:
                    found.kept_answers += 1
                    first_kept = first_kept or each.place
            are_new.extend((entry.item_id, entry.annotator) not in known for entry in batch)

    found.answers = Spool(changed())
    if found.kept_answers:
        intake = intake.with_note(
            f"{found.kept_answers:,} answer(s) are left out, since the project's own are later, "
            f"were given here or were set aside: see {first_kept}."
        )
    entries, places = intake.answers.kept(are_new), intake.answer_places.kept(are_new)
    found.new = replace(intake, answers=entries, answer_places=places)


def _in_chunks(
    entries: Chunks[Entry], places: Iterable[str]
) -> Iterator[tuple[Sequence[Entry], Sequence[str]]]:
    """As they are stored, which is fewer at a time where they are large."""
    remaining = iter(places)
    return ((batch, list(islice(remaining, len(batch)))) for batch in entries.chunks() if batch)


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
    both = revision.before.filled, form.answer(revision.entry.given)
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
