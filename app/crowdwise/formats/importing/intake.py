"""Turns a user's file into items, answers and predictions, or refuses it with row and cause."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import Any

from crowdwise.errors import RefusalError
from crowdwise.formats.importing import misgivings
from crowdwise.formats.importing.answer_rows import build_answers
from crowdwise.formats.importing.cautions import NO_CONTENT, cautions, check_column_names
from crowdwise.formats.importing.class_names import names_in
from crowdwise.formats.importing.entries import Entries
from crowdwise.formats.importing.item_fields import ItemFields
from crowdwise.formats.importing.item_ids import read_ids
from crowdwise.formats.importing.item_rows import (
    build_items,
    features_by_row,
    without_answer_details,
)
from crowdwise.formats.importing.layouts.choice import choose
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles
from crowdwise.formats.importing.prediction_rows import Model, build_predictions
from crowdwise.formats.importing.proposal import propose
from crowdwise.formats.importing.question_values import by_row, read_values
from crowdwise.formats.importing.suggestions import advice, suggest
from crowdwise.formats.reading.doubts import UnclearError, Unsure, doubts_among
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.tables import Table, load_table
from crowdwise.progress import Report, part
from crowdwise.questions.choice import Choice
from crowdwise.questions.form import Form
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.imports import Column, ImportOptions, Layout, Preview, Sample
from crowdwise.schemas.items import Content, FeatureValue, ItemCreate
from crowdwise.schemas.questions import USUAL_NAME, Question

_EXAMPLES = 3
_EXAMPLE_LENGTH = 100
_SAMPLE_LENGTH = 2000
_SAMPLE_FEATURES = 100
_CONTENT = frozenset(Content.model_fields)


@dataclass(frozen=True)
class Intake:
    """Its items, answers, predictions and places are on disk, for as long as it is in use."""

    layout: Layout
    columns: list[Column]
    items: Entries[ItemCreate]
    item_places: Chunks[str]
    """Where each item is, such as "mail.csv, line 7"."""
    picture_files: dict[str, str]
    """By item id, where the picture is a file's name and not a URL."""
    answers: Entries[ImportedAnswer]
    answer_places: Chunks[str]
    notes: list[str]
    models: list[Model] = field(default_factory=list)
    suggested_roles: Roles = field(default_factory=dict)
    unfit: RefusalError | None = None
    """Why the file was not read in the layout that it seems to have."""
    proposed: list[Question] = field(default_factory=list)
    """The questions that it seems to be for, where there was no form and it is not one choice."""
    free_texts: Collection[str] = ()
    """The questions whose values are no classes."""

    @cached_property
    def has_content(self) -> bool:
        return any(not _CONTENT.isdisjoint(fields) for fields in self.items.records)

    @property
    def classes(self) -> list[str]:
        """Those that its gold, answers and predictions name."""
        predictions = [model.predictions for model in self.models]
        answers = (each["label"] or each["values"] for each in self.answers.records)
        named = {name for each in predictions for name in names_in(each.field("label"))}
        named.update(
            c for each in predictions for p in each.field("probabilities") for c in p or ()
        )
        for each in filter(None, chain(self.items.field("gold"), answers)):
            by_question = each.items() if isinstance(each, dict) else [(USUAL_NAME, each)]
            named.update(names_in(x for name, x in by_question if name not in self.free_texts))
        return sorted(named)

    @property
    def questions(self) -> list[Question]:
        """For a project that is yet to be made."""
        lone = Question(name=USUAL_NAME, kind=Choice.kind, classes=self.classes, required=True)
        return self.proposed or ([lone] if lone.classes else [])

    def with_note(self, note: str) -> "Intake":
        return replace(self, notes=[*self.notes, note])

    def without_items(self, ids: Collection[str]) -> "Intake":
        """And without their answers and predictions."""

        def kept(
            entries: Entries[Any], places: Chunks[str], key: str
        ) -> tuple[Entries[Any], Chunks[str]]:
            flags = bytes(item_id not in ids for item_id in entries.field(key))
            return entries.kept(flags), places.kept(flags)

        items, item_places = kept(self.items, self.item_places, "id")
        answers, answer_places = kept(self.answers, self.answer_places, "item_id")
        return replace(
            self,
            items=items,
            item_places=item_places,
            picture_files={key: file for key, file in self.picture_files.items() if key not in ids},
            answers=answers,
            answer_places=answer_places,
            models=[Model(m.name, *kept(m.predictions, m.places, "item_id")) for m in self.models],
        )

    def with_content_elsewhere(self) -> "Intake":
        """Without the advice for a table that gives annotators nothing to see."""
        texts = [column for column, role in self.suggested_roles.items() if role == "text"]
        needless = {NO_CONTENT, *(advice(column, "text") for column in texts)}
        return replace(
            self,
            notes=[note for note in self.notes if note not in needless],
            suggested_roles={c: role for c, role in self.suggested_roles.items() if c not in texts},
        )

    def preview(self) -> Preview:
        with_urls = sum(map(bool, self.items.field("image_url")))
        return Preview(
            layout=self.layout,
            columns=self.columns,
            item_count=len(self.items),
            answer_count=len(self.answers),
            annotator_count=len(set(self.answers.field("annotator"))),
            picture_count=len(self.picture_files) + with_urls,
            prediction_count=sum(len(model.predictions) for model in self.models),
            models=[model.name for model in self.models],
            suggested_roles=self.suggested_roles,
            classes=self.classes,
            notes=self.notes,
            doubts=doubts_among(self.notes),
            sample=_sample(self.items[0]),
        )


