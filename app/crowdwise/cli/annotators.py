"""Commands for a project's annotators, whether people or language models."""

from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import questions, remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.schemas.annotators import Annotator

commands = typer.Typer()


@commands.command("annotators")
def list_annotators(
    project: ProjectId, token: Token, question: questions.One = None, url: Url = DEFAULT_URL
) -> None:
    """List the annotators: name, price, answers bought, estimated accuracy and state."""
    with remote.connect(url, token) as client:
        listed = client.list_annotators(project)
        if question:
            listed = (each.annotator for each in client.list_standings(project, question=question))
        for each in listed:
            show(each)


@commands.command()
def pause(
    name: str,
    project: ProjectId,
    token: Token,
    undo: Annotated[bool, typer.Option("--undo", help="Let them go on.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Give a person or a language model no more tasks."""
    from crowdwise.schemas.annotators import AnnotatorUpdate

    with remote.connect(url, token) as client:
        annotator_id = remote.annotator_id(client, project, name)
        show(client.update_annotator(project, annotator_id, AnnotatorUpdate(paused=not undo)))


def show(each: "Annotator") -> None:
    known = each.estimated_accuracy is not None
    states = (
        each.llm and f"model {each.llm.model!r}",
        each.hourly_rate is not None and f"paid {each.hourly_rate} an hour",
        each.quick_count and f"{each.quick_count:,} too quick",
        each.imported and "imported",
        each.removed and "removed",
        each.pause_reason and f"paused ({each.pause_reason.replace('_', ' ')})",
        each.llm and each.llm.fault and f"last call failed: {each.llm.fault!r}",
    )
    cells = (
        repr(each.name),
        f"{each.model_dump(mode='json')['price']} each",
        f"{each.answer_count:,} answer(s)",
        f"about {each.estimated_accuracy:.0%} right" if known else "accuracy not known",
        ", ".join(map(str, filter(None, states))),
    )
    echo("\t".join(cells).rstrip())
