"""Which model a label comes from, and why it stands against people's answers."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, exists, select

from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Answer, ItemState, Project, StoredPlan
from crowdwise.questions.form import Codes, Filled
from crowdwise.schemas.predictions import ModelKind, ModelPrediction
from crowdwise.schemas.questions import USUAL_NAME
from crowdwise.services.common import lookup
from crowdwise.services.projects import imported_predictions
from crowdwise.services.selection import beliefs, routing_context

_PEOPLE_NAMED = 5

_ANSWERS: Prepared[Any] = Prepared(
    select(Answer.item_id, Answer.codes, Annotator.id, Annotator.name, Annotator.llm)
    .join_from(Answer, Annotator)
    .where(among(Answer.item_id, "items"), Answer.live, Answer.source != "knowledge_base")
    .order_by(Answer.id)
)


class Provenance:
    """For some items. Only what is asked for is read, once for all of them."""

    def __init__(self, db: Connection, project: Project, states: Sequence[ItemState]) -> None:
        self._db, self._project, self._states = db, project, states
        self._form = lookup.form(project)

    def predictions(self, state: ItemState) -> list[ModelPrediction]:
        return self._predictions[state.id] if state.imported_predictions else []

    def model_kind(self, state: ItemState) -> ModelKind:
        """For a label that no person gave: the kind of model that did, or else one that counted."""
        if self._language_models_for(state):
            return "language_model"
        if self._imported_for(state):
            return "imported"
        if state.predicted and self._has_classifier:
            return "classifier"
        return "language_model" if state.model_answers else "imported"

    def overruled_because(self, state: ItemState) -> str | None:
        if not state.overruled or state.is_gold or state.withdrawn or state.codes is None:
            return None
        people = [answer for answer in self._answers[state.id] if not answer.llm]
        said = [self._what_they_said(answer) for answer in people[:_PEOPLE_NAMED]]
        if others := len(people) - len(said):
            said.append(f"{others} more answered otherwise")
        label = self._words(state.codes)
        return f"No person chose “{label}”: {'; '.join(said)}. {self._backing(state)}"

    def _what_they_said(self, answer: Any) -> str:
        context = routing_context.of(self._db, self._project)
        skill, column = context.skill, context.column_of(answer.id)
        if column == len(skill.annotator_ids):
            record = "has no record yet"
        elif context.is_at_chance(answer.id):
            record = "answers no better than chance"
        else:
            record = f"is about {min(float(skill.accuracy[column]), 0.99):.0%} accurate so far"
        return f"{answer.name} said “{self._words(answer.codes)}”, and {record}"

    def _backing(self, state: ItemState) -> str:
        imported = [f"the imported model “{name}”" for name in self._imported_for(state)]
        asked = [f"the language model “{name}”" for name in self._language_models_for(state)]
        speakers = asked + imported
        # The prior blends the classifier with imported models, so it is the classifier's doing only
        # where none of those agrees.
        first = self._form.routed[0]
        expected, _ = first.decide(beliefs.part(self._form, first, [state.prior]))
        favoured = state.prior and first.join(expected) == [first.code_of(state.codes)]
        if favoured and state.predicted and not imported and self._has_classifier:
            speakers.append("the classifier")
        if not speakers:
            return "It follows from the mistakes they tend to make, and how common each class is."
        return f"It is backed by {' and '.join(speakers)}."

    def _words(self, codes: Codes | None) -> str:
        each = zip(self._form.questions, codes or (), strict=False)
        return ", ".join(
            ("" if question.alone else f"{question.name}: ") + (question.words(code) or "none")
            for question, code in each
            if code is not None
        )

    def _imported_for(self, state: ItemState) -> list[str]:
        labels = self._form.values(Filled(state.codes))
        agreeing = (
            p for p in self.predictions(state) if p.label == labels.get(p.question or USUAL_NAME)
        )
        return list(dict.fromkeys(each.model for each in agreeing))

    def _language_models_for(self, state: ItemState) -> list[str]:
        given = self._answers[state.id] if state.model_answers else []
        return [answer.name for answer in given if answer.llm and answer.codes == state.codes]

    @cached_property
    def _predictions(self) -> dict[int, list[ModelPrediction]]:
        item_ids = [state.id for state in self._states if state.imported_predictions]
        return imported_predictions.on_items(self._db, self._project, item_ids)

    @cached_property
    def _answers(self) -> dict[int, list[Any]]:
        item_ids = [state.id for state in self._states if state.model_answers or state.overruled]
        found = defaultdict(list)
        for answer in _ANSWERS.every(self._db, items=item_ids):
            found[answer.item_id].append(answer)
        return found

    @cached_property
    def _has_classifier(self) -> bool:
        stored = (StoredPlan.id == self._project.id) & StoredPlan.classifier.is_not(None)
        return bool(self._db.scalar(select(exists().where(stored))))
