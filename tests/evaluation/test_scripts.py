"""The scripts in benchmarks/ that reach into the tables must follow them."""

import pytest

from benchmarks import shortcuts
from benchmarks.proof import speed
from crowdwise.db import database

pytestmark = pytest.mark.slow


def test_a_certificate_is_timed_at_each_stage():
    figures = speed.measure(1500)

    assert len(figures) == 5
    assert all(each > 0 for each in figures.values())


def test_the_plans_that_are_ruled_out_would_read_far_more(new_postgres_url):
    usual, free = (
        shortcuts.rows_read(new_postgres_url(), ruled_out, analysed=True)
        for ruled_out in (database._PLANS_RULED_OUT, ())
    )

    assert free > 100 * usual
