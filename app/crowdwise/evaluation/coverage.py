"""How often the ranking's 95% intervals hold the truth, with simulated people and judges."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.core.ranking import bradley_terry, sampling, win_rates
from crowdwise.core.ranking.evidence import Evidence, Outcomes
from crowdwise.core.ranking.sampling import Pairing

# How much items differ, and how much people do on one item, in the units of strength.
_ITEM_SPREAD, _PERSON_SPREAD = 1.0, 0.6
_TIE_WITHIN = 0.3


def say(lead: Floats, noise: float, rng: np.random.Generator) -> Floats:
    """1, 0.5 or 0, by how far the first candidate seems ahead."""
    seen = lead + noise * rng.standard_normal(lead.shape)
    return np.asarray(0.5 + np.sign(seen) * (np.abs(seen) > _TIE_WITHIN) / 2)


class Truth(NamedTuple):
    """Arrays (S,), from so many items that they are all but exact."""

    overall: Floats
    against_first: Floats
    score: Floats


@dataclass(frozen=True)
class World:
    strengths: tuple[float, ...]
    items: int
    answers: int
    judge_noise: float | None = None
    """None for no judge."""
    judge_bias: float = 0
    """What it adds to the first system's strength."""

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Pairing, Floats]:
        """Items, and how far each one's first candidate is ahead. Early systems are in more."""
        strength = np.array(self.strengths)
        often = 1 / np.arange(1, len(strength) + 1)
        first, second = (rng.exponential(size=(count, len(often))) / often).argsort()[:, :2].T
        lead = strength[first] - strength[second] + _ITEM_SPREAD * rng.standard_normal(count)
        return Pairing(first, second, len(strength)), lead

    def person(self, lead: Floats, rng: np.random.Generator) -> Floats:
        return say(lead, _PERSON_SPREAD, rng)

    def judge(self, pairing: Pairing, lead: Floats, rng: np.random.Generator) -> Floats:
        favour = self.judge_bias * ((pairing.first == 0) * 1.0 - (pairing.second == 0))
        return say(lead + favour, self.judge_noise or 0, rng)

    @cached_property
    def truth(self) -> Truth:
        rng = np.random.default_rng(2**32)
        pairing, lead = self.draw(30_000 * len(self.strengths), rng)
        everything = Evidence.alone(Outcomes.of(self.person(lead, rng), np.ones(len(lead))))
        return Truth(
            win_rates.overall(pairing, everything).rate,
            win_rates.against(pairing, everything, 0).rate,
            bradley_terry.scores(pairing, everything).score,
        )

    def evidence(self, rng: np.random.Generator) -> tuple[Pairing, Evidence]:
        """People answer in the order of the goal "ranking", and the judge sees every item."""
        pairing, lead = self.draw(self.items, rng)
        emphasis, key = sampling.emphasis(pairing), rng.random(self.items)
        needs = sampling.need(np.arange(10)[:, None], key, emphasis)
        bought = needs >= np.sort(needs, axis=None)[-self.answers]
        said = self.person(np.broadcast_to(lead, needs.shape), rng)
        count = bought.sum(axis=0)
        share = np.where(count, (said * bought).sum(axis=0) / count.clip(1), np.nan)
        judge = Outcomes.of(self.judge(pairing, lead, rng), emphasis)
        judges = {} if self.judge_noise is None else {"judge": judge}
        people = Outcomes.of(share, emphasis)
        return pairing, bradley_terry.with_best_judge(pairing, people, judges)[1]


def measure(world: World, seed: int, runs: int = 200) -> dict[str, float]:
    """In percent: of the intervals of systems that have an answer, and the mean width."""
    rng, truth = np.random.default_rng(seed), world.truth
    found: dict[str, list[float]] = {}
    for _ in range(runs):
        pairing, evidence = world.evidence(rng)
        rates, duels = win_rates.overall(pairing, evidence), win_rates.against(pairing, evidence, 0)
        scores = bradley_terry.scores(pairing, evidence)
        seen = rates.items > 0
        for name, values in {
            "win rates held": _holds(rates, truth.overall)[seen],
            "head to head held": _holds(duels, truth.against_first)[1:][duels.items[1:] > 0],
            "scores held": _holds(scores, truth.score)[seen],
            "width": (rates.high - rates.low)[seen],
        }.items():
            found.setdefault(name, []).extend(values)
    return {name: 100 * float(np.mean(values)) for name, values in found.items()}


def _holds(interval: win_rates.WinRates | bradley_terry.Scores, truth: Floats) -> Floats:
    return np.asarray((interval.low <= truth) & (truth <= interval.high), dtype=float)


_TWO, EIGHT = (0.0, 0.4), (0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -1.5, 0.2)
WORLDS = {
    "2 systems, 10 items": World(_TWO, 10, 10),
    "2 systems, 40 items, 5 answers each": World(_TWO, 40, 200),
    "2 systems, one nearly always wins": World((0.0, 2.5), 30, 30),
    "2 systems, 100 of 1,000 items": World(_TWO, 1000, 100),
    "the same, with a good judge": World(_TWO, 1000, 100, 0.3),
    "the same, with a biased judge": World(_TWO, 1000, 100, 0.3, 1),
    "the same, with a useless judge": World(_TWO, 1000, 100, 100),
    "2 systems, 20 of 1,000 items, biased judge": World(_TWO, 1000, 20, 0.3, 1),
    "8 systems, 60 items": World(EIGHT, 60, 60),
    "8 systems, 400 of 2,000 items, biased judge": World(EIGHT, 2000, 400, 0.3, 1),
}
