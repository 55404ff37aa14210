"""Rankings through the service: against all of a recorded crowd, and against a known truth."""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression

from crowdwise.db import rows, tables
from crowdwise.evaluation import coverage
from crowdwise.evaluation.attendance import Attendance, Pattern
from crowdwise.evaluation.local_service import LocalService, throwaway_service
from crowdwise.evaluation.scenarios import Scenario
from crowdwise.evaluation.trial import Result, draw_answers
from crowdwise.formats.reading.tables import read_table
from crowdwise.questions.pair import MIRROR, SHARES
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.contents import Candidate
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.predictions import ImportedPrediction, PredictionBatch
from crowdwise.schemas.projects import Goal, ProjectCreate
from crowdwise.schemas.questions import SIDES, QuestionCreate, Value
from crowdwise.schemas.rankings import Ranking, RankingQuery
from crowdwise.services.reports import rankings
from crowdwise.simulation.crowd import Crowd, Member
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.loop import run
from crowdwise.simulation.project import set_up
from crowdwise.simulation.service import finish_retrains

ANSWERS = 2000
WORLDS = {
    "200 answers, 600 items": coverage.World(coverage.EIGHT, 600, 200, 0.3, 1),
    "250 answers, 100 items": coverage.World(coverage.EIGHT, 100, 250, 0.3, 1),
}
_PEOPLE = 5


class _InItemsOrder(LocalService):
    """A member's answer is in the item's own order, and a task may show the other."""

    def with_token(self, token: str) -> "_InItemsOrder":
        return _InItemsOrder(self.database, super().with_token(token).annotator_id)

    def answer(self, task_id: int, label: str | Mapping[str, Value]) -> None:
        assert isinstance(label, str)
        with self.database.read() as db:
            swapped = rows.load(db, tables.Task, task_id).swapped
        super().answer(task_id, SIDES[MIRROR[SIDES.index(label)]] if swapped else label)


def _columns(path: Path, *names: str) -> list[tuple[str, ...]]:
    table = read_table(path)
    columns = ([text or "" for text in table.texts(table.require(name))] for name in names)
    return list(zip(*columns, strict=True))


def _item(item_id: str, *systems: str) -> ItemCreate:
    """With no text, which takes minutes to encode and has no say in the order of a sample."""
    return ItemCreate(id=item_id, candidates=[Candidate(system=name, text="") for name in systems])


@cache
def _recording(folder: Path) -> Scenario:
    items = [_item(*row) for row in _columns(folder / "items.csv", "id", "system_a", "system_b")]
    given = defaultdict[str, dict[str, str]](dict)
    for item_id, name, winner in _columns(folder / "answers.csv", "item", "annotator", "winner"):
        given[name][item_id] = winner
    members = [
        Member(name, Decimal(1), said.__getitem__, list(said), len(said))
        for name, said in sorted(given.items())
    ]
    verdicts = _columns(folder / "gpt4.csv", "item", "winner")
    return Scenario(
        Dataset(folder.name, list(SIDES), items, {}),
        Crowd(members),
        Decimal(ANSWERS),
        predictions=[ImportedPrediction(item_id=id_, label=winner) for id_, winner in verdicts],
    )


def recorded(data: Path, name: str, _seed: int) -> Scenario:
    return _recording(data / "questions" / name)


def _rank(
    scenario: Scenario,
    seed: int,
    goal: Goal | None = None,
    attendance: Pattern | None = None,
    imported: tuple[ImportedAnswer, ...] = (),
) -> tuple[Ranking, int]:
    """Also how many answers people gave."""
    question = QuestionCreate(name="better", kind="pair")
    settings = ProjectCreate(
        name="Pairs", questions=[question], budget=scenario.budget, goal=goal, seed=seed
    )
    settings.retrain_every = None if scenario.crowd.members else 0
    with throwaway_service() as plain:
        service = _InItemsOrder(plain.database)
        project = set_up(service, settings, scenario.dataset, scenario.crowd, imported=imported)
        if scenario.predictions:
            batch = PredictionBatch(model="judge", predictions=list(scenario.predictions))
            service.add_predictions(project.id, batch)
            finish_retrains(service, project.id)
        if attendance:
            Attendance(service, project, (), seed).run(attendance)
        elif scenario.crowd.members:
            run(project, seed=seed)
        count = service.get_project(project.id).answer_count + len(imported)
        with service.database.snapshot() as db:
            return rankings.get(db, project.id, RankingQuery()), count


