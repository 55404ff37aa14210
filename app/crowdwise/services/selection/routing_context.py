"""What routing knows about a project at one moment: settings, plan and annotators."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import Connection, select

from crowdwise.core import item_selection, plan
from crowdwise.core.annotator_selection import Market
from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.papers import agb
from crowdwise.core.plan import RoutingPlan
from crowdwise.core.skill import Skill
from crowdwise.core.strategy import Strategy
from crowdwise.db import rows
from crowdwise.db.tables import Annotator, ItemState, Project
from crowdwise.questions.base import Question
from crowdwise.questions.form import Form
from crowdwise.services.common import lapses, lookup, sharing, stored_plans


@dataclass(frozen=True)
class Roster:
    """The annotators who may be given tasks, by ascending id.

    A roster index is a position in these arrays, and a roster mask has a boolean for each.
    """

    ids: Ints
    prices: Ints
    """What an answer is expected to cost. A task may reserve more."""
    hourly: dict[int, Annotator]
    """By roster index, those who are paid by the hour. Their counts may be out of date."""
    listed: Bools
    """Limited to a list of eligible items."""
    excluded_tags: dict[int, list[str]]
    """By roster index, for those who have any."""
    any_quota: bool
    on_trial: Bools
    on_test: Bools
    """Taking an entry test, and so given nothing else."""
    model_ids: Ints
    """Every language model of the project, at work or not."""

    @cached_property
    def is_model(self) -> Bools:
        return np.isin(self.ids, self.model_ids)

    @cached_property
    def salaried(self) -> Bools:
        """People whose time is there to be used: paid by the hour, or not at all."""
        salaried: Bools = (self.prices == 0) & ~self.is_model
        salaried[list(self.hourly)] = True
        return salaried

    @cached_property
    def index_of(self) -> dict[int, int]:
        return {annotator_id: index for index, annotator_id in enumerate(self.ids.tolist())}


def is_on_trial(annotator: Annotator) -> bool:
    return annotator.answer_count < annotator.trial_until


@cached(LRUCache(64), key=lambda _, project: project.roster_stamp, lock=threading.Lock())
def _roster(db: Connection, project: Project) -> Roster:
    working = ~(Annotator.paused | Annotator.removed | Annotator.imported)
    query = select(Annotator).where(Annotator.project_id == project.id)
    admitted = query.where(working, Annotator.entry_test.is_distinct_from("failed"))
    members = rows.every(db, admitted.order_by(Annotator.id))
    models = query.with_only_columns(Annotator.id).where(Annotator.llm.is_not(None))
    return Roster(
        ids=np.array([member.id for member in members], dtype=int),
        prices=np.array([member.price for member in members], dtype=int),
        hourly={at: member for at, member in enumerate(members) if member.hourly_rate is not None},
        listed=np.array([member.has_eligible_items for member in members], dtype=bool),
        excluded_tags={
            index: member.excluded_tags
            for index, member in enumerate(members)
            if member.excluded_tags
        },
        any_quota=any(
            member.max_tasks is not None or member.max_tasks_per_day is not None
            for member in members
        ),
        on_trial=np.array([is_on_trial(member) for member in members], dtype=bool),
        on_test=np.array([member.entry_test == "pending" for member in members], dtype=bool),
        model_ids=np.array(db.scalars(models).all(), dtype=int),
    )


def outdate_roster(db: Connection, project_id: int) -> None:
    """Has every process read the annotators again."""
    rows.change(db, Project, project_id, roster_stamp=lookup.new_stamp())


# Keyed by project and not by stamp, so that a new plan evicts the old one, which can take tens of
# megabytes.
_plans: LRUCache[int, tuple[str | None, list[RoutingPlan] | None]] = LRUCache(16)
_plans_lock = threading.Lock()


def _stored_plans(db: Connection, project: Project, form: Form) -> list[RoutingPlan] | None:
    with _plans_lock:
        stamp, plans = _plans.get(project.id, (None, None))
    if stamp == project.plan_stamp:
        return plans
    stored = stored_plans.read(db, project, "arrays")
    plans = plan.unpack(stored, len(form.routed)) if stored else None
    with _plans_lock:
        _plans[project.id] = project.plan_stamp, plans
    return plans


def plan_is_outdated(db: Connection, project: Project) -> bool:
    """Whether it was stored in a layout that this release does not read."""
    return bool(project.plan_stamp) and not _stored_plans(db, project, lookup.form(project))


@dataclass(frozen=True)
class RoutingContext:
    """Skill and classes are those of one `question`: the first, unless it is `about` another."""

    project: Project
    strategy: Strategy
    form: Form
    plans: list[RoutingPlan]
    """One for each question."""
    roster: Roster
    question: Question

    def about(self, question: Question) -> "RoutingContext":
        same = question.position == self.question.position
        return self if same else replace(self, question=question)

    @property
    def each(self) -> list["RoutingContext"]:
        """One about each question."""
        return [self] if self.question.alone else self._others

    @cached_property
    def _others(self) -> list["RoutingContext"]:
        return [replace(self, question=question) for question in self.form.routed]

    @property
    def plan(self) -> RoutingPlan:
        return self.plans[self.question.position]

    @property
    def skill(self) -> Skill:
        return self.plan.skill

    @property
    def class_count(self) -> int:
        return self.question.class_count

    @cached_property
    def columns(self) -> Ints:
        """Each annotator's column in the plan."""
        return self.skill.columns(self.roster.ids)

    def column_of(self, annotator_id: int) -> int:
        return int(self.skill.columns(np.array([annotator_id]))[0])

    def at_chance(self, annotator_ids: Ints) -> Bools:
        """In all the questions that decide."""
        skills = (self.plans[each.position].skill for each in self.form.deciding)
        return reduce(np.logical_and, (s.at_chance[s.columns(annotator_ids)] for s in skills))

    def is_at_chance(self, annotator_id: int) -> bool:
        return bool(self.at_chance(np.array([annotator_id]))[0])

    @cached_property
    def useful(self) -> Bools:
        """By roster index: past any entry test, and either not at chance or on trial again."""
        return (~self.at_chance(self.roster.ids) | self.roster.on_trial) & ~self.roster.on_test

    @cached_property
    def market(self) -> Market:
        project = self.project
        prices: Floats = self.roster.prices.astype(float)
        places = max(project.item_count, 1) * project.max_answers_per_item
        return Market(
            prices=prices,
            class_count=self.class_count,
            accuracy_so_far=agb.running_accuracy(
                project.gold_count, project.answer_count, project.expected_correct
            ),
            labels_so_far=project.gold_count + project.answer_count,
            budget_per_place=project.budget / places,
        )

    @property
    def answers_per_item(self) -> float:
        """How many answers an item the whole budget buys, at the mean price so far."""
        project = self.project
        # The mean includes one imaginary answer at the roster's mean price, so that it is defined
        # before any is bought.
        price = (project.spent + float(self.roster.prices.mean())) / (project.answer_count + 1)
        return project.budget / max(price, 1) / max(project.item_count, 1)

    @property
    def aims_at_ranking(self) -> bool:
        return self.project.goal == "ranking"

    @property
    def least_human_answers(self) -> int:
        """An item with fewer goes first, and is not settled. A model cannot stand in for a pair's
        first person, or those who are asked would be no random sample.
        """
        sampled_first = self.form.compares and not self.aims_at_ranking
        return max(self.project.min_human_answers, int(sampled_first))

    def is_sampled(self, human_answers: int) -> bool:
        """Whether an item with this many is asked about in a random order, for the ranking."""
        return self.aims_at_ranking or (not human_answers and self.form.compares)

    def promise(self, profiles: Floats, posterior: Floats, rng: np.random.Generator) -> Floats:
        """The accuracy that annotators are ranked by, not the one shown. → (items, roster)."""
        hoped = self.skill.promise(profiles, posterior, self.columns, rng)
        return np.maximum(hoped - self.skill.handicap(self.columns, self.market.prices), 0)

    def next_sampled(self, states: Sequence[ItemState], available: Bools) -> int | None:
        """The row whose turn it is in the random order, unless other items rank higher."""
        if not self.form.compares:
            return None

        def place(row: int) -> tuple[float, ...]:
            state = states[row]
            return state.rank, self.is_sampled(state.human_answers), -state.open_tasks, state.need

        first: int = max(np.flatnonzero(available).tolist(), key=place)
        return first if self.is_sampled(states[first].human_answers) else None

    def front(
        self, states: Sequence[ItemState], available: Bools, rng: np.random.Generator
    ) -> Bools:
        """Those of the available items whose rank and kind come first this time."""
        if (drawn := self.next_sampled(states, available)) is not None:
            return np.asarray(np.arange(len(states)) == drawn)
        turns = item_selection.turns(self.strategy, self.answers_per_item, rng)
        rank = np.array([state.rank for state in states])
        turn = np.array([getattr(turns, state.stage) for state in states])
        return item_selection.front_of_queue(rank, turn, available)

    def rng(self, *occasion: int) -> np.random.Generator:
        """The same seed and the same history give the same choices, in any process."""
        project = self.project
        return np.random.default_rng([project.seed, project.task_count, *occasion])


def _blank(strategy: Strategy, question: Question) -> RoutingPlan:
    bayesian = strategy.is_bayesian
    return RoutingPlan(question.blank_skill() if bayesian else Skill.blank(question.class_count))


def of(db: Connection, project: Project) -> RoutingContext:
    form = lookup.form(project)
    strategy = lookup.strategy(project, form)
    stored = _stored_plans(db, project, form) if project.plan_stamp else None
    plans = stored or [_blank(strategy, each) for each in form.routed]
    return RoutingContext(project, strategy, form, plans, _roster(db, project), form.routed[0])


def as_shown(db: Connection, project_id: int, question: str | None = None) -> RoutingContext:
    """For a reader: the money of lapsed leases counts as free."""
    context = of(db, lapses.project(db, project_id))
    return context if question is None else context.about(context.form.question(question))


def shared(db: Connection) -> RoutingContext | None:
    """None unless this transaction shares the project's lock."""
    return of(db, share.project) if (share := sharing.of(db)) else None


def reload(db: Connection, project_id: int) -> RoutingContext:
    """Locks the project, and sees whatever this transaction has changed so far."""
    return of(db, lookup.project(db, project_id, lock=True))
