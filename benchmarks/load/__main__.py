"""How fast crowdwise is under load, beside Label Studio. docs/speed.md has the method.

    python -m benchmarks.load [--label-studio ENVIRONMENT] [--workload NAME] [--database NAME]

It starts its own PostgreSQL, Redis and servers on loopback, and prints a Markdown table for each
workload.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.load import label_studio, ours
from benchmarks.load.measuring import Figures
from benchmarks.load.workload import Workload

WORKLOADS = {
    "standard": Workload(100_000),
    "dev": Workload(5_000),
    "small": Workload(1_000),
    "wide": Workload(100_000, annotators=1_000, class_count=77),
    "million": Workload(1_000_000),
}
DATABASES = ("SQLite", "PostgreSQL")

Measure = Callable[[Workload, Path, Path], Figures]


def _run(workload: Workload, systems: dict[str, Measure]) -> dict[str, Figures]:
    results = {}
    with TemporaryDirectory(prefix="crowdwise-load-") as name:
        files = Path(name)
        workload.write_items(files / "items.csv")
        workload.write_answers(files / "answers.csv")
        for system, measure in systems.items():
            with TemporaryDirectory(dir=files) as folder:
                results[system] = measure(workload, files, Path(folder))
    return results


def _print_table(title: str, results: dict[str, Figures]) -> None:
    lines = [[title, *results], ["---", *("--:" for _ in results)]]
    for figure in dict.fromkeys(name for figures in results.values() for name in figures):
        values = (figures.get(figure) for figures in results.values())
        lines.append([figure, *("" if value is None else f"{value:,.1f}" for value in values)])
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.load", description=__doc__.split("\n")[0]
    )
    parser.add_argument(
        "--label-studio",
        type=Path,
        metavar="ENVIRONMENT",
        help="a virtual environment with label-studio and gunicorn; it gets the standard workload",
    )
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="default: all")
    parser.add_argument("--database", action="append", choices=DATABASES, help="default: both")
    given = parser.parse_args()
    if given.label_studio and not (given.label_studio / "bin" / "gunicorn").exists():
        parser.error(f"{given.label_studio} is not a virtual environment with gunicorn in it")
    for name in given.workload or WORKLOADS:
        systems: dict[str, Measure] = {
            database: partial(ours.measure, database) for database in given.database or DATABASES
        }
        if given.label_studio and name == "standard":
            systems["Label Studio"] = partial(label_studio.measure, given.label_studio.absolute())
        _print_table(name, _run(WORKLOADS[name], systems))


if __name__ == "__main__":
    main()
