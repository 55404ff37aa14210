"""The item for an annotator who asks, unless the money is better kept for others."""

import threading
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from operator import itemgetter
from statistics import fmean
from typing import Any, NamedTuple, cast

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection, bindparam, select

from crowdwise.core import item_selection, pacing
from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.auto.bayesian_skill import OPTIMISM, BayesianSkill
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Answer, ItemState, Project
from crowdwise.services.common import confidences
from crowdwise.services.money import budget, quotas
from crowdwise.services.selection import assessment, candidates, pairs, turnout
from crowdwise.services.selection.beliefs import Beliefs, Prospects
from crowdwise.services.selection.pair_scorer import PairScorer, Pick
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.selection.turnout import Source, Turnout

_LATEST = pairs.latest_answers(100, Answer.live.expression)
_GIVEN_SINCE: Prepared[Any] = Prepared(
    select(_LATEST.c.item_id, _LATEST.c.codes, pairs.gold_of(_LATEST)).where(
        _LATEST.c.created_at > bindparam("since")
    )
)


class _Rivals(NamedTuple):
    """The others on whom the money could be spent, as arrays (R,)."""

    roster_index: Ints
    """-1 for a stranger."""
    prices: Floats
    share: Floats
    """How much of the work that is open to them their quota leaves them; 0 if none is."""

    @classmethod
    def of(cls, sources: Sequence[Source], open_items: Floats) -> "_Rivals":
        places = [-1 if each.roster_index is None else each.roster_index for each in sources]
        prices = np.array([each.price for each in sources], dtype=float)
        theirs = open_items[places]
        share = np.minimum([each.tasks_left for each in sources], theirs) / theirs.clip(1)
        return cls(np.array(places, dtype=int), prices, share)


class _Outlook(NamedTuple):
    """What one annotator is measured against. It takes too long to work out for every task."""

    rivals: _Rivals
    bar: float
    form: float
    """What is added to their estimated accuracy, for their latest answers and for doubt."""
    holds_until: int
    """Their answer count."""


class _Survey(NamedTuple):
    """What a sample of the items says of the rivals."""

    open_items: Floats
    """How many each on the roster may be given, and last a stranger."""
    bar: float
    holds_until: int
    """The project's answer count."""
    further_uses: Iterator[bool]


# Where many are at work, one more or less hardly moves the bar. So a survey also serves one
# further caller for each so many of them. Those yet to come count too, once they are very many.
_CROWD, _THRONG = 50, 250
_surveys: LRUCache[tuple[object, ...], _Survey] = LRUCache(64)
_outlooks: LRUCache[tuple[object, ...], _Outlook] = LRUCache(4096)
_outlooks_lock = threading.Lock()


def applies(context: RoutingContext) -> bool:
    """The papers' presets keep their own rules for choosing an annotator."""
    return context.strategy.annotator_selection == "agb-gain" and (
        context.project.routing == "best" and isinstance(context.skill, BayesianSkill)
    )


def pick(
    db: Connection, context: RoutingContext, caller: Annotator, states: Sequence[ItemState]
) -> Pick | Turnout:
    """One of `states`, or else those for whom the money is kept."""
    project = context.project
    index = context.roster.index_of[caller.id]
    key = (*_terms(project), caller.id)
    with _outlooks_lock:
        known = _outlooks.get(key)
    # Nobody is turned away on an old outlook.
    if known and caller.answer_count < known.holds_until:
        found = _best(db, context, caller, states, known)
        if found:
            return found
    unpaced = context.roster.salaried[index] or turnout.is_hurried(project)
    others = turnout.NOBODY if unpaced else turnout.besides(db, context, caller)
    outlook = _look_ahead(db, context, caller, others)
    with _outlooks_lock:
        _outlooks[key] = outlook
    with_work = list(compress(others.at_work, outlook.rivals.share))
    return _best(db, context, caller, states, outlook) or others._replace(at_work=with_work)


