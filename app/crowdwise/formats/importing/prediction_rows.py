"""Each model's predictions, from the columns with the roles `prediction` and `confidence`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, repeat, zip_longest
from operator import itemgetter

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.class_names import Label, Labels, names_in
from crowdwise.formats.importing.entries import Entries, Fields
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.importing.layouts.prediction_roles import class_of, number_in
from crowdwise.formats.importing.question_values import as_value
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.schemas.predictions import ImportedPrediction

_NAME_LENGTH = 200
# A probability that was summed in floating point can pass 1 by this much.
_OVERSHOOT = 1e-6

Chances = dict[str, Chunks[float | None]]
# A prediction's row and fields.
_Placed = tuple[int, Fields]


@dataclass(frozen=True)
class Model:
    name: str
    predictions: Entries[ImportedPrediction]
    places: Chunks[str]


def build_predictions(
    plan: ColumnPlan, ids: Chunks[str], same_id: Groups, labels: Labels, name: str
) -> tuple[list[Model], list[str]]:
    """The models, and notes. A lone model gets `name`."""
    models: dict[str, Model] = {}
    notes = []
    questions: list[str | None] = [*dict.fromkeys(plan.questions.values())]
    for question in questions or [None]:
        own, more = _of_question(plan.about(question or ""), ids, same_id, labels, name, question)
        notes += more
        for each in own:
            if (model := models.setdefault(each.name, each)) is not each:
                both = model.predictions.followed_by([each.predictions])
                models[each.name] = Model(each.name, both, Spool(chain(model.places, each.places)))
    return list(models.values()), list(dict.fromkeys(notes))


def _of_question(
    plan: ColumnPlan,
    ids: Chunks[str],
    same_id: Groups,
    labels: Labels,
    name: str,
    question: str | None,
) -> tuple[list[Model], list[str]]:
    chances: Chances = {}
    notes = []
    for column in plan.columns("confidence"):
        chances[column], assumed = _chances(plan, column)
        notes += [f"The numbers in {column!r} were read as percentages."] * assumed
    by_class: Chances = {}
    for column in filter(class_of, chances):
        [label] = names_in(labels[column])
        if by_class.setdefault(label, chances[column]) is not chances[column]:
            raise InvalidError(f"{plan.table.name}: two columns hold the probability of {label!r}")
    sources = list(_sources(plan, name))
    if len(sources) > 1 and chances:
        pairs = ", ".join(f"{sure!r} with {label!r}" for _, label, sure in sources)
        notes.append(f"Confidences were paired with predictions in their order: {pairs}.")

    def records(said: Iterable[Label | None], sure: Iterable[float | None]) -> Iterator[_Placed]:
        rows = zip(ids, said, sure, *by_class.values(), strict=False)
        for row, (item_id, chosen, confidence, *own) in enumerate(rows):
            given = {label: p for label, p in zip(by_class, own, strict=True) if p is not None}
            if chosen is not None or given:
                yield (
                    row,
                    {
                        "item_id": item_id,
                        "question": question,
                        "label": None if chosen is None else as_value(chosen),
                        "confidence": None if given else confidence,
                        "probabilities": given or None,
                    },
                )

    models = []
    for model_name, label_column, confidence_column in sources:
        said = labels.get(label_column or "", repeat(None))
        sure = chances.get(confidence_column or "", repeat(None))
        placed: Chunks[_Placed] = Spool(records(said, sure))
        placed = _one_each(plan, placed) if same_id.repeats else placed
        if missing := same_id.count - len(placed):
            notes.append(f"{missing:,} item(s) have no prediction from {model_name!r}.")
        places = plan.table.places(Spool(plan.table.rows.lines[row] for row, _ in placed))
        models.append(Model(model_name, Entries(_prediction, placed.map(itemgetter(1))), places))
    return models, notes


def _prediction(fields: Fields) -> ImportedPrediction:
    return ImportedPrediction.model_construct(**fields)


def _one_each(plan: ColumnPlan, placed: Chunks[_Placed]) -> Chunks[_Placed]:
    """An item's rows may repeat its prediction, and must not contradict it."""
    same_id = Groups(fields["item_id"] for _, fields in placed)

    def clashes() -> Iterator[tuple[int, int, str]]:
        for group in same_id.of(placed):
            _, _, (first, earlier) = next(group)
            yield from ((row, first, own["item_id"]) for *_, (row, own) in group if own != earlier)

    if clash := min(clashes(), default=None):
        row, first, item_id = clash
        cause = f"item {item_id[:60]!r} has another prediction on {plan.table.where(first)}"
        raise plan.table.fault(row, f"{cause}; give each model a column or a file")
    return placed.kept(same_id.are_first)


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


def _chances(plan: ColumnPlan, column: str) -> tuple[Chunks[float | None], bool]:
    """From 0 to 1, by row; and whether bare numbers were taken for percentages."""
    cells = plan.table.cells(column)
    numbers = Spool(map(number_in, cells))
    bare = (number for number, has_sign in filter(None, numbers) if not has_sign)
    # A rare class's column of percentages is mostly under 1, so these need their signs.
    assumed = not class_of(column) and sum(1 if number > 1 else -1 for number in bare) > 0

    def chance(row: int, cell: Cell, found: tuple[float, bool] | None) -> float | None:
        share = found and found[0] / (100 if found[1] or assumed else 1)
        if not is_blank(cell) and (share is None or share > 1 + _OVERSHOOT):
            cause = f"{cell_text(cell)[:40]!r} in the column {column!r} is not a probability"
            raise plan.table.fault(row, f"{cause}; write it like 0.85 or 85%, or leave it empty")
        return share and min(share, 1.0)

    return plan.table.spooled(map(chance, count(), cells, numbers)), assumed
