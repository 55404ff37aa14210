"""Real servers for the tests to run against, each private and gone afterwards."""

import pytest

pytest.register_assert_rewrite("tests.support.api", "tests.support.books")
