"""What more money would buy."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, func, select

from crowdwise.core import annotator_selection
from crowdwise.core.arrays import Floats, normalise
from crowdwise.core.auto import forecast
from crowdwise.db import rows
from crowdwise.db.tables import Annotator, ItemState
from crowdwise.errors import ConflictError
from crowdwise.schemas import forecasts as shapes
from crowdwise.schemas.common import (
    MILLIONTHS,
    from_millionths,
    optional_amount,
    to_millionths,
    written,
)
from crowdwise.schemas.reports import Estimate
from crowdwise.services.common import confidences
from crowdwise.services.money import budget
from crowdwise.services.quality import accuracy, audits
from crowdwise.services.selection import pairs, routing_context, stages
from crowdwise.services.selection.beliefs import Beliefs
from crowdwise.services.selection.routing_context import RoutingContext

_SAMPLED = 2000
# A small project's items are simulated several times each, to reduce the curve's noise.
_SIMULATED_ITEMS = 4000
_MOST_ANSWERS = 10
_POINTS = 21
_WORTHWHILE_GAIN = 0.005
_NEARLY_SPENT = 0.1


def get(db: Connection, project_id: int, query: shapes.ForecastQuery) -> shapes.Forecast:
    context = routing_context.as_shown(db, project_id, query.question)
    _check_possible(context)
    project, outlook = context.project, _Outlook(db, context)
    left = budget.free(project)
    # With nothing spent, as after an import, the scale is one answer for every item.
    as_much_again = outlook.spent or _rounded(context.roster.prices.mean() * project.item_count)
    extra = max(left, as_much_again) if query.extra is None else to_millionths(query.extra)
    is_left = left > _NEARLY_SPENT * as_much_again
    at_stake = left if is_left else as_much_again
    gained = outlook.gain_for(at_stake)
    return shapes.Forecast(
        basis="audit" if outlook.account.judged else "model",
        today=outlook.account,
        curve=[outlook.point(int(each)) for each in np.linspace(0, extra, _POINTS)],
        at_budget=outlook.point(left),
        target=outlook.target(query.target) if query.target else None,
        majority_3=outlook.majority(),
        advice="continue" if gained >= _WORTHWHILE_GAIN else "stop",
        explanation=_explain(context, at_stake, gained, is_left=is_left),
    )


def _rounded(millionths: float) -> int:
    """An estimated amount, to three figures, or to two where the third would split a cent."""
    figures = 3 if millionths >= MILLIONTHS else 2
    return int(float(f"{millionths:.{figures}g}"))


def _check_possible(context: RoutingContext) -> None:
    project = context.project
    context.form.question()
    if not context.strategy.is_bayesian:
        raise ConflictError("a forecast needs the calibrated confidences of the strategy 'auto'")
    if not (project.item_count and len(context.skill.annotator_ids)):
        raise ConflictError("a forecast needs some answers, and a retrain that has seen them")
    if not context.useful.any():
        raise ConflictError("a forecast needs an annotator who can be given work")


def _explain(context: RoutingContext, extra: int, gained: float, *, is_left: bool) -> str:
    money = f"{written(extra)} {context.project.currency}".strip()
    spending = f"The {money} that is left" if is_left else f"Raising the budget by {money}"
    said = f"{spending} is expected to add {100 * gained:.1f} points of accuracy."
    if gained >= _WORTHWHILE_GAIN:
        return said
    project = context.project
    is_reachable = confidences.stored(project, context.question, project.target_confidence) <= 1
    raise_target = "a higher target confidence, " if is_reachable else ""
    return f"{said} To do better, try {raise_target}the review queue or more accurate annotators."


class _Outlook:
    def __init__(self, db: Connection, context: RoutingContext) -> None:
        self._db, self._context = db, context
        project = context.project
        self._rng = np.random.default_rng(project.seed)
        self._open_count = project.item_count - project.gold_count
        self.account = accuracy.of(db, project, context.question.name)
        assert self.account.estimate, "the project has items"
        self._today, self._own = self.account.estimate, self.account.uncalibrated
        self.spent = project.spent - audits.cost(db, project.id)
        states = self._sampled_states()
        self._beliefs = Beliefs.of(context, states)
        self._accuracy = context.skill.local_accuracy(self._beliefs.profiles, context.columns)
        self._repeated = np.tile(np.arange(len(states)), _SIMULATED_ITEMS // max(len(states), 1))
        self._costs, self._gains, self._new_shares = self._simulate(states)

    def _sampled_states(self) -> Sequence[ItemState]:
        # Descending: boot tasks take items in ascending order, so those have more answers than is
        # typical.
        query = select(ItemState).where(ItemState.project_id == self._context.project.id)
        query = query.where(~ItemState.is_gold, ~ItemState.withdrawn)
        return rows.every(self._db, query.order_by(ItemState.shuffle_key.desc()).limit(_SAMPLED))

    def _simulate(self, states: Sequence[ItemState]) -> tuple[Floats, Floats, Floats]:
        """Extra spending, what it adds to the model's estimate, and its share of all answers."""
        if not states:
            return np.zeros(1), np.zeros(1), np.zeros(1)
        project = self._context.project
        target = stages.stopping_confidence(self._context)
        path = forecast.play_out(self._sample(states), target, self._rng)
        costs = np.union1d(path.cost, path.cost[-1] * np.geomspace(1e-6, 1, 100))
        imported = select(func.sum(Annotator.imported_count)).filter_by(project_id=project.id)
        learned_from = (
            project.answer_count + project.gold_count + int(self._db.scalar(imported) or 0)
        )
        so_far = max(learned_from, 1) / self._open_count
        gains = forecast.gain(path, costs, so_far) * self._open_count / project.item_count
        bought = np.interp(costs, path.cost, path.answers)
        return costs * self._open_count, gains, bought / (bought + so_far)

    def _sample(self, states: Sequence[ItemState]) -> forecast.Sample:
        context, repeated = self._context, self._repeated
        allowed = pairs.allowed(self._db, context, [state.id for state in states]) & context.useful
        allowed &= ~np.outer([state.model_answers > 0 for state in states], context.roster.is_model)
        worth = annotator_selection.worth("agb-gain", self._accuracy, context.market) * allowed
        order = np.argsort(-worth, axis=1)[:, :_MOST_ANSWERS]
        room = np.array([context.project.max_answers_per_item - s.places_taken for s in states])
        worth = np.take_along_axis(worth, order, 1) * (np.arange(order.shape[1]) < room[:, None])
        answers = [s.human_answers + s.model_answers + s.copied_answers for s in states]
        return forecast.Sample(
            posterior=normalise(context.question.by_variable(self._beliefs.posterior))[repeated],
            labelled=np.array([confidences.of(state, context.question) > 0 for state in states])[
                repeated
            ],
            answers=np.array(answers)[repeated],
            accuracy=np.take_along_axis(self._accuracy, order, 1)[repeated],
            price=context.market.prices[order][repeated],
            worth=worth[repeated],
        )

    def gain_for(self, extra: int) -> float:
        return self.point(extra).accuracy.value - self.point(0).accuracy.value

    def point(self, extra: int) -> shapes.ForecastPoint:
        gain, new_share = (
            float(np.interp(extra, self._costs, each)) for each in (self._gains, self._new_shares)
        )
        today = (self._today.low, self._today.value, self._today.high)
        low, value, high = (round(at, 4) for at in forecast.band(today, self._own, gain, new_share))
        expected = Estimate(value=value, low=low, high=high)
        return shapes.ForecastPoint(extra=from_millionths(extra), accuracy=expected)

    def _cost_of(self, accuracy: float) -> int | None:
        if accuracy <= self._today.value:
            return 0
        expected = forecast.after(self._today.value, self._own, self._gains)
        reached = np.flatnonzero(expected >= accuracy)
        return _rounded(self._costs[reached[0]]) if len(reached) else None

    def target(self, accuracy: float) -> shapes.TargetCost:
        cost = self._cost_of(accuracy)
        extra = optional_amount(cost)
        return shapes.TargetCost(accuracy=accuracy, extra=extra)

    def majority(self) -> shapes.MajorityEstimate | None:
        context, repeated = self._context, self._repeated
        people = ~context.roster.is_model & (context.columns < len(context.skill.annotator_ids))
        # One accuracy does not say how often someone ticks a rare tag, on which a majority hangs.
        if not (people.any() and len(repeated) and context.question.exclusive):
            return None
        # With fewer than three people, each is counted three times, to make up a panel.
        accuracy = np.tile(self._accuracy[:, people], 3 if people.sum() < 3 else 1)[repeated]
        posterior = normalise(self._beliefs.posterior)[repeated]
        wrong = 1 - forecast.majority_accuracy(posterior, accuracy, 3, self._rng)
        right = 1 - wrong * self._open_count / context.project.item_count
        cost = round(3 * self._open_count * context.roster.prices[people].mean())
        # No check measures majority voting, so the model's estimate of it is corrected as ours is.
        right = round(float(forecast.after(self._today.value, self._own, right - self._own)), 4)
        to_match = self._cost_of(right)
        saving = 0 if to_match is None else cost - self.spent - to_match
        return shapes.MajorityEstimate(
            cost=from_millionths(_rounded(cost)),
            accuracy=right,
            extra=optional_amount(to_match),
            saving=from_millionths(_rounded(saving)) if saving > 0 else None,
        )
