from pydantic import Field, StrictBool

from crowdwise.schemas.common import MAX_BATCH, ItemId, Reply, Request, example


class PersonErasure(Request):
    model_config = example(even_if_owed=True)

    even_if_owed: StrictBool = False
    """What they are owed stays in the books, with nobody left to pay it to."""


class ItemErasure(Request):
    model_config = example(item_ids=["mail/1"])

    item_ids: list[ItemId] = Field(max_length=MAX_BATCH)


class Erased(Reply):
    changed: int
    """Items that had not been erased before."""
