"""Turns a few candidate items into one (item, annotator) pair, with the reason."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from crowdwise.core import annotator_selection
from crowdwise.core.arrays import Bools
from crowdwise.core.papers import agb
from crowdwise.db.tables import ItemState
from crowdwise.schemas.tasks import Contender, Purpose, Why
from crowdwise.services.selection import pairs
from crowdwise.services.selection.beliefs import Prospects
from crowdwise.services.selection.routing_context import RoutingContext

_CONTENDERS_SHOWN = 5


class Pick(NamedTuple):
    state: ItemState
    roster_index: int
    why: Why


class PairScorer:
    """Scores every pair of a few candidate items and the annotators in `roster_mask`."""

    def __init__(
        self,
        db: Connection,
        context: RoutingContext,
        states: Sequence[ItemState],
        roster_mask: Bools,
        *,
        caller: int | None = None,
    ) -> None:
        """`caller` is the roster index of the annotator asking. All `states` are open to them."""
        self._context, self._states = context, states
        self._prospects = Prospects.of(context, states)
        self._rng = context.rng()
        rule = context.strategy.annotator_selection
        promise = self._prospects.promise(context.class_count, self._rng)
        if caller is not None and roster_mask.sum() == 1:
            self._allowed = np.tile(roster_mask, (len(states), 1))
        else:
            self._allowed = pairs.allowed(db, context, [state.id for state in states]) & roster_mask
        self._preferred = self._allowed
        if rule == "agb-gain":
            cap = context.project.max_answers_per_item
            last_place = np.array([0 < state.places_taken == cap - 1 for state in states])
            self._preferred = annotator_selection.keep_last_place(
                self._allowed, promise, last_place
            )
        pulled = caller is not None
        self._worth = annotator_selection.worth(rule, promise, context.market, comparable=pulled)
        if len(context.roster.model_ids) > 1:
            # Language models on one item share a single vote, so with m model answers already
            # there, another's value is divided by (1 + m)².
            models = np.array([state.model_answers for state in states])
            self._worth = self._worth / (1 + np.outer(models, context.roster.is_model)) ** 2
        self._need = np.array([state.need for state in states])
        self._value = agb.effectiveness(self._need + 1e-12, self._worth * self._preferred)

    def best_pair(self) -> Pick | None:
        available = np.asarray(self._allowed.any(axis=1))
        if not available.any():
            return None
        joint = self._context.strategy.scores_pairs
        item_value = self._value.max(axis=1) if joint else self._need
        front = self._context.front(self._states, available, self._rng)
        row = int(np.where(front, item_value, -1).argmax())
        equals = np.flatnonzero(self._value[row] == self._value[row].max())
        return self.pick(row, int(self._rng.choice(equals)), "routed")

    def best_item(self, roster_index: int) -> Pick | None:
        """The item on which this annotator is worth most, unless the others are better placed."""
        front = self._context.front(self._states, self._allowed[:, roster_index], self._rng)
        placed = annotator_selection.well_placed(
            self._value * front[:, None],
            roster_index,
            across_items=self._context.strategy.scores_pairs,
        )
        if not placed.any():
            return None
        row = int(np.where(placed, self._value[:, roster_index], -1).argmax())
        return self.pick(row, roster_index, "routed")

    def pick(self, row: int, roster_index: int, purpose: Purpose) -> Pick:
        context, state = self._context, self._states[row]
        by_worth = np.argsort(-self._worth[row], kind="stable")
        others = by_worth[self._allowed[row, by_worth] & (by_worth != roster_index)]
        shown = [roster_index, *others[: _CONTENDERS_SHOWN - 1]]
        [accuracy] = self._prospects.accuracy(
            lambda each, profile, _: each.skill.local_accuracy(profile, each.columns[shown]),
            context.class_count,
            slice(row, row + 1),
        )
        contenders = [
            Contender(
                annotator_id=int(context.roster.ids[contender]),
                estimated_accuracy=round(float(estimate), 4),
                agb_score=round(float(self._worth[row, contender]), 6),
            )
            for contender, estimate in zip(shown, accuracy, strict=True)
        ]
        seen = state.human_answers + state.model_answers + state.copied_answers + state.open_tasks
        why = Why(
            mode="relabel" if seen else "explore",
            purpose=purpose,
            item_score=round(state.need, 6),
            annotators=contenders,
            sampled=(context.is_sampled(state.human_answers) and not state.is_gold) or None,
        )
        return Pick(state, roster_index, why)