def read(
    path: Path,
    name: str,
    options: ImportOptions,
    form: Form | None = None,
    report: Report = lambda done: None,
    check: Callable[[Intake], None] = lambda found: None,
) -> Intake:
    """Messages call the file `name`. Without a form, any label is taken for a class.

    `check` may refuse a reading. If the layout that was recognised fails, a plainer one is tried.
    """
    table = load_table(path, name, options, part(report, 0, 0.3))
    proposed = _proposed(table, options) if form is None else []

    def take(plan: ColumnPlan, read_for: Form | None = form) -> Intake:
        check(found := _take(plan, name, options, read_for, form is not None, report))
        return replace(found, proposed=proposed)

    if proposed and options.detect_all:
        likely = form_of(proposed)
        return take(choose(table, options, likely), likely)
    plan = None
    try:
        return take(plan := choose(table, options, form))
    except RefusalError as error:
        are_asked_for = options.layout or {"label", "answers"} & set(options.roles.values())
        if plan and plan.guessed and not are_asked_for:
            with suppress(RefusalError):
                ignored: Roles = dict.fromkeys(plan.guessed, "ignore")
                found = take(replace(plan, roles=plan.roles | ignored))
                return _noting(found, "Only the file's items were read", error)
        with suppress(RefusalError):
            if (plain := choose(table, options, form, plainly=True)) != plan:
                return _noting(take(plain), "The file was read as a plain table", error)
        raise


def _proposed(table: Table, options: ImportOptions) -> list[Question]:
    """What stands in the way is left for the reading itself to tell."""
    options = options.model_copy(update={"detect_all": True})
    with suppress(RefusalError):
        return propose(choose(table, options, None, every=True), options)
    return []


def form_of(proposed: list[Question]) -> Form:
    """The manager has yet to list the classes that the file does not use."""
    stored = [each.model_dump() for each in proposed]
    for each in stored:
        if each["kind"] == Choice.kind:
            each["classes"] += [" ", "  "][len(each["classes"]) :]
    return Form(stored)


def _noting(found: Intake, done: str, error: RefusalError) -> Intake:
    others = error.doubt.readings if isinstance(error, UnclearError) else []
    doubt = Unsure(
        "plainer reading",
        f"{done}, because of this: {error}. Will that do?",
        "If not, mend that and import the file again.",
        {"Yes": {}} | {each.text: each.options for each in others},
    )
    return replace(found, notes=[doubt, *found.notes], unfit=error)


