"""`crowdwise audit`: measuring the labels' accuracy on a random sample."""

from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import accuracy, judging, questions, remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.schemas.audits import Audit
    from crowdwise.schemas.reports import Estimate

commands = typer.Typer()
audits = typer.Typer(help="Measure the labels' accuracy on a random sample.", no_args_is_help=True)
commands.add_typer(audits, name="audit")

AuditId = Annotated[int, typer.Argument(min=1, help="The audit's id.")]


@audits.command()
def draw(
    project: ProjectId,
    token: Token,
    size: Annotated[int, typer.Option(help="How many items.")] = 100,
    auditor: Annotated[
        str | None, typer.Option(help="An annotator's name. Else you judge.")
    ] = None,
    price: Annotated[str | None, typer.Option(metavar="AMOUNT", help="If not their usual.")] = None,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Draw a sample, and print the audit's id."""
    from crowdwise.schemas.audits import AuditCreate

    with remote.connect(url, token) as client:
        who = None if auditor is None else remote.annotator_id(client, project, auditor)
        body = AuditCreate.model_validate(
            {"size": size, "annotator_id": who, "price": price, "question": question}
        )
        echo(client.draw_audit(project, body).id)


@audits.command()
def judge(audit: AuditId, project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """Judge the sample here, without seeing its labels. You can stop, and go on later."""
    with remote.connect(url, token) as client:
        progress = client.next_audit_item(project, audit)
        keyboard = judging.Keyboard(client.get_project(project), progress.question)
        while item := progress.item:
            label = keyboard.ask(f"{progress.answered + 1} of {progress.size}", item)
            progress = client.answer_audit(project, audit, item.id, label)
        _show(client.get_audit(project, audit))
        accuracy.tell(client, project, progress.question)


@audits.command("list")
def list_audits(project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """List the audits."""
    with remote.connect(url, token) as client:
        for each in client.list_audits(project):
            echo(_summary(each))


@audits.command()
def show(audit: AuditId, project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """Show an audit's progress, or its result and the items that it found wrong."""
    with remote.connect(url, token) as client:
        _show(client.get_audit(project, audit))


@audits.command()
def close(audit: AuditId, project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """End an audit early, and free the money that it holds."""
    with remote.connect(url, token) as client:
        _show(closed := client.close_audit(project, audit))
        accuracy.tell(client, project, closed.question)


def _interval(estimate: "Estimate") -> str:
    return f"{estimate.value:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"


def _summary(audit: "Audit") -> str:
    found = f" Accuracy when drawn: {_interval(audit.result.accuracy)}." if audit.result else ""
    name = f"Audit {audit.id}{questions.tag(audit.question)}"
    return f"{name}: {audit.state}, {audit.answered:,} of {audit.size:,} judged.{found}"


def _show(audit: "Audit") -> None:
    echo(_summary(audit))
    if result := audit.result:
        echo(f"Accuracy of the same items now: {_interval(result.accuracy_now)}.")
        for each in result.disagreements:
            label = "no label" if each.delivered is None else repr(each.delivered)
            echo(f"  Item {each.item_id!r} had {label}, and was judged {each.audited!r}.")
        for note in result.notes:
            echo(f"Note: {note}")
