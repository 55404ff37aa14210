"""What the answers to one question make of some items."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdwise.core import item_selection
from crowdwise.core.arrays import Bools, Floats, Votes
from crowdwise.core.skill import Verdict
from crowdwise.db.tables import ItemState
from crowdwise.questions.base import Question
from crowdwise.services.selection import pairs
from crowdwise.services.selection.beliefs import Beliefs
from crowdwise.services.selection.routing_context import RoutingContext


class Findings(NamedTuple):
    """For N items."""

    context: RoutingContext
    profiles: Floats
    posterior: Floats
    codes: list[int | None]
    confidence: Floats
    need: Floats
    disputed: Bools
    overruled: Bools


def of(
    beliefs: Beliefs,
    existing: pairs.Pairs,
    states: Sequence[ItemState],
    rng: np.random.Generator,
    fitted: Bools | None,
    predicted: Bools | None,
) -> Findings:
    context, question = beliefs.context, beliefs.context.question
    votes, shape = existing.votes(question), (len(states), question.variables)
    verdict = _verdict(beliefs, votes, fitted)
    posterior = verdict.posterior.reshape(len(states), -1)
    if fitted is not None:
        posterior = np.where(fitted[:, None], beliefs.posterior, posterior)
    answered = np.bincount(votes.item, minlength=len(verdict.posterior)) > 0
    if predicted is None:
        predicted = np.array([_is_predicted(state, question) for state in states])
    # With neither an answer nor a prediction there is no label, and the confidence is 0.
    labelled, is_open = answered[:: question.variables] | predicted, np.ones(len(states), bool)
    for row, gold in existing.gold.items():
        if (code := gold[question.position]) is not None:
            posterior[row], labelled[row], is_open[row] = question.certain([code])[0], True, False
    labels, confidence = question.decide(posterior)
    need = item_selection.need(
        context.strategy,
        beliefs.prior.reshape(verdict.posterior.shape),
        verdict._replace(posterior=posterior.reshape(verdict.posterior.shape)),
        answered,
        np.array([state.shuffle_key for state in states]).repeat(question.variables),
        rng,
    )
    # Asking again does not get a question answered that people are free to leave out.
    wanted = is_open & (answered[:: question.variables] | (question in context.form.deciding))
    people = votes.where(~votes.copied & ~votes.by_model)
    unbacked = ~question.is_backed(people, labels.ravel())
    unbacked &= np.bincount(people.item, minlength=labels.size) > 0
    return Findings(
        context,
        beliefs.profiles,
        posterior,
        [code if has else None for code, has in zip(question.join(labels), labelled, strict=True)],
        confidence * labelled,
        need.reshape(shape).sum(axis=1) * wanted,
        _disputed(votes, labels.size).reshape(shape).any(axis=1) & is_open,
        unbacked.reshape(shape).any(axis=1) & is_open,
    )


def _verdict(beliefs: Beliefs, votes: Votes, fitted: Bools | None) -> Verdict:
    """Where the posterior is all that is needed, that of `fitted` items is not worked out again."""
    context, count = beliefs.context, beliefs.context.question.variables
    if fitted is None or context.strategy.item_selection != "aad-posterior":
        return beliefs.combine(votes)
    posterior = beliefs.posterior.reshape(-1, context.class_count).copy()
    if len(rows := np.flatnonzero(~fitted.repeat(count))):
        others = Beliefs(context, *(each[~fitted] for each in beliefs[1:]))
        posterior[rows] = others.combine(votes.about(rows, len(posterior))[0]).posterior
    return Verdict(posterior, posterior)


def _is_predicted(state: ItemState, question: Question) -> bool:
    """`predicted` is for any of the questions. A retrain left labels only in those that are."""
    return state.predicted and (question.alone or question.code_of(state.codes) is not None)


def _disputed(votes: Votes, row_count: int) -> Bools:
    row, label = votes.item[~votes.copied], votes.label[~votes.copied]
    any_label = np.zeros(row_count, dtype=int)
    any_label[row] = label
    return np.bincount(row[label != any_label[row]], minlength=row_count) > 0
