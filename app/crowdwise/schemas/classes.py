from crowdwise.schemas.common import Name, Request, example, left_out_when_null

# The crowd's confusions are a table of classes × classes.
MAX_CLASSES = 1000


class _OfQuestion(Request):
    question: Name | None = left_out_when_null()
    """Null: the first."""


class NewClass(_OfQuestion):
    model_config = example(name="newsletter")

    name: Name


class Renaming(_OfQuestion):
    model_config = example(name="digest")

    name: Name


class Merge(_OfQuestion):
    model_config = example(name="digest", into="spam")

    name: Name
    """The class that goes."""
    into: Name
