"""Commands that take a mistake back."""

from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.client import Client
    from crowdwise.schemas.imports import PastImport

commands = typer.Typer()
imports = typer.Typer(help="List the imported files, or undo one.", no_args_is_help=True)
commands.add_typer(imports, name="imports")

_ACTIONS = "withdraw, put_back, reopen, reopen_outdated, undo_reopen, tag, untag or prioritise."

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Undo = Annotated[bool, typer.Option("--undo", help="Reverse it.")]


def _added(past: "PastImport") -> str:
    counts = ("items", "answers", "gold", "predictions")
    return ", ".join(f"{getattr(past, name):,} {name}" for name in counts)


@imports.command("list")
def list_imports(project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """List the imports: id, file, time, and what each added."""
    with remote.connect(url, token) as client:
        found = client.get_project(project)
        if found.import_error:
            echo(f"The last import to end added nothing: {found.import_error}", err=True)
        for job in found.file_jobs:
            doing = "undoing" if job.undoes else "importing"
            echo(f"Job {job.id} is {doing} {job.name!r}: {job.progress:.0%} done.", err=True)
        for each in client.list_imports(project):
            outcome = "undone" if each.undone_at else _added(each)
            echo(f"{each.id}\t{each.name!r}\t{each.created_at:%Y-%m-%d %H:%M}\t{outcome}")


@imports.command("undo")
def undo_import(import_id: int, project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """Remove what an import added, so that its ids are free again."""
    with remote.connect(url, token) as client:
        past = client.undo_import(project, import_id)
    echo(f"Undid the import of {past.name!r}: {_added(past)}.")
    if past.overwritten:
        echo(f"The earlier values of {past.overwritten:,} changed row(s) are not back.")


@commands.command()
def reject(
    name: Annotated[str, typer.Argument(help="The annotator.")],
    project: ProjectId,
    token: Token,
    item: Annotated[str | None, typer.Option(help="Only their answer to this item.")] = None,
    pay: Annotated[bool | None, typer.Option(help="Whether they keep the pay.")] = None,
    undo: Undo = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Stop all of an annotator's answers, or one of them, from counting."""
    from crowdwise.schemas.common import format_money as money

    if undo == (pay is not None):
        raise typer.BadParameter("give one of --pay, --no-pay and --undo")
    with remote.connect(url, token) as client:
        everything = item is None
        target = (
            remote.annotator_id(client, project, name)
            if item is None
            else _answer_id(client, project, name, item)
        )
        if pay is None:
            reinstating = client.reinstate_annotator if everything else client.reinstate_answer
            back = reinstating(project, target)
            echo(f"{back.changed:,} answer(s) count again; {money(back.repaid)} is repaid.")
            return
        rejecting = client.reject_annotator if everything else client.reject_answer
        done = rejecting(project, target, pay=pay)
    echo(f"Rejected {done.changed:,} answer(s); {money(done.withheld)} is taken back.")
    if done.already_paid:
        echo(f"{money(done.already_paid)} is in a payout, and stays spent.")


def _answer_id(client: "Client", project: int, name: str, item: str) -> int:
    given = client.list_answers(project, item_id=item)
    theirs = [each.id for each in given if each.annotator == name and (each.live or each.set_aside)]
    if not theirs:
        raise typer.BadParameter(f"{name!r} has no answer to item {item!r}")
    return theirs[-1]


@commands.command()
def bulk(
    action: Annotated[
        str,
        typer.Argument(help=_ACTIONS),
    ],
    project: ProjectId,
    token: Token,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="FILTER=VALUE", help="Such as label=spam. Repeat for each."),
    ] = None,
    item: Annotated[list[str] | None, typer.Option(help="An item's id. Repeat for each.")] = None,
    tag: Annotated[str | None, typer.Option(help="For tag and untag.")] = None,
    priority: Annotated[int | None, typer.Option(help="For prioritise.")] = None,
    yes: Yes = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Do one thing to the items that are named or meet the filters; with neither, to all."""
    from crowdwise.schemas.items import BulkAction

    filters = dict(each.partition("=")[::2] for each in where or [])
    chosen = {"where": filters, "item_ids": item or None}
    with remote.connect(url, token) as client:
        body = BulkAction.model_validate(
            {"action": action, "tag": tag, "priority": priority} | chosen
        )
        if not (yes or item):
            body.expected_count = client.count_items(project, body.where)
            typer.confirm(f"Apply {action} to {body.expected_count:,} item(s)?", abort=True)
        done = client.act_on_items(project, body)
    echo(f"Changed {done.changed:,} of {done.matched:,} item(s).")


@commands.command()
def archive_project(
    project: ProjectId, token: Token, undo: Undo = False, url: Url = DEFAULT_URL
) -> None:
    """Pause a project and put it away. Nothing is lost."""
    from crowdwise.schemas.projects import ProjectUpdate

    with remote.connect(url, token) as client:
        changed = client.update_project(project, ProjectUpdate(archived=not undo))
    echo(f"{changed.name!r} is {'no longer ' * undo}archived.")


@commands.command()
def delete_project(
    project: ProjectId, token: Token, yes: Yes = False, url: Url = DEFAULT_URL
) -> None:
    """Delete a project for good, with its items, answers and ledger."""
    from crowdwise.schemas.common import format_money

    with remote.connect(url, token) as client:
        name, owed = client.get_project(project).name, client.get_owed(project).total
        if owed:
            echo(f"Warning: annotators are still owed {format_money(owed)}.", err=True)
        if not yes:
            typer.confirm(f"Delete project {project}, {name!r}, for good?", abort=True)
        client.delete_project(project, most_owed=owed)
    echo(f"Deleted {name!r}.")
