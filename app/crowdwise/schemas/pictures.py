from crowdwise.schemas.common import Reply


class Picture(Reply):
    digest: str
    """Give this as an item's `picture`."""
    media_type: str
