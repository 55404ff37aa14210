"""A person's time on a task: from when the server shows it to when their answer arrives."""

from datetime import timedelta
from typing import NamedTuple

from crowdwise.db.tables import Annotator, Answer, Item, Task, now
from crowdwise.schemas.contents import whole_text
from crowdwise.services.money import hourly

# In milliseconds. The opening is taken at about 1,000 words a minute, four times a usual reader's
# speed. The rest need only be scrolled past, since the opening often settles the class.
_TO_LOOK_AND_PRESS = 500
_OPENING_CHARACTERS, _TO_READ_ONE = 300, 10
_MOST_CHARACTERS, _TO_PASS_ONE = 3000, 2

# Of an answer joined to its task. Whoever corrects an answer has looked again.
TOO_QUICK = (Task.milliseconds < Task.reading_milliseconds) & Answer.replaces_id.is_(None)


def reading_time(item: Item) -> int:
    """The least in which someone could have taken in the item and answered."""
    values = (str(value) for value in (item.features or {}).values() if value is not None)
    size = min(len(whole_text(item) or "") + sum(map(len, values)), _MOST_CHARACTERS)
    opening = min(size, _OPENING_CHARACTERS)
    return _TO_LOOK_AND_PRESS + opening * _TO_READ_ONE + (size - opening) * _TO_PASS_ONE


class Timing(NamedTuple):
    """Of an answered task. The times are null where it was not timed, or not paid by time."""

    cost: int
    elapsed: int | None = None
    counted: int | None = None
    """Towards their speed: no more than their limit, or one break would swamp it."""
    paid: int | None = None
    too_quick: bool = False

    def totals(self) -> dict[str, int]:
        """What it adds to the annotator's columns."""
        return {
            "timed_count": int(self.counted is not None),
            "timed_milliseconds": self.counted or 0,
            "paid_milliseconds": self.paid or 0,
            "quick_count": int(self.too_quick),
        }


def stop(task: Task, annotator: Annotator) -> Timing:
    # An assigned task can be answered without having been asked for. Only pay needs its time.
    if annotator.llm or (task.shown_at is None and task.hourly_rate is None):
        return Timing(task.price)
    elapsed = max((now() - (task.shown_at or task.created_at)) // timedelta(milliseconds=1), 0)
    counted = min(elapsed, 1000 * annotator.max_seconds_per_task)
    too_quick = elapsed < (task.reading_milliseconds or 0)
    if task.hourly_rate is None:
        return Timing(task.price, elapsed, counted, None, too_quick)
    paid = min(elapsed, task.paid_milliseconds or 0)
    return Timing(hourly.pay(task.hourly_rate, paid), elapsed, counted, paid, too_quick)
