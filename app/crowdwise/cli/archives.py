"""Commands that back a project up and bring it back, through a server or on its database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import service
from crowdwise.cli.output import echo, failures_explained, progress_bar
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url
from crowdwise.cli.saving import connect_patiently

if TYPE_CHECKING:
    from crowdwise.db.database import Database
    from crowdwise.schemas.archives import Restored

commands = typer.Typer()

Direct = Annotated[
    bool,
    typer.Option(
        "--direct", help="Use the database of the server's settings: no token, and no size limit."
    ),
]


@commands.command()
def archive(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip file to write.")],
    project: ProjectId,
    token: Token = "",
    url: Url = DEFAULT_URL,
    direct: Direct = False,
) -> None:
    """Save a whole project, as a backup or to move it to another database."""
    if direct:
        _archive_directly(project, file)
    else:
        with connect_patiently(url, _given(token)) as client, progress_bar("Saving", None) as bar:
            client.download_archive(project, file, on_progress=bar)
    echo(f"Saved {file}")


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An archive.")],
    name: Annotated[str | None, typer.Option(help="In place of the archived project's.")] = None,
    token: Token = "",
    url: Url = DEFAULT_URL,
    direct: Direct = False,
) -> None:
    """Make a new project of an archive."""
    if direct:
        restored = _restore_directly(file, name)
        _announce(restored)
        if restored.retrain_job_id:
            echo(f"Its labels are final once the server has run job {restored.retrain_job_id}.")
        return
    with connect_patiently(url, _given(token)) as client:
        with progress_bar("Restoring") as advance:
            restored = client.restore_archive(file, name=name, on_progress=advance)
        _announce(restored)
        if restored.retrain_job_id:
            echo("It can be used now, and its labels are final after a retrain. You need not wait.")
            with progress_bar("Retraining") as advance:
                client.wait_for_job(restored.retrain_job_id, on_progress=advance)


def _given(token: str) -> str:
    if not token:
        raise typer.BadParameter("pass --token, set CROWDWISE_ADMIN_TOKEN, or use --direct")
    return token


def _announce(restored: "Restored") -> None:
    echo(f"Restored as project {restored.project_id}. Its annotators need new invitations.")


@contextmanager
def _database() -> Iterator["Database"]:
    from sqlalchemy.exc import OperationalError

    database = service._migrated_database(service._settings())
    with closing(database), failures_explained(OperationalError):
        yield database


def _archive_directly(project: int, file: Path) -> None:
    from crowdwise.services.transfer import archives

    # A broken archive must not pass for a whole one, nor destroy the last.
    partial = file.with_name(f"{file.name}.partial")
    with _database() as database, progress_bar("Saving", None):
        try:
            with partial.open("wb") as output:
                output.writelines(archives.archive(database, project))
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)


def _restore_directly(file: Path, name: str | None) -> "Restored":
    from crowdwise.jobs.restore import restore_file

    with _database() as database, progress_bar("Restoring") as advance:
        return restore_file(database, file, name, advance)
