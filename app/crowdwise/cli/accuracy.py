"""Commands that say how many labels are right, and what more money would buy."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import questions, remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.client import Client
    from crowdwise.questions.base import Question
    from crowdwise.schemas.reports import Estimate

commands = typer.Typer()


@commands.command()
def accuracy(
    project: ProjectId,
    token: Token,
    question: Annotated[str | None, typer.Option(help="Of several. Else each.")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Say how many of the labels are right, and how well that is known."""
    with remote.connect(url, token) as client:
        tell(client, project, question)
        for warning in client.get_project(project).warnings:
            echo(f"Warning: {warning}")


@commands.command()
def forecast(
    project: ProjectId,
    token: Token,
    extra: Annotated[str | None, typer.Option(metavar="AMOUNT", help="More to spend.")] = None,
    target: Annotated[float | None, typer.Option(help="An accuracy to cost, such as 0.95.")] = None,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Say what more money would buy."""
    from crowdwise.schemas.common import format_money

    with remote.connect(url, token) as client:
        told = client.get_forecast(project, extra=extra, target=target, question=question)
        tell(client, project, told.today.question)
    last = told.curve[-1]
    echo(f"After {format_money(last.extra)} more: {_ranged(last.accuracy)}.")
    if goal := told.target:
        cost = "out of reach" if goal.extra is None else f"{format_money(goal.extra)} more"
        echo(f"To reach {goal.accuracy:.1%}: {cost}.")
    echo(told.explanation)


def tell(client: "Client", project: int, question: str | None = None) -> None:
    """Of each question, unless one is named."""
    found = client.get_project(project)
    form = questions.form_of(found)
    if not found.item_count:
        echo("The project has no items.")
    elif not form.questions:
        echo("Free text is not aggregated, so it has no accuracy.")
    else:
        for each in [form.question(question)] if question else form.questions:
            _tell_of(client, project, each)


def _tell_of(client: "Client", project: int, question: "Question") -> None:
    # A server of an earlier release refuses the parameter.
    name = question.name if question.position else None
    account = client.get_accuracy(project, question=name)
    figure = _ranged(account.estimate) if account.estimate else "not known"
    echo(f"Accuracy of the labels{questions.tag(question.name)}: {figure}. {account.explanation}")
    if not question.exclusive:
        echo("A label of tags counts as right only if the whole set is.")
    if account.open_audit_id:
        echo(f"To go on checking: crowdwise audit judge {account.open_audit_id} -p {project}")
    elif not account.calibrated:
        option = f" --question {shlex.quote(name)}" if name else ""
        echo(f"To check them: crowdwise audit draw -p {project}{option}")


def _ranged(estimate: "Estimate") -> str:
    return f"about {estimate.value:.1%}, likely {estimate.low:.0%} to {estimate.high:.0%}"
