import pytest

from crowdwise.jobs import steps


@pytest.mark.parametrize(
    ("fixed", "each", "fewest", "longest"),
    [(0.001, 0.00002, 1000, 0.03), (0.06, 0.0005, 20, 0.1), (0.001, 0.15, 1, 0.16)],
    ids=["quick rows", "a busy machine", "slow rows"],
)
def test_steps_settle_on_a_size_that_is_short_and_gets_somewhere(fixed, each, fewest, longest):
    size = 1
    for _ in range(20):
        size = steps.next_size(size, fixed + each * size)

    assert size >= fewest
    assert fixed + each * size <= longest
