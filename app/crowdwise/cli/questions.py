"""`crowdwise question`, and how the commands write a question."""

import csv
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowdwise.cli import remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.questions.form import Form
    from crowdwise.schemas.projects import Project

commands = typer.Typer()
questions = typer.Typer(help="List, add or change a project's questions.", no_args_is_help=True)
commands.add_typer(questions, name="question")

SHORT = "NAME:KIND[:CLASS,…]"
HOW = (
    "Such as topics:tags:billing,bug. The kinds are choice, tags, rating, pair and text. "
    "A ? after the kind makes it optional."
)
One = Annotated[str | None, typer.Option("--question", help="Of several. Else the first.")]
Prompt = Annotated[str | None, typer.Option(help="What annotators read in place of the name.")]


def parse(short: str) -> dict[str, Any]:
    """The classes are a row of CSV, so one in double quotes may hold a comma."""
    name, _, rest = short.partition(":")
    kind, _, listed = rest.partition(":")
    if not kind or "\n" in listed or "\r" in listed:
        raise typer.BadParameter(f"write {short!r} as {SHORT}")
    classes = [each.strip() for each in next(csv.reader([listed], skipinitialspace=True))]
    required = not kind.endswith("?")
    return {"name": name, "kind": kind.removesuffix("?"), "classes": classes, "required": required}


def form_of(project: "Project") -> "Form":
    from crowdwise.questions.form import Form

    return Form.of(project)


def tag(name: str) -> str:
    """What a line adds to say which question it is about."""
    from crowdwise.schemas.questions import USUAL_NAME

    return "" if name == USUAL_NAME else f" for {name!r}"


def _show(project: "Project") -> None:
    for each in project.questions:
        kind = each.kind + ", optional" * (not each.required)
        classes = ", ".join(map(repr, each.classes))
        echo(f"{each.name!r}\t{kind}\t{classes}\t{each.prompt and repr(each.prompt)}".rstrip())


@questions.command("list")
def list_questions(project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """List the questions: name, kind, classes and prompt."""
    with remote.connect(url, token) as client:
        _show(client.get_project(project))


@questions.command()
def add(
    question: Annotated[str, typer.Argument(metavar=SHORT, help=HOW)],
    project: ProjectId,
    token: Token,
    prompt: Prompt = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Add a question after the others."""
    from crowdwise.schemas.questions import QuestionCreate

    with remote.connect(url, token) as client:
        body = QuestionCreate.model_validate(parse(question) | {"prompt": prompt or ""})
        _show(client.add_question(project, body))


@questions.command()
def change(
    name: str,
    project: ProjectId,
    token: Token,
    prompt: Prompt = None,
    required: Annotated[bool | None, typer.Option("--required/--optional")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Change a question's prompt, or whether it must be answered."""
    from crowdwise.schemas.questions import QuestionUpdate

    given = {"prompt": prompt, "required": required}
    with remote.connect(url, token) as client:
        body = QuestionUpdate.model_validate({k: v for k, v in given.items() if v is not None})
        _show(client.update_question(project, name, body))
