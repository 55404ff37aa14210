"""The figures of docs/explanation/proof.md.

    python -m benchmarks.proof --data DIR [--cache DIR] [TABLE ...]

DIR holds crowd/ and model-labels/. Aggregated labels are kept in the cache: delete it to see the
effect of a change in the models.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.proof import in_service, labels, on_core, speed
from benchmarks.proof.in_service import JUDGE_PRICE
from benchmarks.proof.labels import Labelled
from benchmarks.proof.on_core import Outcome
from crowdwise.core.arrays import Floats
from crowdwise.evaluation import scenarios
from crowdwise.evaluation.experiments import RECORDED_SETS
from crowdwise.learning import minilm

Rows = Iterator[list[object]]
MODELS = ("misinfo", "imagenetv2")
SEEDS = range(3)
CONFIDENCES: dict[str, Callable[[Floats], Floats]] = {
    "as given": lambda confidence: confidence,
    "reversed": lambda confidence: 1 - confidence,
    "constant": lambda confidence: np.full_like(confidence, 0.9),
    "tied": lambda confidence: (confidence * 4).round() / 4,
}


def sets(name: str) -> list[Labelled]:
    if name in MODELS:
        return [labels.of_model(ARGS.data, name)]
    return [labels.of_crowd(ARGS.data, ARGS.cache, name, 3, seed) for seed in SEEDS]


def mean(
    method: Callable[..., Outcome], given: list[Labelled], target: float, runs: int, **more: float
) -> Outcome:
    rng = np.random.default_rng(0)
    ends = [method(given[run % len(given)], target, rng, **more) for run in range(runs)]
    return Outcome(*np.mean(ends, axis=0))


def work() -> Rows:
    yield ["Set", "Right", "Estimate: low", "expected", "high", "PAC", "Certificate", "Right after"]
    for name in (*RECORDED_SETS, *MODELS):
        given = sets(name)
        before = 100 * np.mean([each.labels.label == each.truth for each in given])
        told = np.mean([on_core.estimate(each, 0.95) for each in given], axis=0)
        pac = mean(on_core.pac_labelling, given, 0.95, 60)
        ours = mean(on_core.certificate, given, 0.95, 60)
        yield [name, before, *told, pac.judged, ours.judged, ours.right]


def promises() -> Rows:
    yield ["Confidences", "Broken in 1,000", "Judged"]
    crowds = [each for name in RECORDED_SETS for each in sets(name)]
    for kind, change in CONFIDENCES.items():
        given = [
            each._replace(labels=each.labels._replace(confidence=change(each.labels.confidence)))
            for each in crowds
        ]
        end = mean(on_core.certificate, given, 0.95, 1000)
        yield [kind, round(10 * end.broken), end.judged]


def fallible_judge() -> Rows:
    yield ["Set", "Truly right after 90%", "broken", "after 95%", "broken", "Judged for 95%"]
    for name in (*RECORDED_SETS, *MODELS):
        low, high = (
            mean(on_core.certificate, sets(name), target, 30, judge_accuracy=0.97)
            for target in (0.9, 0.95)
        )
        yield [name, low.right, low.broken, high.right, high.broken, high.judged]


def cost() -> Rows:
    yield ["Set", "Target", "Judge alone", "3 answers, PAC", "1, certificate", "2", "3"]
    for target in (0.9, 0.95):
        for name in RECORDED_SETS:
            given = [labels.of_crowd(ARGS.data, ARGS.cache, name, count, 0) for count in (1, 2, 3)]
            ways = [(on_core.pac_labelling, given[-1])] + [(on_core.certificate, g) for g in given]
            totals = [
                100 * each.answers_an_item + JUDGE_PRICE * mean(way, [each], target, 20).judged
                for way, each in ways
            ]
            yield [name, f"{target:.0%}", *map(round, (100 * JUDGE_PRICE * target, *totals))]


def retrained() -> Rows:
    yield ["Set", "Seed", "Judged", "Right after"]
    for seed in range(35):
        scenario = scenarios.model_labelled(ARGS.data, "misinfo", seed)
        yield ["misinfo", seed, *in_service.after_fixed_labels(scenario, 0.95, seed)[:2]]
    for name in RECORDED_SETS:
        scenario = scenarios.recorded(ARGS.data, name, 0)
        yield [name, 0, *in_service.after_fixed_labels(scenario, 0.95, 0)[:2]]


def goal() -> Rows:
    yield ["Set", "Target", "Answers an item", "Judged", "Cost", "Right after"]
    for target in (0.9, 0.95):
        for name in ("dog", "music-genre", "rte"):
            answers, end = in_service.with_goal(scenarios.recorded(ARGS.data, name, 0), target, 0)
            total = round(100 * answers + JUDGE_PRICE * end.judged)
            yield [name, f"{target:.0%}", answers, end.judged, total, end.right]


def desk() -> Rows:
    small, large = speed.measure(1000), speed.measure(1_000_000)
    yield ["", "1,000 items", "A million"]
    yield from ([name, small[name], large[name]] for name in small)


TABLES = {
    each.__name__: each for each in (work, promises, fallible_judge, cost, retrained, goal, desk)
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"Of {', '.join(TABLES)}.")
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/crowdwise/proof")
ARGS = parser.parse_args()
minilm.remember()
for table in ARGS.tables or TABLES:
    print(f"\n{table}")
    for row in TABLES[table]():
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
