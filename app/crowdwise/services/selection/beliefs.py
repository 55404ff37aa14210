"""What is stored of some items for each question, and what that makes of each annotator."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from crowdwise.core.arrays import Floats, Votes, normalise
from crowdwise.core.item_tables import CONDENSED_WIDTH, Condensed
from crowdwise.core.papers import agb
from crowdwise.core.skill import Verdict
from crowdwise.db.tables import ItemState
from crowdwise.questions.base import Question
from crowdwise.questions.form import Form
from crowdwise.services.selection.pairs import pack_each, unpack
from crowdwise.services.selection.routing_context import RoutingContext

# From one question's context, profiles and posteriors (N, class_count) to accuracies (N, A).
Rate = Callable[[RoutingContext, Floats, Floats], Floats]


def part(form: Form, question: Question, packed: Sequence[bytes | None]) -> Floats:
    """One question's part of stored priors or posteriors. It is even where none is stored."""
    width = form.spans[-1].stop
    # Earlier releases stored wide questions whole too.
    short = [at for at, row in enumerate(packed) if row and len(row) < 4 * width]
    if not short:
        return unpack(packed, width, 1 / question.class_count)[:, form.spans[question.position]]
    ends = np.cumsum([0] + [CONDENSED_WIDTH if q.is_wide else q.width for q in form.routed])
    rows = unpack([packed[at] for at in short], ends[-1], 0)
    rows = rows[:, ends[question.position] : ends[question.position + 1]]
    if question.is_wide:
        rows = Condensed(rows, question.class_count)[np.arange(len(rows))]
    if len(short) == len(packed):
        return rows
    table, others = np.empty((len(packed), question.width)), np.delete(range(len(packed)), short)
    table[short], table[others] = rows, part(form, question, [packed[at] for at in others])
    return table


def pack(form: Form, tables: Sequence[Floats]) -> list[bytes]:
    """Priors or posteriors (N, width), one table for each question, as they are stored."""
    by_question = zip(form.routed, tables, strict=True)
    return pack_each(np.hstack([Condensed.of(t).rows if q.is_wide else t for q, t in by_question]))


def posteriors(context: RoutingContext, states: Sequence[ItemState]) -> Floats:
    return part(context.form, context.question, [state.posterior for state in states])


def profiles(context: RoutingContext, states: Sequence[ItemState]) -> Floats:
    if not (width := context.skill.profile_width):
        return np.zeros((len(states), 0))
    stamp, widths = context.project.plan_stamp, [p.skill.profile_width for p in context.plans]
    packed = [state.profile if state.plan_stamp == stamp else None for state in states]
    start = sum(widths[: context.question.position])
    return unpack(packed, sum(widths), np.nan)[:, start : start + width]


class Beliefs(NamedTuple):
    """Of N items, about the context's question."""

    context: RoutingContext
    prior: Floats
    posterior: Floats
    profiles: Floats

    @classmethod
    def of(cls, context: RoutingContext, states: Sequence[ItemState]) -> Self:
        prior = part(context.form, context.question, [state.prior for state in states])
        return cls(context, prior, posteriors(context, states), profiles(context, states))

    @classmethod
    def of_each(cls, context: RoutingContext, states: Sequence[ItemState]) -> list[Self]:
        return [cls.of(each, states) for each in context.each]

    @classmethod
    def blank(cls, context: RoutingContext, count: int) -> Self:
        even = part(context.form, context.question, [None] * count)
        return cls(context, even, even, np.full((count, context.skill.profile_width), np.nan))

    def combine(self, votes: Votes) -> Verdict:
        """`votes` and the verdict have a row for each variable."""
        profiles = self.profiles.repeat(self.context.question.variables, axis=0)
        prior = self.prior.reshape(-1, self.context.class_count)
        return self.context.skill.combine(prior, profiles, votes)


def _doubts(question: Question, posterior: Floats) -> Floats:
    """(N, width) → (N, variables)."""
    doubts: Floats = 1 - question.by_variable(posterior).max(axis=2)
    return doubts


def most_doubtful(question: Question, posterior: Floats) -> Floats:
    """The posterior of each item's most doubtful variable. (N, width) → (N, class_count)."""
    if question.variables == 1:
        return posterior
    chosen = _doubts(question, posterior).argmax(axis=1)
    rows: Floats = question.by_variable(posterior)[np.arange(len(chosen)), chosen]
    return rows


class Prospects:
    """How annotators would do on some items, with each question counted by its doubt."""

    def __init__(self, parts: Sequence[tuple[RoutingContext, Floats, Floats]]) -> None:
        """Each question's context, profiles and posteriors."""
        self._whole = parts
        self._parts = [
            (c, profile, most_doubtful(c.question, chance)) for c, profile, chance in parts
        ]

    @classmethod
    def of(cls, context: RoutingContext, states: Sequence[ItemState]) -> Self:
        asked = [context.each[question.position] for question in context.form.deciding]
        return cls([(each, profiles(each, states), posteriors(each, states)) for each in asked])

    def accuracy(self, rate: Rate, class_count: int, rows: slice = slice(None)) -> Floats:
        """As for one question of `class_count` classes. → (N, A)."""
        rated = [(c, rate(c, profile[rows], chance[rows])) for c, profile, chance in self._parts]
        if [each.class_count for each, _ in rated] == [class_count]:
            return rated[0][1]
        edges = [agb.edge(accuracy, each.class_count) for each, accuracy in rated]
        doubts = [_doubts(c.question, chance[rows]).sum(axis=1) for c, _, chance in self._whole]
        edge: Floats = np.einsum("nq,qna->na", normalise(np.array(doubts).T + 1e-9), edges)
        return np.maximum((1 + edge * (class_count - 1)) / class_count, 0)

    def promise(self, class_count: int, rng: np.random.Generator) -> Floats:
        return self.accuracy(lambda each, *stored: each.promise(*stored, rng), class_count)