def _take(
    plan: ColumnPlan,
    name: str,
    options: ImportOptions,
    form: Form | None,
    is_in_project: bool,
    report: Report,
) -> Intake:
    check_column_names(plan.table)
    report(0.3)
    labels, label_notes = read_values(plan, form, options)
    texts = {each.name for each in form.asked if each not in form.questions} if form else set()
    rows = ItemFields(plan, options.text_format)
    ids, id_notes = read_ids(plan, rows)
    same_id = Groups(ids)
    whole, plan = plan, without_answer_details(plan, same_id, rows)
    golds = [column for column in plan.columns("gold") if plan.questions.get(column) not in texts]
    rows.columns["gold"] = Spool(by_row(plan, labels, golds) if golds else ())
    items = build_items(plan, ids, same_id, rows, part(report, 0.5, 0.8))
    answers = build_answers(plan, ids, same_id, labels, part(report, 0.8, 1))
    notes = [*plan.table.notes, *plan.notes, *id_notes, *label_notes, *items.notes, *answers.notes]
    model = options.model or PurePath(name).stem.strip() or "model"
    models, model_notes = build_predictions(plan, ids, same_id, labels, model)
    suggested = suggest(plan)
    advised = [advice(column, role) for column, role in suggested.items()]
    of_classes = {c: own for c, own in labels.items() if plan.questions.get(c) not in texts}
    doubts = [
        *misgivings.about_labels(whole, of_classes, is_in_project),
        *misgivings.about_overlap(whole, answers.answers),
        *misgivings.about_unread_answers(plan, suggested),
        *(misgivings.about_odd_questions(plan.as_filed) if plan.as_filed else ()),
    ]
    warnings = list(cautions(plan, labels, features_by_row(rows, same_id, items)))
    report(1.0)
    return Intake(
        layout=plan.layout,
        columns=_columns(plan.as_filed or plan),
        items=items.items,
        item_places=items.places,
        picture_files=items.picture_files,
        answers=answers.answers,
        answer_places=answers.places,
        notes=[*notes, *model_notes, *warnings, *doubts, *advised],
        models=models,
        suggested_roles=suggested,
        free_texts=texts,
    )


def _sample(item: ItemCreate) -> Sample:
    def shortened(text: str) -> str:
        return text[:_SAMPLE_LENGTH] + "…" * (len(text) > _SAMPLE_LENGTH)

    def cut(parts: list[Any] | None, name: str) -> list[Any] | None:
        return parts and [p.model_copy(update={name: shortened(getattr(p, name))}) for p in parts]

    features = islice((item.features or {}).items(), _SAMPLE_FEATURES)
    return Sample(
        id=item.id,
        text=item.text and shortened(item.text),
        features={name: shortened(x) if isinstance(x, str) else x for name, x in features},
        image_url=item.image_url,
        fields=cut(item.fields, "text"),
        messages=cut(item.messages, "content"),
        candidates=cut(item.candidates, "text"),
        audio_url=item.audio_url,
        text_format=item.text_format,
    )


def _columns(plan: ColumnPlan) -> list[Column]:
    columns = []
    for name, cells in zip(plan.table.columns, plan.table.rows.columns, strict=True):
        examples = islice((_example(cell) for cell in cells if not is_blank(cell)), _EXAMPLES)
        columns.append(
            Column(
                name=name,
                role=plan.roles[name],
                examples=list(examples),
                question=plan.questions.get(name),
            )
        )
    return columns


def _example(cell: Cell) -> FeatureValue:
    if isinstance(cell, int | float) and abs(cell) < 1e15:
        return cell
    # An ignored column has not been validated, and may hold what cannot be stored.
    return cell_text(cell)[:_EXAMPLE_LENGTH].replace("\0", "").encode(errors="replace").decode()
