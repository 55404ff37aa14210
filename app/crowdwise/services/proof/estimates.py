"""What a certificate would take, before anyone starts."""

import math
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, exists, func, select

from crowdwise.core.arrays import Floats
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.proof import crowd, doubt, guarantee, planning
from crowdwise.db.tables import Annotator, Certificate, CertificateItem, Item, ItemState, Project
from crowdwise.db.tables.codes import code_in
from crowdwise.errors import ConflictError
from crowdwise.questions.base import Question
from crowdwise.schemas import certificates as shapes
from crowdwise.schemas.common import from_millionths, to_millionths
from crowdwise.services.common import lapses, lookup
from crowdwise.services.money import budget
from crowdwise.services.projects import item_status
from crowdwise.services.proof import current_labels
from crowdwise.services.quality import judging
from crowdwise.services.selection import routing_context

_SAMPLED = 10_000
_LOWER_TARGETS = (0.99, 0.98, 0.95, 0.9, 0.85, 0.8)
_LOWER_SHOWN = 3
# A smaller share of the cost than this is within the estimate's error.
_WORTH_SAVING = 0.1


class Claim(NamedTuple):
    target: float
    confidence: float = 0.95


class Buying(NamedTuple):
    """The answers that cost less than the verdicts that they spare."""

    bar: float
    answers: int
    price: float
    doubts: Floats

    @property
    def cost(self) -> int:
        return math.ceil(self.answers * self.price)


def get(db: Connection, project_id: int, query: shapes.EstimateQuery) -> shapes.CertificateEstimate:
    project = lapses.project(db, project_id)
    if not project.item_count:
        raise ConflictError("the project has no items to certify")
    price = to_millionths(query.price) if query.price else 0
    if query.annotator_id is not None:
        price = judging.price(db, project_id, query.annotator_id, query.price)
    outlook = Outlook(db, project, lookup.question(project, query.question))
    lower = [each for each in _LOWER_TARGETS if each < query.target][:_LOWER_SHOWN]

    def work(target: float) -> shapes.ExpectedWork:
        claim = Claim(target, query.confidence)
        low, verdicts, high = sorted(outlook.verdicts(claim, worse) for worse in (-1, 0, 1))
        cost = from_millionths(verdicts * price)
        return shapes.ExpectedWork(target=target, verdicts=verdicts, low=low, high=high, cost=cost)

    return shapes.CertificateEstimate(
        item_count=project.item_count,
        price=from_millionths(price),
        budget_left=from_millionths(budget.free(project)),
        verdicts_seen=outlook.verdicts_seen,
        targets=[work(each) for each in (query.target, *lower)],
        answers_first=_answers_first(db, outlook, Claim(query.target, query.confidence), price),
    )


def _answers_first(
    db: Connection, outlook: "Outlook", claim: Claim, price: int
) -> shapes.AnswersFirst | None:
    if (buying := outlook.best_buy(db, claim, price)) is None:
        return None
    now = outlook.verdicts(claim)
    saved = now - outlook.verdicts(claim, doubts=buying.doubts)
    if saved * price - buying.cost <= _WORTH_SAVING * now * price:
        return None
    return shapes.AnswersFirst(
        answers=buying.answers,
        cost=from_millionths(buying.cost),
        verdicts_saved=saved,
        saving=from_millionths(saved * price - buying.cost),
    )


class Outlook:
    """From a sample of the labels that no judge has settled."""

    def __init__(self, db: Connection, project: Project, question: Question) -> None:
        self._project, self._question = project, question
        share = min(_SAMPLED / project.item_count, 1)
        # From the top, since boot tasks begin at the bottom. The first condition selects the index.
        sampled = (ItemState.project_id == project.id) & ItemState.is_gold.in_([False, True])
        settled = exists().where(
            CertificateItem.item_id == Item.id,
            CertificateItem.label == code_in(Item.gold, question),
            Certificate.id == CertificateItem.certificate_id,
            Certificate.question == question.position,
        )
        query = item_status.standing(question).where(sampled, ItemState.shuffle_key >= 1 - share)
        labels = current_labels.as_arrays(question, db.execute(query.where(~settled)).all())
        ours = {"project_id": project.id, "question": question.position}
        latest = db.scalar(select(func.max(Certificate.id)).filter_by(**ours))
        self._seen = current_labels.verdicts(db, project, question, latest)
        self.verdicts_seen, self._stands_for = len(self._seen.wrong), 1 / share
        self._doubts = np.sort(doubt.learn(self._seen, labels, len(question.classes)))
        self._unjudged = round(len(self._doubts) * self._stands_for)

    def _plan(self, doubts: Floats, claim: Claim) -> planning.Plan:
        allowed = guarantee.allowed_errors(self._project.item_count, claim.target)
        return planning.plan(doubts, allowed, 1 - claim.confidence, stands_for=self._stands_for)

    def verdicts(self, claim: Claim, worse: int = 0, doubts: Floats | None = None) -> int:
        """`worse` is 1 or -1 for the ends of the range. `doubts` are today's unless given."""
        doubts = self._doubts if doubts is None else doubts
        plan = self._plan(doubt.shifted(doubts, worse, self.verdicts_seen), claim)
        return planning.whole_work(plan, self._unjudged, self._project.item_count)

    def confidence_at(self, bar: float) -> float:
        return doubt.confidence_at(self._seen, bar)

    def best_buy(self, db: Connection, claim: Claim, price: int) -> Buying | None:
        """None if nobody is cheaper than the judge's `price`."""
        context = routing_context.of(db, self._project).about(self._question)
        cheaper = context.useful & (context.roster.prices < price)
        if not (cheaper.any() and self._unjudged):
            return None
        # Those who have been given most of the work will get most of the rest.
        counts = select(Annotator.id, Annotator.answer_count).filter_by(project_id=self._project.id)
        answered = dict(db.execute(counts).all())
        weights = cheaper * np.array([1 + answered[each] for each in context.roster.ids.tolist()])
        answer_price = float(np.average(context.roster.prices, weights=weights))
        # Routing finds the better ones among people of whom little is known.
        skill = context.skill
        hoped = skill.accuracy + (skill.spread if isinstance(skill, BayesianSkill) else 0)
        accuracy = float(np.average(hoped[context.columns], weights=weights))
        bar, answers_an_item, doubts = crowd.best_purchase(
            self._doubts,
            crowd.Offer(accuracy, answer_price / price, context.class_count),
            lambda doubts: self._plan(doubts, claim).work / self._unjudged,
            np.random.default_rng(0),
        )
        return Buying(bar, round(answers_an_item * self._unjudged), answer_price, doubts)
