"""The options of every command that reads a user's file."""

import json
from collections.abc import Callable, Collection
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from crowdwise.schemas.imports import ImportOptions


Gather = Callable[..., "ImportOptions"]
_Command = Callable[..., None]


def _option(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Reading the file", **settings)


Encoding = Annotated[str | None, _option("The text's encoding, such as cp1252.")]
Questions = Annotated[
    list[str] | None,
    _option("The question that a column is about. Repeatable.", metavar="COLUMN=QUESTION"),
]
TextFormat = Annotated[str | None, _option("How texts are shown: plain, markdown or code.")]
DetectAll = Annotated[
    bool | None, _option("Recognise chats and audio; without a project, every kind of question.")
]
Annotator = Annotated[str | None, _option("Whose answers these are, if the file does not say.")]
Model = Annotated[str | None, _option("A name for the model whose predictions the file holds.")]

FOR_ITEMS: dict[str, object] = {
    "role": Annotated[
        list[str] | None,
        _option(
            "A column's role: id, text, field, messages, candidate, system, audio, format, "
            "feature, image, vector, gold, tags, priority, annotator, label, answers, prediction, "
            "confidence, extra or ignore. A path such as fields.text reaches into JSON. "
            "Repeatable.",
            metavar="COLUMN=ROLE",
        ),
    ],
    "sheet": Annotated[str | None, _option("The workbook's sheet.")],
    "encoding": Encoding,
    "header_row": Annotated[
        int | None, _option("The line that names the columns; 0 for none.", min=0)
    ],
    "quoted": Annotated[bool | None, _option("Whether a quote opens a cell, or is only text.")],
    "unnest": Annotated[bool | None, _option("Make a column of each value inside JSON's objects.")],
    "decimal": Annotated[str | None, _option("The decimal mark: a point or a comma.")],
}
FOR_LABELS: dict[str, object] = {
    "class_name": Annotated[
        list[str] | None,
        _option("The class that a label stands for. Repeatable.", metavar="LABEL=CLASS"),
    ],
    "no_answer": Annotated[
        list[str] | None,
        _option("A label that stands for a gap, such as NA. Repeatable.", metavar="LABEL"),
    ],
    "layout": Annotated[
        str | None, _option("items, long, wide, survey, label-studio, doccano, toloka or mturk.")
    ],
    "other_columns": Annotated[
        str | None, _option("The role of the remaining columns: extra, feature, answers or ignore.")
    ],
    **FOR_ITEMS,
}


def flags(kinds: dict[str, object]) -> Callable[[_Command], _Command]:
    """Gives a command these flags, so that it has each one that a file's notes may advise.

    Its first parameter gets a function that gathers them with any other `ImportOptions` fields.
    """

    def add(command: _Command) -> _Command:
        @wraps(command, assigned=("__name__", "__doc__"))
        def run(**given: Any) -> None:
            command(partial(_gather, **{name: given.pop(name) for name in kinds}), **given)

        _, *own = signature(command).parameters.values()
        more = (
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in kinds.items()
        )
        vars(run)["__signature__"] = Signature([*own, *more])
        return run

    return add


def pairs(entries: list[str] | None, form: str, option: str) -> dict[str, str]:
    """From a repeated option such as --role COLUMN=ROLE."""
    split = [entry.rpartition("=") for entry in entries or ()]
    if any(not key for key, _, _ in split):
        raise typer.BadParameter(f"write it as {form}", param_hint=option)
    return {key: value for key, _, value in split}


def typed_pairs(
    entries: list[str] | None, option: str, texts: Collection[str] = ()
) -> dict[str, object]:
    """From NAME=VALUE. A value that reads as JSON is taken so, unless its name is among `texts`."""
    values: dict[str, object] = {}
    for name, sign, text in (entry.partition("=") for entry in entries or ()):
        if not (name and sign):
            raise typer.BadParameter("write it as NAME=VALUE", param_hint=option)
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        values[name] = text if name in texts and not isinstance(value, str) else value
    return values


def _gather(
    role: list[str] | None = None, class_name: list[str] | None = None, **given: object
) -> "ImportOptions":
    from crowdwise.schemas.imports import ImportOptions

    given["class_names"] = pairs(class_name, "LABEL=CLASS", "--class-name") or None
    chosen = {name: value for name, value in given.items() if value is not None}
    roles = {
        c: wanted.strip().lower() for c, wanted in pairs(role, "COLUMN=ROLE", "--role").items()
    }
    return ImportOptions.model_validate(chosen | {"roles": roles})
