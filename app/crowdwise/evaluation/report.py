"""Results as Markdown tables, with standard errors over seeds."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.evaluation.experiments import EXPERIMENTS
from crowdwise.evaluation.runner import Trial
from crowdwise.evaluation.trial import Result

Results = Mapping[Trial, Result]

_DECIMALS = {
    "spearman": 3,
    "mean absolute error": 3,
    "calibration error": 3,
    "price": 2,
    "answers an item": 2,
}


def whole_seeds(results: Results, key: str) -> tuple[list[str], list[str], list[int]]:
    """An experiment's methods and sets, and the seeds on which all of them were run."""
    experiment, trials = EXPERIMENTS[key], [each for each in results if each.experiment == key]
    methods = [
        m for m in [*experiment.peers, *experiment.methods] if any(t.method == m for t in trials)
    ]
    sets = sorted({trial.dataset for trial in trials})
    seeds = [
        seed
        for seed in sorted({trial.seed for trial in trials})
        if all(Trial(key, name, method, seed) in results for name in sets for method in methods)
    ]
    return methods, sets, seeds


def mean_and_error(by_seed: Floats, decimals: int) -> str:
    mean = f"{by_seed.mean():.{decimals}f}"
    if len(by_seed) < 2:
        return mean
    return f"{mean} ± {by_seed.std(ddof=1) / np.sqrt(len(by_seed)):.{decimals}f}"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(results: Results, key: str, measure: str) -> Iterator[str]:
    methods, sets, seeds = whole_seeds(results, key)
    values = np.array(
        [
            [
                [results[Trial(key, name, m, seed)].measures[measure] for seed in seeds]
                for m in methods
            ]
            for name in sets
        ]
    )
    decimals = _DECIMALS.get(measure.partition(",")[0], 1)
    rows = list(zip(sets, values, strict=True))
    if len(sets) > 1:
        rows.append(("**mean**", values.mean(axis=0)))
    yield _row([measure[0].upper() + measure[1:], *methods])
    yield _row(["---"] * (len(methods) + 1))
    for name, by_method in rows:
        yield _row([name, *(mean_and_error(each, decimals) for each in by_method)])


def markdown(results: Results) -> str:
    parts = []
    for key, experiment in EXPERIMENTS.items():
        if seeds := whole_seeds(results, key)[2]:
            parts += [f"## {experiment.title}", f"Seeds: {', '.join(map(str, seeds))}."]
            parts += ["\n".join(_table(results, key, measure)) for measure in experiment.measures]
    return "\n\n".join(parts) + "\n"
