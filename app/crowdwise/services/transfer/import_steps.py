"""The steps that an import stores while it checks a file, and then takes or discards.

None can be refused. What the project has got since the check stands, and the file's row gives way.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from sqlalchemy import Connection, delete

from crowdwise.db import rows
from crowdwise.db.tables import Picture, Project
from crowdwise.questions.form import overlaid
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.imports import Imported
from crowdwise.schemas.items import ItemCreate
from crowdwise.services.projects import imported_predictions, item_revisions, item_states, items
from crowdwise.services.projects.imported_predictions import Predicted
from crowdwise.services.projects.item_revisions import Revision
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.transfer import answer_revisions, imported_answers
from crowdwise.services.work import boot

# What a step did: "answers", "predictions" and "replaced" ones, and rows that were "overtaken".
Counts = Counter[str]


class _Step(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    @property
    def row_count(self) -> int:
        return sum(len(each) for each in vars(self).values() if isinstance(each, list))

    def take(self, db: Connection, context: RoutingContext, import_id: int) -> Counts:
        return Counter()

    def discard(self, db: Connection, import_id: int) -> None:
        """Removes the hidden rows that were stored with it."""


class Pictures(_Step):
    kind: Literal["pictures"] = "pictures"
    digests: list[str]

    def discard(self, db: Connection, import_id: int) -> None:
        db.execute(
            delete(Picture).filter_by(import_id=import_id).where(Picture.digest.in_(self.digests))
        )


class NewItems(_Step):
    """Their rows and tags are stored, and they lack only their states."""

    kind: Literal["items"] = "items"
    ids: list[int]
    states: item_states.Newcomers

    def take(self, db: Connection, context: RoutingContext, import_id: int) -> Counts:
        item_states.reveal(db, context, self.ids, self.states)
        boot.reopen(db, context.project.id)
        return Counter()

    def discard(self, db: Connection, import_id: int) -> None:
        items.remove_staged(db, self.ids, import_id)


class ChangedItems(_Step):
    kind: Literal["changed items"] = "changed items"
    entries: list[ItemCreate]
    with_extras: bool
    overwrite: bool
    gold_gained: int
    """The project's count has it already."""

    def take(self, db: Connection, context: RoutingContext, import_id: int) -> Counts:
        project = context.project
        known = item_revisions.of_known(
            db, project, self.entries, _no_places(self.entries), with_extras=self.with_extras
        )
        changed = [each for each in known if each.changes]
        taken = [each for each in changed if self.overwrite or _only_completes(each)]
        rows.change(db, Project, project.id, add={"gold_count": -self.gold_gained})
        if taken:
            item_revisions.apply(db, project.id, taken, import_id)
        return Counter(overtaken=len(changed) - len(taken))


class NewAnswers(_Step):
    kind: Literal["answers"] = "answers"
    answers: list[imported_answers.Brought]

    def take(self, db: Connection, context: RoutingContext, import_id: int) -> Counts:
        found = imported_answers.sort(db, context.project.id, self.answers)
        if found.new:
            imported_answers.store(db, context.project, found, import_id)
        return Counter(answers=len(found.new), overtaken=len(found.conflicts))


class ChangedAnswers(_Step):
    kind: Literal["changed answers"] = "changed answers"
    entries: list[ImportedAnswer]

    def take(self, db: Connection, context: RoutingContext, import_id: int) -> Counts:
        project = context.project
        known = list(answer_revisions.of_known(db, project, self.entries, _no_places(self.entries)))
        if changed := [each for each in known if each.verdict == "changed"]:
            answer_revisions.apply(db, project.id, changed, import_id)
        same = sum(each.verdict == "same" for each in known)
        return Counter(overtaken=len(self.entries) - len(changed) - same)


class Predictions(_Step):
    kind: Literal["predictions"] = "predictions"
    model: str
    predictions: list[Predicted]

    def take(self, db: Connection, context: RoutingContext, import_id: int) -> Counts:
        project_id = context.project.id
        added, replaced = imported_predictions.store(
            db, project_id, self.model, self.predictions, import_id
        )
        return Counter(predictions=added, replaced=replaced)


class Outcome(_Step):
    """The last. Its answers and predictions all count as duplicates, but for the steps' counts."""

    kind: Literal["outcome"] = "outcome"
    imported: Imported
    gold_count: int

    def with_counts(self, counts: Counts) -> Imported:
        imported = self.imported.model_copy(deep=True)
        answers, predictions = imported.answers, imported.predictions
        answers.added, predictions.added = counts["answers"], counts["predictions"]
        predictions.replaced = counts["replaced"]
        answers.duplicates -= answers.added
        predictions.duplicates -= predictions.added + predictions.replaced
        if overtaken := counts["overtaken"]:
            imported.notes.append(
                f"{overtaken:,} answer(s) or change(s) are left out, since the project got a task, "
                "an answer or an edit of its own there while the file was being added."
            )
        return imported


Step = Pictures | NewItems | ChangedItems | NewAnswers | ChangedAnswers | Predictions | Outcome
STEP: TypeAdapter[Step] = TypeAdapter(Annotated[Step, Field(discriminator="kind")])


def _no_places(entries: Sequence[object]) -> list[str]:
    return [""] * len(entries)


def _only_completes(revision: Revision) -> bool:
    gold = revision.changes.get("gold")
    keeps_gold = not gold or overlaid(gold, revision.before["gold"]) == gold
    return keeps_gold and (revision.fills_content or revision.changes.keys() == {"gold"})
