"""Runs trials in parallel, and keeps each result as it comes, so that a run can be resumed."""

import json
import multiprocessing
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from crowdwise.evaluation.experiments import EXPERIMENTS, Method
from crowdwise.evaluation.trial import Result
from crowdwise.jobs.runner import dedicate_process
from crowdwise.learning import minilm

RESULTS_FILE = "trials.jsonl"


class Trial(NamedTuple):
    experiment: str
    dataset: str
    method: str
    seed: int


def _methods(key: str) -> dict[str, Method]:
    experiment = EXPERIMENTS[key]
    return {name: method for name, (_, method) in experiment.peers.items()} | experiment.methods


def missing_module(trial: Trial) -> str | None:
    """The module that this trial needs and that is not installed, if any."""
    peer = EXPERIMENTS[trial.experiment].peers.get(trial.method)
    module = peer[0] if peer else "torch" if trial.method.startswith("clara") else None
    return module if module and find_spec(module) is None else None


def plan(keys: Sequence[str], *, quick: bool, first_seed: int, seeds: int | None) -> list[Trial]:
    """Seed by seed, so that a run stopped early has whole seeds to report."""
    trials = [
        Trial(key, dataset, method, first_seed + offset)
        for key in keys
        for offset in range(seeds or (1 if quick else EXPERIMENTS[key].seeds))
        for dataset in (EXPERIMENTS[key].quick_sets if quick else EXPERIMENTS[key].sets)
        for method in _methods(key)
    ]
    return sorted(trials, key=lambda trial: trial.seed)


def load(folder: Path) -> dict[Trial, Result]:
    path = folder / RESULTS_FILE
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {Trial(*record.pop("trial")): Result(**record) for record in map(json.loads, lines)}


def prepare_process() -> None:
    dedicate_process()
    # Every trial makes a new project of the same texts.
    minilm.remember()


def run_one(data: Path, trial: Trial) -> tuple[Trial, Result]:
    with threadpool_limits(1):
        scenario = EXPERIMENTS[trial.experiment].scenario(data, trial.dataset, trial.seed)
        return trial, _methods(trial.experiment)[trial.method](scenario, trial.seed)


def run(trials: Iterable[Trial], data: Path, folder: Path, processes: int) -> Iterator[Trial]:
    """Yields each trial once its result is stored."""
    folder.mkdir(parents=True, exist_ok=True)
    with multiprocessing.get_context("spawn").Pool(processes, prepare_process) as pool:
        for trial, result in pool.imap_unordered(partial(run_one, data), trials):
            with (folder / RESULTS_FILE).open("a", encoding="utf-8") as stored:
                stored.write(json.dumps({"trial": trial, **asdict(result)}) + "\n")
            yield trial
