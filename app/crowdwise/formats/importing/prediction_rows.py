"""Each model's predictions, from the columns with the roles `prediction` and `confidence`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.class_names import Labels, names_in
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.importing.layouts.prediction_roles import class_of, number_in
from crowdwise.formats.importing.question_values import as_value
from crowdwise.formats.reading.grid import cell_text, is_blank
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.schemas.predictions import ImportedPrediction

_NAME_LENGTH = 200
# A probability that was summed in floating point can pass 1 by this much.
_OVERSHOOT = 1e-6

Chances = dict[str, list[float | None]]


@dataclass
class Model:
    name: str
    predictions: list[ImportedPrediction] = field(default_factory=list)
    places: list[str] = field(default_factory=list)


def build_predictions(
    plan: ColumnPlan, ids: list[str], labels: Labels, name: str
) -> tuple[list[Model], list[str]]:
    """The models, and notes. A lone model gets `name`."""
    models: dict[str, Model] = {}
    notes = []
    questions: list[str | None] = [*dict.fromkeys(plan.questions.values())]
    for question in questions or [None]:
        own, more = _of_question(plan.about(question or ""), ids, labels, name, question)
        notes += more
        for each in own:
            model = models.setdefault(each.name, Model(each.name))
            model.predictions += each.predictions
            model.places += each.places
    return list(models.values()), list(dict.fromkeys(notes))


def _of_question(
    plan: ColumnPlan, ids: list[str], labels: Labels, name: str, question: str | None
) -> tuple[list[Model], list[str]]:
    chances: Chances = {}
    notes = []
    for column in plan.columns("confidence"):
        chances[column], assumed = _chances(plan, column)
        notes += [f"The numbers in {column!r} were read as percentages."] * assumed
    nothing: list[None] = [None] * len(ids)
    by_class: Chances = {}
    for column in filter(class_of, chances):
        [label] = names_in(labels[column])
        if by_class.setdefault(label, chances[column]) is not chances[column]:
            raise InvalidError(f"{plan.table.name}: two columns hold the probability of {label!r}")
    sources = list(_sources(plan, name))
    if len(sources) > 1 and chances:
        pairs = ", ".join(f"{sure!r} with {label!r}" for _, label, sure in sources)
        notes.append(f"Confidences were paired with predictions in their order: {pairs}.")

    models = []
    for model_name, label_column, confidence_column in sources:
        model, first_rows = Model(model_name), dict[str, tuple[int, ImportedPrediction]]()
        said = labels.get(label_column or "", nothing)
        sure = chances.get(confidence_column or "", nothing)
        for row, item_id in enumerate(ids):
            given = {label: p for label, ps in by_class.items() if (p := ps[row]) is not None}
            if (chosen := said[row]) is None and not given:
                continue
            entry = ImportedPrediction.model_construct(
                item_id=item_id,
                question=question,
                label=None if chosen is None else as_value(chosen),
                confidence=None if given else sure[row],
                probabilities=given or None,
            )
            first, earlier = first_rows.setdefault(item_id, (row, entry))
            if first == row:
                model.predictions.append(entry)
                model.places.append(plan.table.place(row))
            elif earlier != entry:
                cause = f"item {item_id[:60]!r} has another prediction on {plan.table.where(first)}"
                raise plan.table.fault(row, f"{cause}; give each model a column or a file")
        if missing := len(set(ids)) - len(first_rows):
            notes.append(f"{missing:,} item(s) have no prediction from {model_name!r}.")
        models.append(model)
    return models, notes


def _sources(plan: ColumnPlan, name: str) -> Iterator[tuple[str, str | None, str | None]]:
    """Each model's name, its column of labels and its column of confidences."""
    said, sure = plan.columns("prediction"), plan.columns("confidence")
    lone = [column for column in sure if not class_of(column)]
    if len(said) > 1 and len(lone) == len(sure) and len(lone) in (0, len(said)):
        yield from ((column, column, beside) for column, beside in zip_longest(said, lone))
    elif len(said) > 1 or len(lone) > 1:
        raise InvalidError(
            f"{plan.table.name}: it is unclear which of {listed(said + sure)} belong together; "
            "give each prediction one column of confidences, or import one model at a time"
        )
    elif said or len(lone) < len(sure):
        yield name[:_NAME_LENGTH], plan.column("prediction"), next(iter(lone), None)
    elif sure:
        raise InvalidError(
            f"{plan.table.name} has confidences in {sure[0]!r}, and no predictions; give the role "
            f"`prediction` to one of {listed(plan.table.columns)}"
        )


def _chances(plan: ColumnPlan, column: str) -> tuple[list[float | None], bool]:
    """From 0 to 1, by row; and whether bare numbers were taken for percentages."""
    cells = plan.table.cells(column)
    numbers = list(map(number_in, cells))
    bare = [number for number, has_sign in filter(None, numbers) if not has_sign]
    # A rare class's column of percentages is mostly under 1, so these need their signs.
    assumed = not class_of(column) and 2 * sum(number > 1 for number in bare) > len(bare)
    chances: list[float | None] = []
    for row, (cell, found) in enumerate(zip(cells, numbers, strict=True)):
        chance = found and found[0] / (100 if found[1] or assumed else 1)
        if not is_blank(cell) and (chance is None or chance > 1 + _OVERSHOOT):
            cause = f"{cell_text(cell)[:40]!r} in the column {column!r} is not a probability"
            raise plan.table.fault(row, f"{cause}; write it like 0.85 or 85%, or leave it empty")
        chances.append(chance and min(chance, 1.0))
    return chances, assumed
