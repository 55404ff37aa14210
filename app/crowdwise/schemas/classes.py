from crowdwise.schemas.common import Name, Request, example

# Each annotator has a table of classes × classes.
MAX_CLASSES = 300


class NewClass(Request):
    model_config = example(name="newsletter")

    name: Name


class Renaming(Request):
    model_config = example(name="digest")

    name: Name


class Merge(Request):
    model_config = example(name="digest", into="spam")

    name: Name
    """The class that goes."""
    into: Name
