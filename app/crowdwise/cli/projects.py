"""Commands that list projects, and change a project's annotators, classes and items."""

from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import questions, remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.schemas.projects import Project

commands = typer.Typer()
classes = typer.Typer(help="Add, rename, merge or remove a class.", no_args_is_help=True)
commands.add_typer(classes, name="class")

Price = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Paid for each answer.")]
HourlyRate = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Paid for an hour's work.")]
_MAX_SECONDS = "The most of one task's time that is paid by the hour."
_EXPECTED = "How often you expect them to be right, such as 0.98 for an expert."


@commands.command("projects")
def list_projects(token: Token, url: Url = DEFAULT_URL) -> None:
    """List the projects: id, name, items, and money spent of the budget."""
    with remote.connect(url, token) as client:
        projects = list(client.list_projects())
    for each in projects:
        money = f"{each.spent} of {each.budget} spent"
        echo(f"{each.id}\t{each.name!r}\t{each.item_count:,} item(s)\t{money}")
    # Apart from the rows, whose four columns scripts rely on.
    if archived := [str(each.id) for each in projects if each.archived]:
        echo(f"Archived: {', '.join(archived)}", err=True)


@commands.command()
def retrain(project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """Learn from every answer so far, and wait until that is done."""
    with remote.connect(url, token) as client:
        client.wait_for_job(client.retrain(project).id)
    echo("Retrained.")


@commands.command()
def invite(
    name: str,
    project: ProjectId,
    token: Token,
    price: Price = None,
    hourly_rate: HourlyRate = None,
    expected_accuracy: Annotated[float | None, typer.Option(help=_EXPECTED, min=0, max=1)] = None,
    email: Annotated[str | None, typer.Option(help="Their address for single sign-on.")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Add an annotator at a price for each answer or by the hour, and print their link."""
    from crowdwise.schemas.annotators import AnnotatorCreate

    with remote.connect(url, token) as client:
        known = {} if expected_accuracy is None else {"expected_accuracy": expected_accuracy}
        pay = {"price": price} | ({} if hourly_rate is None else {"hourly_rate": hourly_rate})
        annotator = AnnotatorCreate.model_validate({"name": name, "email": email} | pay | known)
        echo(client.add_annotator(project, annotator).invite_url)


@commands.command("set-pay")
def set_pay(
    name: str,
    project: ProjectId,
    token: Token,
    price: Price = None,
    hourly_rate: HourlyRate = None,
    max_seconds: Annotated[int | None, typer.Option(help=_MAX_SECONDS)] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Change what a person is paid for new tasks."""
    from crowdwise.schemas.annotators import AnnotatorUpdate

    changes: dict[str, object] = (
        {} if max_seconds is None else {"max_seconds_per_task": max_seconds}
    )
    if price or hourly_rate or not changes:
        changes |= {"price": price, "hourly_rate": hourly_rate}
    with remote.connect(url, token) as client:
        body = AnnotatorUpdate.model_validate(changes)
        client.update_annotator(project, remote.annotator_id(client, project, name), body)
    echo("Saved.")


@commands.command()
def expect(
    name: str,
    project: ProjectId,
    token: Token,
    accuracy: Annotated[float | None, typer.Option(help=_EXPECTED, min=0, max=1)] = None,
    unknown: Annotated[bool, typer.Option("--unknown", help="Take back what you said.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Say how accurate an annotator is, even one known only from imported answers."""
    from crowdwise.schemas.annotators import AnnotatorUpdate

    if unknown == (accuracy is not None):
        raise typer.BadParameter("give either --accuracy or --unknown")
    with remote.connect(url, token) as client:
        annotator_id = remote.annotator_id(client, project, name)
        client.update_annotator(project, annotator_id, AnnotatorUpdate(expected_accuracy=accuracy))
    echo("Saved.")


@commands.command()
def withdraw(
    item_ids: list[str],
    project: ProjectId,
    token: Token,
    undo: Annotated[bool, typer.Option("--undo", help="Put them back.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Take items out of the work, the training and the exported labels."""
    with remote.connect(url, token) as client:
        changed = client.withdraw_items(project, item_ids, withdrawn=not undo)
    echo(f"{'Put back' if undo else 'Withdrew'} {changed:,} item(s).")


def _show_classes(project: "Project", question: str | None) -> None:
    changed = questions.form_of(project).question(question)
    echo(f"Classes{questions.tag(changed.name)}: {', '.join(map(repr, changed.classes))}")


@classes.command()
def add(
    name: str,
    project: ProjectId,
    token: Token,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Add a class, and retrain."""
    with remote.connect(url, token) as client:
        _show_classes(client.add_class(project, name, question=question), question)


@classes.command()
def rename(
    old: str,
    new: str,
    project: ProjectId,
    token: Token,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Rename a class. It keeps its answers."""
    with remote.connect(url, token) as client:
        _show_classes(client.rename_class(project, old, new, question=question), question)


@classes.command()
def merge(
    name: str,
    into: str,
    project: ProjectId,
    token: Token,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Move the answers, gold and predictions of NAME to INTO, for good, and retrain."""
    with remote.connect(url, token) as client:
        _show_classes(client.merge_classes(project, name, into, question=question), question)


@classes.command()
def remove(
    name: str,
    project: ProjectId,
    token: Token,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Remove a class that no answer, gold or prediction uses."""
    with remote.connect(url, token) as client:
        _show_classes(client.remove_class(project, name, question=question), question)
