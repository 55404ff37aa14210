"""The answers that a ranking may count: those that no earlier outcome caused to be bought."""

from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from crowdwise.core.arrays import Floats
from crowdwise.core.ranking import sampling
from crowdwise.core.ranking.evidence import Outcomes
from crowdwise.db.tables import (
    Annotator,
    Answer,
    Audit,
    AuditItem,
    ImportedPrediction,
    Item,
    ItemState,
    Task,
)
from crowdwise.db.tables.codes import code_in
from crowdwise.questions.base import Question
from crowdwise.questions.pair import SHARES
from crowdwise.services.selection.matchups import Matchups

# Codes, by item.
Said = defaultdict[int, list[int]]


class Sample(NamedTuple):
    people: Outcomes
    judges: dict[str, Outcomes]
    answers_left_out: int


def read(db: Connection, project_id: int, question: Question, met: Matchups) -> Sample:
    item_ids, emphasis = met.item_ids.tolist(), sampling.emphasis(met.pairing)
    present = set(item_ids)
    answers = [each for each in _answers(db, project_id, question) if each.item_id in present]

    def shares(said: Said) -> Floats:
        means = {item_id: fmean(SHARES[code] for code in codes) for item_id, codes in said.items()}
        return np.array([means.get(item_id, np.nan) for item_id in item_ids])

    people, left_out = _by_people([each for each in answers if not each.by_model])
    for item_id, code in _audited(db, project_id, question):
        people[item_id].append(code)
    share = shares(people)

    states = {each.id: each for each in _states(db, project_id, question)}
    routed = np.array([not states[each].is_gold for each in item_ids], dtype=bool)
    keys = np.array([states[each].shuffle_key for each in item_ids])
    gold = shares(Said(list, {id_: [s.code] for id_, s in states.items() if s.code is not None}))
    due = sampling.were_due(emphasis, keys, routed, ~np.isnan(share))
    share = np.where(due & ~routed & np.isnan(share), gold, share)

    judges = _by_models([each for each in answers if each.by_model], int(routed.sum()))
    for name, item_id, code in _predicted(db, project_id, question):
        judges[name].setdefault(item_id, [code])
    judged = {name: Outcomes.of(shares(judges[name]), emphasis) for name in sorted(judges)}
    return Sample(Outcomes.of(share, emphasis), judged, left_out)


def _by_people(answers: list[Any]) -> tuple[Said, int]:
    """Also how many are left out. An item's first always counts, even after a rejected one."""
    said = Said(list)
    for each in answers:
        first = each.purpose != "gold_check" and each.item_id not in said
        if first or each.purpose is None or each.sampled:
            said[each.item_id].append(each.code)
    return said, len(answers) - sum(map(len, said.values()))


def _by_models(answers: list[Any], routed_count: int) -> defaultdict[str, Said]:
    """A model that has seen every item was not steered, whatever the order."""
    seen = defaultdict[str, int](int)
    for each in answers:
        seen[each.name] += each.purpose != "gold_check"
    said = defaultdict[str, Said](lambda: Said(list))
    for each in answers:
        if each.sampled or seen[each.name] >= routed_count:
            said[each.name][each.item_id].append(each.code)
    return said


def _answers(db: Connection, project_id: int, question: Question) -> list[Any]:
    """Imported ones, which have no task, and then in the order of the tasks."""
    code = code_in(Answer.codes, question)
    query = (
        select(
            *(Answer.item_id, code.label("code"), Annotator.name, Task.purpose),
            Annotator.llm.is_not(None).label("by_model"),
            Task.why["sampled"].as_boolean().label("sampled"),
        )
        .join_from(Answer, Annotator, Annotator.id == Answer.annotator_id)
        .outerjoin(Task, Task.id == Answer.task_id)
        .where(Answer.project_id == project_id, Answer.live, code.is_not(None))
    )
    return list(db.execute(query.order_by(Answer.task_id.nulls_first())))


def _audited(db: Connection, project_id: int, question: Question) -> list[Any]:
    """An audit draws at random. Reviews and certificates look for errors, so they do not count."""
    query = select(AuditItem.item_id, AuditItem.label).join(Audit)
    theirs = query.where(Audit.project_id == project_id, Audit.question == question.position)
    return list(db.execute(theirs.where(AuditItem.label.is_not(None))))


def _states(db: Connection, project_id: int, question: Question) -> list[Any]:
    gold = code_in(Item.gold, question).label("code")
    query = select(ItemState.id, ItemState.is_gold, ItemState.shuffle_key, gold)
    query = query.join(Item, Item.id == ItemState.id)
    return list(db.execute(query.where(ItemState.project_id == project_id)))


def _predicted(db: Connection, project_id: int, question: Question) -> list[Any]:
    query = select(ImportedPrediction.model, ImportedPrediction.item_id, ImportedPrediction.label)
    return list(db.execute(query.filter_by(project_id=project_id, question=question.position)))