def _reference(scenario: Scenario) -> dict[str, float]:
    """Bradley-Terry on every recorded answer, fitted by other code than the service's."""
    met = {item.id: [c.system for c in item.candidates or ()] for item in scenario.dataset.items}
    systems = np.unique(list(met.values()))
    answers = draw_answers(scenario, None, 0)
    first, second = np.array([met[each.item_id] for each in answers]).T
    games = (first[:, None] == systems) * 1.0 - (second[:, None] == systems)
    won = np.array([SHARES[SIDES.index(each.label or "")] for each in answers])
    model = LogisticRegression(C=100, fit_intercept=False, tol=1e-8, max_iter=1000)
    model.fit(np.vstack([games, games]), np.repeat([1, 0], len(won)), np.append(won, 1 - won))
    return dict(zip(systems.tolist(), model.coef_[0], strict=True))


def _scored(scenario: Scenario, ranking: Ranking, answers: int) -> Result:
    """A system that is not ranked counts as average."""
    reference, ours = _reference(scenario), {each.system: each.score for each in ranking.results}
    agreement = spearmanr([ours.get(name, 0) for name in reference], list(reference.values()))
    return Result({"spearman": float(agreement.statistic), "answers": answers})


def judge_alone(scenario: Scenario, seed: int) -> Result:
    return _scored(scenario, *_rank(replace(scenario, crowd=Crowd([])), seed))


def random_answers(scenario: Scenario, seed: int) -> Result:
    drawn = random.Random(seed).sample(draw_answers(scenario, None, seed), ANSWERS)
    nobody = replace(scenario, crowd=Crowd([]), predictions=())
    return _scored(scenario, *_rank(nobody, seed, imported=tuple(drawn)))


@dataclass(frozen=True)
class Ranked:
    """People alone, with no judge."""

    goal: Goal | None
    attendance: Pattern | None = None

    def __call__(self, scenario: Scenario, seed: int) -> Result:
        people = replace(scenario, predictions=())
        return _scored(scenario, *_rank(people, seed, self.goal, self.attendance))


def routed_coverage(goal: Goal, world: coverage.World, seed: int) -> Result:
    """The judge favours system 0, and is surest of the clearest items."""
    rng = np.random.default_rng(seed)
    pairing, lead = world.draw(world.items, rng)
    ids = [str(number) for number in range(world.items)]
    met = zip(ids, pairing.first, pairing.second, strict=True)
    items = [_item(id_, str(first), str(second)) for id_, first, second in met]

    def labels(shares: list[float]) -> dict[str, str]:
        return {id_: SIDES[SHARES.index(share)] for id_, share in zip(ids, shares, strict=True)}

    members = [
        Member(f"simulated-{n}", Decimal(1), labels(world.person(lead, rng).tolist()).__getitem__)
        for n in range(_PEOPLE)
    ]
    verdicts = labels(world.judge(pairing, lead, rng).tolist())
    sure = dict(zip(ids, 0.5 + np.tanh(np.abs(lead)) / 2, strict=True))
    scenario = Scenario(
        Dataset("simulated", list(SIDES), items, {}),
        Crowd(members),
        Decimal(world.answers),
        predictions=[
            ImportedPrediction(item_id=id_, label=verdicts[id_], confidence=sure[id_])
            for id_ in ids
        ],
    )
    ranking, _ = _rank(scenario, seed, goal, "come once")
    found, truth = {int(each.system): each for each in ranking.results}, world.truth.overall
    held = [each.win_rate.low <= truth[at] <= each.win_rate.high for at, each in found.items()]
    return Result(
        {
            "win rates held": 100 * float(np.mean(held)),
            "error for the favoured": 100 * (found[0].win_rate.value - truth[0]),
            "the judge's error": 100 * ((found[0].judge_win_rate or 0) - truth[0]),
        }
    )
