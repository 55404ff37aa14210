"""What a finished audit says about the labels. It rests on counting, and on no model."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, func, select

from crowdwise.db.tables import Answer, Audit, AuditItem, Item, ItemState, Project
from crowdwise.db.tables.codes import code_in
from crowdwise.schemas.audits import AuditResult, Disagreement
from crowdwise.schemas.reports import Estimate
from crowdwise.services.common import lookup

_TAIL = 0.025


def bounds(right: float, wrong: float, undecided: int) -> tuple[float, float]:
    """Clopper and Pearson's, which unlike Wilson's keeps its 95% for shares near 1."""
    # Here, so that a server which shows no audit need not load it.
    from scipy.special import betaincinv

    low = betaincinv(right, wrong + undecided + 1, _TAIL) if right else 0
    high = betaincinv(right + undecided + 1, wrong, 1 - _TAIL) if wrong else 1
    return float(low), float(high)


def interval(right: int, wrong: int, undecided: int, population: int) -> Estimate:
    low, high = bounds(right, wrong, undecided)
    # The judged items are known exactly, which bounds the accuracy of a small project.
    low, high = max(low, right / population), min(high, 1 - wrong / population)
    return Estimate(value=round(right / (right + wrong), 4), low=round(low, 4), high=round(high, 4))


def of(
    db: Connection, project: Project, audit: Audit, judged: Sequence[AuditItem]
) -> AuditResult | None:
    decided = {each.item_id: each.label for each in judged if each.label is not None}
    if not decided:
        return None
    undecided = len(judged) - len(decided)
    then = {each.item_id: each.delivered for each in judged}
    question = lookup.question_of(project, audit)
    gold, ours = (code_in(each, question) for each in (Item.gold, ItemState.codes))
    query = select(Item.id, Item.name, gold.label("gold"), ours.label("label")).join_from(
        Item, ItemState
    )
    items = {row.id: row for row in db.execute(query.where(Item.id.in_(decided)))}
    # Items that are gold now are scored by their label when drawn. Otherwise correcting the sampled
    # items would raise the estimate without improving the other labels.
    today = {key: row.label if row.gold is None else then[key] for key, row in items.items()}

    def accuracy(labels: dict[int, int | None]) -> Estimate:
        right = sum(labels[item_id] == label for item_id, label in decided.items())
        return interval(right, len(decided) - right, undecided, audit.item_count)

    return AuditResult(
        accuracy=accuracy(then),
        accuracy_now=accuracy(today),
        undecided=undecided,
        disagreements=[
            Disagreement(
                item_id=items[item_id].name,
                delivered=question.shown(then[item_id]),
                audited=question.value(label),
            )
            for item_id, label in decided.items()
            if label != then[item_id]
        ],
        notes=list(_notes(db, project, audit, list(decided))),
    )


def _notes(db: Connection, project: Project, audit: Audit, item_ids: list[int]) -> Iterator[str]:
    if project.item_count != audit.item_count:
        yield (
            f"The sample was drawn from {audit.item_count:,} items, and the project now has "
            f"{project.item_count:,}."
        )
    theirs = Answer.item_id.in_(item_ids) & (Answer.annotator_id == audit.annotator_id)
    if own := db.scalar(select(func.count(Answer.id)).where(theirs, Answer.live)):
        yield (
            f"The auditor also labelled {own:,} of these items. People agree with themselves, "
            "so the accuracy may be too high."
        )
