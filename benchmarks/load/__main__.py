"""How fast crowdwise is under load, beside Label Studio. See docs/explanation/speed.md.

    python -m benchmarks.load [--label-studio ENVIRONMENT] [--workload NAME] [--database NAME]

It starts its own PostgreSQL, Redis and servers on loopback, and prints a Markdown table for each
workload.
"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.load import label_studio, ours
from benchmarks.load.deployment import DATABASES
from benchmarks.load.measuring import Figures
from benchmarks.load.workload import Workload

WORKLOADS = {
    "standard": (Workload(100_000), ours.measure),
    "wide": (Workload(100_000, annotators=1_000, class_count=77), ours.measure_width),
    "catalogue": (Workload(20_000, annotators=1_000, class_count=1_000), ours.measure_width),
    "changes": (Workload(100_000), ours.measure_changes),
    "million": (Workload(1_000_000), ours.measure_size),
}


def _print_table(title: str, results: dict[str, Figures]) -> None:
    lines = [[title, *results], ["---", *("--:" for _ in results)]]
    for figure in dict.fromkeys(name for figures in results.values() for name in figures):
        values = (figures.get(figure) for figures in results.values())
        lines.append([figure, *("" if value is None else f"{value:,.1f}" for value in values)])
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def _run(name: str, databases: Sequence[str], peer: Path | None) -> dict[str, Figures]:
    (workload, measure), results, peers = WORKLOADS[name], {}, {}
    with TemporaryDirectory(prefix="crowdwise-load-") as scratch, ExitStack() as stack:
        files = Path(scratch)
        workload.write(files)
        if peer and name == "standard":
            print("Filling Label Studio", file=sys.stderr)
            own = results["Label Studio"] = Figures()
            filled = label_studio.filled(peer.absolute(), workload, files, files, own)
            peers["Label Studio beside it"] = stack.enter_context(filled)
        for database in databases:
            print(f"Measuring {name} on {database}", file=sys.stderr)
            with TemporaryDirectory(dir=files) as folder:
                results[database] = measure(database, workload, files, Path(folder), peers)
    return results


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
        _print_table(name, _run(name, given.database or DATABASES, given.label_studio))


if __name__ == "__main__":
    main()
