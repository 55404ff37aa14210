"""How far long work has come, from 0 to 1."""

from collections.abc import Callable

Report = Callable[[float], None]


def part(report: Report, start: float, end: float) -> Report:
    """Reports the progress of one part of the work as that of the whole."""
    return lambda done: report(start + (end - start) * done)