def _terms(project: Project) -> tuple[object, ...]:
    return project.roster_stamp, project.plan_stamp, project.budget, project.deadline


def _look_ahead(
    db: Connection, context: RoutingContext, caller: Annotator, others: Turnout
) -> _Outlook:
    project, sources = context.project, others.at_work + others.to_come
    holds_until = caller.answer_count + max(5, caller.answer_count // 8)
    if not sources or (survey := _recent_survey(db, context, others)) is None:
        return _Outlook(_Rivals.of([], np.zeros(0)), 0, 0, holds_until)
    index = context.roster.index_of[caller.id]
    affordable = budget.free_for_answers(project) / max(context.roster.prices[index], 1)
    to_give = min(survey.open_items[index], quotas.left(caller), affordable)
    form = _form(db, context, caller, pacing.benefit_of_doubt(caller.answer_count, to_give))
    return _Outlook(_Rivals.of(sources, survey.open_items), survey.bar, form, holds_until)


def _recent_survey(db: Connection, context: RoutingContext, others: Turnout) -> _Survey | None:
    project, to_come = context.project, len(others.to_come)
    crowd = len(others.at_work) + (to_come if to_come >= _THRONG else 0)
    key = (*_terms(project), bool(to_come))
    with _outlooks_lock:
        known = _surveys.get(key) if crowd >= _CROWD else None
        if known and project.answer_count < known.holds_until and next(known.further_uses, False):
            return known
    sample, scale = candidates.sample(db, context)
    if not sample:
        return None
    allowed = pairs.allowed(db, context, [state.id for state in sample])
    open_items = scale * np.append(allowed.sum(axis=0), len(sample))
    rivals = _Rivals.of(others.at_work + others.to_come, open_items)
    merits = _merits(context, sample, rivals.roster_index, rivals.prices)
    doubt, places = _doubts(context, sample), _places(context, sample)
    money = budget.free_for_answers(project) / scale
    bar = pacing.bar(doubt, merits, _supply(allowed, rivals), places, rivals.prices, money)
    survey = _Survey(open_items, bar, project.answer_count + crowd, repeat(True, crowd // _CROWD))
    with _outlooks_lock:
        _surveys[key] = survey
    return survey


def _best(
    db: Connection,
    context: RoutingContext,
    caller: Annotator,
    states: Sequence[ItemState],
    outlook: _Outlook,
) -> Pick | None:
    roster, rivals = context.roster, outlook.rivals
    index = roster.index_of[caller.id]
    alone = roster.ids == caller.id
    if not len(rivals.prices):
        return PairScorer(db, context, states, alone, caller=index).best_item(index)
    # The next item of a random sample is never passed over for one that suits them better.
    if (drawn := context.next_sampled(states, np.ones(len(states), dtype=bool))) is not None:
        states = [states[drawn]]
    merits = _merits(
        context,
        states,
        np.append(rivals.roster_index, index),
        np.append(rivals.prices, roster.prices[index]),
        np.append(np.zeros(len(rivals.prices)), outlook.form),
    )
    # Someone who was sent home is not called back for a task or two at the margin.
    own = merits[:, -1] * (1 if caller.waiting_since else pacing.IN_HAND) + 1e-30
    allowed = pairs.allowed(db, context, [state.id for state in states])
    supply = _supply(allowed, rivals)
    before = (supply * (merits[:, :-1] > own[:, None])).sum(axis=1)
    worth = pacing.worth(_doubts(context, states), own, before, _places(context, states))
    worthwhile = worth > outlook.bar
    if not worthwhile.any():
        return None
    rng = context.rng()
    jittered = worth * (1 + item_selection.JITTER * rng.random(len(states)))
    row = int(np.where(context.front(states, worthwhile, rng), jittered, -1).argmax())
    return PairScorer(db, context, [states[row]], alone, caller=index).pick(0, index, "routed")


def _supply(allowed: Bools, rivals: _Rivals) -> Floats:
    theirs = allowed.take(rivals.roster_index, axis=1) | (rivals.roster_index < 0)
    return cast(Floats, theirs * rivals.share)


def _merits(
    context: RoutingContext,
    states: Sequence[ItemState],
    roster_index: Ints,
    prices: Floats,
    form: Floats | float = 0,
) -> Floats:
    def hope(each: RoutingContext, profiles: Floats, posterior: Floats) -> Floats:
        skill = cast(BayesianSkill, each.skill)
        columns = np.where(roster_index < 0, len(skill.annotator_ids), each.columns[roster_index])
        return skill.hope(profiles, posterior, columns, OPTIMISM)

    accuracy = Prospects.of(context, states).accuracy(hope, context.class_count)
    accuracy = np.minimum(accuracy + form, 1)
    cost = np.maximum(prices + context.market.budget_per_place, 1)
    return pacing.merit(accuracy, cost, context.class_count)


def _doubts(context: RoutingContext, states: Sequence[ItemState]) -> Floats:
    """An item that the manager has put ahead counts as unknown, like one with no label."""
    deciding = context.form.deciding
    confidence = np.array([[confidences.of(state, each) for state in states] for each in deciding])
    most = [[1 - 1 / each.class_count**each.variables] for each in deciding]
    ahead = np.array([state.rank for state in states]) > 2 * context.project.lowest_priority
    open_tasks = np.array([state.open_tasks for state in states])
    if context.form.compares:
        human = [state.human_answers for state in states]
        # What a sampled item is worth hangs on how often it has been asked about, and no more.
        by_count = 1 - np.multiply(most, pacing.DOUBT_LEFT ** np.array(human))
        confidence = np.where(list(map(context.is_sampled, human)), by_count, confidence)
    doubt = np.clip(1 - confidence * ~ahead, 1e-6, most).sum(axis=0)
    return cast(Floats, doubt * pacing.DOUBT_LEFT**open_tasks)


def _places(context: RoutingContext, states: Sequence[ItemState]) -> Ints:
    cap = context.project.max_answers_per_item
    taken = np.array([state.places_taken for state in states])
    return cast(Ints, np.maximum(min(cap, context.strategy.overlap or cap) - taken, 1))


def _form(db: Connection, context: RoutingContext, caller: Annotator, deviations: float) -> float:
    """Retrains grow rare, and a newcomer could spend much of the budget before the next."""
    since = context.project.trained_at or context.project.created_at
    unseen = sorted(_GIVEN_SINCE.every(db, annotator_id=caller.id, since=since), key=itemgetter(0))
    asked = (context.each[question.position] for question in context.form.deciding)
    return fmean(_form_in(db, each, caller, unseen, deviations) for each in asked)


def _form_in(
    db: Connection, context: RoutingContext, caller: Annotator, unseen: list[Any], deviations: float
) -> float:
    skill, column = cast(BayesianSkill, context.skill), context.column_of(caller.id)
    accuracy, spread = float(skill.accuracy[column]), float(skill.spread[column])
    question = context.question
    if not (unseen := [each for each in unseen if question.code_of(each.codes) is not None]):
        return deviations * spread
    item_ids = [each.item_id for each in unseen]
    others = pairs.Pairs(db, context, item_ids).votes(question, without=caller.id)
    beliefs = Beliefs.of(context, assessment.load_states(db, item_ids))
    posterior = beliefs.combine(others).posterior.reshape(len(unseen), -1)
    for row, each in enumerate(unseen):
        if (gold := question.code_of(each.gold)) is not None:
            posterior[row] = question.certain([gold])[0]
    said = question.certain([each.codes[question.position] for each in unseen])
    # An answer is as good as the least likely thing that it says.
    support = question.by_variable(posterior * said).sum(axis=2).min(axis=1)
    revised = pacing.revised_accuracy(accuracy, spread, support, context.class_count)
    return revised - accuracy + deviations * spread
