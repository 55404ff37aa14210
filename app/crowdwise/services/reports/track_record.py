"""An annotator's latest answers, beside what everything else says about the same items."""

from collections import Counter
from functools import cached_property
from operator import itemgetter

import numpy as np
from sqlalchemy import Connection, select

from crowdwise.core import statistics
from crowdwise.core.arrays import Bools, Ints
from crowdwise.core.skill import newcomer_accuracy
from crowdwise.db import rows
from crowdwise.db.tables import ANSWERS_BY_AUTHOR, Answer, Item
from crowdwise.db.tables.codes import code_in
from crowdwise.schemas.reports import ClassRecord, Estimate, Region
from crowdwise.services.selection import assessment, pairs
from crowdwise.services.selection.beliefs import Beliefs
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import leases

_LATEST = 2000
_FEWEST_IN_REGION = 3
_NOTABLE_GAP = 0.05
_REGIONS_AT_EACH_END = 3
_EXAMPLES = 3


def estimate(share: float, trials: float) -> Estimate:
    low, high = statistics.wilson_interval(share, trials)
    return Estimate(value=round(share, 4), low=round(low, 4), high=round(high, 4))


class TrackRecord:
    def __init__(self, db: Connection, context: RoutingContext, annotator_id: int) -> None:
        self._db, self._context, self._annotator_id = db, context, annotator_id
        question = self._question = context.question
        code = code_in(Answer.codes, question)
        latest = (
            select(Answer.item_id, code, code_in(Item.gold, question))
            .join(Item)
            .where(Answer.annotator_id == annotator_id, ANSWERS_BY_AUTHOR, Answer.live)
            .where(Answer.source != "knowledge_base", ~Item.withdrawn, code.is_not(None))
            .order_by(Answer.id.desc())
            .limit(_LATEST)
        )
        self._found = sorted(db.execute(latest), key=itemgetter(0))
        self._states = assessment.load_states(db, [row[0] for row in self._found])
        self._beliefs = Beliefs.of(context, self._states)

    @cached_property
    def _checks(self) -> tuple[Ints, Ints, Bools]:
        """The truth, their answer, and whether the truth is fairly sure without it. All (N, K)."""
        context, beliefs, question = self._context, self._beliefs, self._question
        existing = pairs.Pairs(self._db, context, [state.id for state in self._states])
        others = existing.votes(question, without=self._annotator_id)
        is_model = self._annotator_id in context.roster.model_ids
        others = others.where(~others.copied & ~(others.by_model & is_model))
        # The prior must not depend on the answers being judged. Only auto's is a held-out
        # prediction, and even that learns a language model's systematic errors from other items.
        if is_model or not context.strategy.is_bayesian:
            beliefs = beliefs._replace(prior=np.full_like(beliefs.prior, 1 / question.class_count))
        posterior = beliefs.combine(others).posterior.reshape(beliefs.prior.shape)
        for row, (*_, gold) in enumerate(self._found):
            if gold is not None:
                posterior[row] = question.certain([gold])[0]
        chances = question.by_variable(posterior)
        sure = chances.max(axis=2) >= newcomer_accuracy(question.class_count) - 1e-6
        return chances.argmax(axis=2), question.split([row[1] for row in self._found]), sure

    @property
    def checked_count(self) -> int:
        return int(self._checks[2].any(axis=1).sum())

    def accuracy(self) -> Estimate | None:
        truth, answered, sure = self._checks
        right = ((truth == answered) | ~sure).all(axis=1) & sure.any(axis=1)
        checked = self.checked_count
        return estimate(right.sum() / checked, checked) if checked else None

    def classes(self) -> list[ClassRecord]:
        """Of the items that truly have a class: how many they gave each class."""
        question, (truth, answered, sure) = self._question, self._checks
        true, given = (
            question.chances(question.certain(question.join(x))) for x in (truth, answered)
        )
        true = true * sure
        counts, names = (true.T @ given).astype(int), question.classes
        records = [
            ClassRecord(
                label=names[at],
                answers={names[each]: int(counts[at, each]) for each in np.flatnonzero(counts[at])},
                accuracy=estimate(counts[at, at] / total, total),
            )
            for at, total in enumerate(true.sum(axis=0).tolist())
            if total
        ]
        return sorted(records, key=lambda record: -record.accuracy.low)

    def regions(self) -> list[Region]:
        skill, profiles = self._context.skill, self._beliefs.profiles
        column = np.array([self._context.column_of(self._annotator_id)])
        accuracy, region = skill.local_accuracy(profiles, column)[:, 0], skill.regions(profiles)
        members = [np.flatnonzero(region == each) for each in np.unique(region[region >= 0])]
        members = [rows_in for rows_in in members if len(rows_in) >= _FEWEST_IN_REGION]
        members.sort(key=lambda rows_in: -accuracy[rows_in].mean())
        if not members or accuracy[members[0]].mean() - accuracy[members[-1]].mean() < _NOTABLE_GAP:
            return []
        del members[_REGIONS_AT_EACH_END:-_REGIONS_AT_EACH_END]
        return [self._region(rows_in, float(accuracy[rows_in].mean())) for rows_in in members]

    def _region(self, members: Ints, accuracy: float) -> Region:
        states = [self._states[row] for row in members]
        question = self._question
        codes = (code for state in states if (code := question.code_of(state.codes)) is not None)
        labels = Counter(each for code in codes for each in question.classes_in(code))
        # Any fixed draw will do, so long as the examples stay the same from visit to visit.
        examples = sorted(states, key=lambda state: state.shuffle_key)[:_EXAMPLES]
        return Region(
            estimated_accuracy=round(accuracy, 4),
            answer_count=len(states),
            common_labels=[question.classes[top] for top, _ in labels.most_common(3)],
            examples=[leases.show_content(rows.load(self._db, Item, each.id)) for each in examples],
        )
