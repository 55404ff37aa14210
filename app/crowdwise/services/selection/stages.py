"""Which queue an item is in, if any: for one item in memory, or for a whole project in SQL."""

from collections.abc import Sequence
from functools import cache, reduce
from operator import and_, attrgetter
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, Connection, case, update

from crowdwise.core.pacing import FEWEST_ANSWERS, NEVER_REACHED
from crowdwise.core.strategy import EVERYONE
from crowdwise.db.tables import ANSWERS_ON_ITEM, ItemState, Stage
from crowdwise.services.common import confidences
from crowdwise.services.selection.routing_context import RoutingContext


def stopping_confidence(context: RoutingContext, *, answered: bool = True) -> float:
    """The model's own confidence at which an item is settled, in the context's question."""
    project, question = context.project, context.question
    if context.aims_at_ranking:
        return NEVER_REACHED
    wanted = project.target_confidence if answered or _has_seen_enough(context) else None
    target = confidences.stored(project, question, wanted)
    # A proof is of the first question. The others are bought as far as that is good value.
    if project.goal == "best_value" or (project.goal == "prove" and question.position):
        return min(target, context.plan.sure_enough)
    return min(target, project.proof_outlook["sure_enough"]) if project.proof_outlook else target


def _has_seen_enough(context: RoutingContext) -> bool:
    """If the first few answers happen to agree, the model is sure that all items are alike."""
    project = context.project
    bought_or_gold = project.requested_answer_count + project.gold_count
    # The plan counts people's answers, the imported ones too.
    return bought_or_gold >= FEWEST_ANSWERS or context.plan.sure_enough < NEVER_REACHED


class _Standing(NamedTuple):
    """What the rule reads of a state."""

    is_gold: bool
    withdrawn: bool
    places_taken: int
    open_tasks: int
    least_places: int


class Rule:
    def __init__(self, context: RoutingContext) -> None:
        project = context.project
        self._project_id = project.id
        self._min_human = project.min_human_answers
        self._human_to_settle = context.least_human_answers
        self._questions = context.form.routed
        asked = {each.position: context.each[each.position] for each in context.form.deciding}
        self._targets = [
            (at, stopping_confidence(its), stopping_confidence(its, answered=False))
            for at, its in asked.items()
        ]
        self._cap = project.max_answers_per_item
        self._overlap = context.strategy.overlap or EVERYONE

    def _cases(
        self, state: Any, confidence: Sequence[Any], human: Any, answers: Any, new_tasks: int = 0
    ) -> list[tuple[Any, Stage]]:
        """The first condition that holds gives the stage. If none does, it is "explore".

        The arguments are one item's values or the table's columns, hence `&` and `|`. There is a
        `confidence` for each question.
        """
        reached = (
            (confidence[at] >= target) & ((answers > 0) | (confidence[at] >= if_unanswered))
            for at, target, if_unanswered in self._targets
        )
        sure = reduce(and_, reached)
        open_tasks = state.open_tasks + new_tasks
        enough_asked = answers + open_tasks >= self._overlap
        asked_again = state.places_taken - state.open_tasks >= state.least_places
        return [
            (state.is_gold | state.withdrawn, "closed"),
            (sure & (human >= self._human_to_settle) & asked_again, "settled"),
            (state.places_taken + new_tasks >= self._cap, "closed"),
            (enough_asked & (human + open_tasks >= self._min_human), "closed"),
            (open_tasks > 0, "busy"),
            (answers > 0, "relabel"),
        ]

    def stage(
        self,
        state: ItemState,
        confidence: Sequence[float],
        human: int,
        answers: int,
        new_tasks: int = 0,
    ) -> Stage:
        """The arguments override the stored values. `new_tasks` are about to be opened."""
        for holds, stage in self._cases(state, confidence, human, answers, new_tasks):
            if holds:
                return stage
        return "explore"

    def of_each(self, states: Sequence[ItemState], *counts: Sequence[Any]) -> list[Stage]:
        """`counts` has a column for each argument of `stage`. Most items of a batch are alike."""
        stage = cache(lambda read, *rest: self.stage(cast(ItemState, _Standing(*read)), *rest))
        return list(map(stage, map(attrgetter(*_Standing._fields), states), *counts))

    def once_leased(self, state: ItemState) -> Stage:
        answers = state.human_answers + state.model_answers + state.copied_answers
        confidence = [confidences.of(state, each) for each in self._questions]
        return self.stage(state, confidence, state.human_answers, answers, new_tasks=1)

    def restage_all(self, db: Connection) -> int:
        """After a change in the settings that open and close items. Gives how many moved."""
        return self.restage(db, ItemState.project_id == self._project_id)

    def restage(self, db: Connection, which: ColumnElement[bool]) -> int:
        confidence = list(map(confidences.column, self._questions))
        cases = self._cases(ItemState, confidence, ItemState.human_answers, ANSWERS_ON_ITEM)
        stage = case(*cases, else_="explore")
        misplaced = which & (ItemState.stage != stage)
        return db.execute(update(ItemState).where(misplaced).values(stage=stage)).rowcount
