"""Ranks the systems behind a pair's candidates, and says what the ranking rests on."""

import numpy as np
from sqlalchemy import Connection

from crowdwise.core.ranking import bradley_terry, win_rates
from crowdwise.core.ranking.evidence import Evidence, Outcomes
from crowdwise.core.ranking.win_rates import WinRates
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.questions.base import Question
from crowdwise.questions.form import Form
from crowdwise.schemas.rankings import (
    MAX_SYSTEMS,
    Basis,
    HeadToHead,
    Ranking,
    RankingQuery,
    SystemRank,
)
from crowdwise.schemas.reports import Estimate
from crowdwise.services.common import lookup
from crowdwise.services.reports import ranking_sample
from crowdwise.services.reports.ranking_sample import Sample
from crowdwise.services.selection import matchups
from crowdwise.services.selection.matchups import Matchups

_PLACES = 4


def get(db: Connection, project_id: int, query: RankingQuery) -> Ranking:
    question = _pair(lookup.form(lookup.project(db, project_id)), query.question)
    met = matchups.read(db, project_id)
    if len(met.systems) > MAX_SYSTEMS:
        raise ConflictError(
            f"the items name {len(met.systems):,} systems, and a ranking has at most "
            f"{MAX_SYSTEMS:,}; a candidate's system is the model that made it, and not its id"
        )
    if query.system is not None and query.system not in met.systems:
        raise InvalidError(f"system: no item compares {query.system!r} with another system")
    sample = ranking_sample.read(db, project_id, question, met)
    basis, judge, evidence = _weigh(met, sample)
    verdicts = None if judge is None else sample.judges[judge]
    results = [] if basis == "none" else _results(met, evidence, verdicts)
    system = query.system or next((each.system for each in results), None)
    ranking = Ranking(
        question=question.name,
        results=results,
        system=system,
        head_to_head=_head_to_head(met, evidence, system, results) if system else [],
        unranked=sorted(set(met.systems) - {each.system for each in results}),
        basis=basis,
        explanation="",
        judge=judge,
        judge_weight=round(1 if basis == "judge" else evidence.trust, _PLACES),
        item_count=len(met.item_ids),
        answered_items=_count(sample.people),
        judged_items=_count(verdicts) if verdicts else 0,
        answers_left_out=sample.answers_left_out,
    )
    ranking.explanation = _explain(ranking)
    return ranking


def _pair(form: Form, name: str | None) -> Question:
    if not form.compares:
        raise ConflictError("this project has no question of the kind pair, so it ranks nothing")
    question = form.question(name) if name else next(q for q in form.questions if q.compares)
    if not question.compares:
        raise InvalidError(f"question: {name!r} is not of the kind pair")
    return question


def _count(outcomes: Outcomes) -> int:
    return int(np.count_nonzero(outcomes.weight))


def _weigh(met: Matchups, sample: Sample) -> tuple[Basis, str | None, Evidence]:
    judges = {name: each for name, each in sample.judges.items() if _count(each)}
    busiest = max(judges, key=lambda name: _count(judges[name]), default=None)
    if _count(sample.people):
        best, evidence = bradley_terry.with_best_judge(met.pairing, sample.people, judges)
        return "people_and_judge" if best else "people", best or busiest, evidence
    if busiest:
        return "judge", busiest, Evidence.alone(judges[busiest])
    return "none", None, Evidence.alone(sample.people)


def _estimate(rates: WinRates, at: int) -> Estimate:
    value, low, high = (round(each[at], _PLACES) for each in rates[:3])
    return Estimate(value=value, low=low, high=high)


def _results(met: Matchups, evidence: Evidence, verdicts: Outcomes | None) -> list[SystemRank]:
    scores = bradley_terry.scores(met.pairing, evidence)
    rates = win_rates.overall(met.pairing, evidence)
    judged = verdicts and win_rates.overall(met.pairing, Evidence.alone(verdicts))
    score, low, high = np.round(scores[:3], _PLACES) + 0.0
    order = [at for at in np.argsort(-score, kind="stable").tolist() if rates.items[at]]
    groups = list(dict.fromkeys(scores.group[order]))
    return [
        SystemRank(
            system=met.systems[at],
            score=score[at],
            low=low[at],
            high=high[at],
            win_rate=_estimate(rates, at),
            judge_win_rate=_estimate(judged, at).value if judged and judged.items[at] else None,
            item_count=int(rates.items[at]),
            group=groups.index(scores.group[at]) + 1,
        )
        for at in order
    ]


def _head_to_head(
    met: Matchups, evidence: Evidence, system: str, results: list[SystemRank]
) -> list[HeadToHead]:
    index = {name: position for position, name in enumerate(met.systems)}
    theirs = win_rates.against(met.pairing, evidence, index[system])
    ours = WinRates(1 - theirs.rate, 1 - theirs.high, 1 - theirs.low, theirs.items)
    rivals = [(each.system, index[each.system]) for each in results if each.system != system]
    return [
        HeadToHead(opponent=name, win_rate=_estimate(ours, at), item_count=int(ours.items[at]))
        for name, at in rivals
        if ours.items[at]
    ]


def _explain(ranking: Ranking) -> str:
    judge = f"the model {ranking.judge!r}"
    people = f"people's answers to {ranking.answered_items:,} of {ranking.item_count:,} items"
    sentences = {
        "none": "No comparison of two different systems has an answer yet.",
        "judge": f"This is the opinion of {judge} alone. People may disagree by far more than "
        "the intervals show. Once they answer some items, it is corrected to what they would say.",
        "people": f"This rests on {people}.",
        "people_and_judge": f"This estimates what people would say, from {people}. The verdicts "
        f"of {judge} on {ranking.judged_items:,} narrow the intervals, and its bias is taken out.",
    }[ranking.basis]
    if ranking.basis == "people" and ranking.judge:
        sentences += f" The verdicts of {judge} would not narrow the intervals, and are not used."
    if ranking.answers_left_out:
        sentences += (
            f" Left out are {ranking.answers_left_out:,} answer(s) that were bought to settle a "
            "doubt or to check a person, since their items are no random sample."
        )
    if (groups := max((each.group for each in ranking.results), default=1)) > 1:
        sentences += (
            f" The systems fall into {groups} groups that no answered item links, so scores "
            "compare only within a group."
        )
    return sentences
