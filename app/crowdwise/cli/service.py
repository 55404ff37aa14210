"""Commands that run and look after the service. They import it only when called."""

import errno
import gc
import socket
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from pydantic import ValidationError

from crowdwise import logs
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL
from crowdwise.errors import NotFoundError
from crowdwise.schemas.tokens import TokenCreate
from crowdwise.settings import Settings

if TYPE_CHECKING:
    from crowdwise.db.database import Database

# For requests under way. It is under the ten seconds that Docker allows.
_SHUTDOWN_SECONDS = 8
# Listening everywhere is no address for a link.
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def _fail(cause: str) -> NoReturn:
    echo(f"crowdwise: {cause}", err=True)
    raise typer.Exit(1)


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"CROWDWISE_{str(fault['loc'][0]).upper()}"
        _fail(f"{name} {fault['msg'].removeprefix('Value error, ')}")


def _migrated_database(settings: Settings, *, may_upgrade: bool = True) -> "Database":
    from sqlalchemy.exc import ArgumentError, DatabaseError

    from crowdwise.db import migrate
    from crowdwise.db.database import Database

    try:
        is_new = settings.database_url is None and not settings.embedded_database.exists()
        database = Database(settings.prepare_database_url())
        (migrate.upgrade if may_upgrade else migrate.require_current)(database)
    except DatabaseError as error:
        _fail(f"cannot open the database: {error.orig}")
    except (ArgumentError, OSError, ValueError, migrate.MigrationError) as error:
        _fail(f"cannot open the database: {error}")
    if is_new:
        # The default folder is relative, so a command run elsewhere would quietly start afresh.
        echo(f"Created a new database: {settings.embedded_database}", err=True)
    return database


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        cause = "the port is in use; choose another with --port" if taken else error.strerror
        _fail(f"cannot listen on {host}:{port}: {cause}")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    access_log: Annotated[bool, typer.Option(help="Log every request.")] = False,
) -> None:
    """Migrate the database and serve. With no settings: SQLite and an embedded trainer."""
    import uvicorn
    from threadpoolctl import threadpool_limits

    from crowdwise.api.app import create_app

    settings = _settings()
    # The port comes first, so that a start that fails never uses up the first token.
    listener = _listen(host, port)
    database = _migrated_database(settings)
    port = listener.getsockname()[1]
    for_links = settings.public_url or _address(_LOOPBACK_FOR.get(host, host), port)
    _welcome(settings, database, for_links.rstrip("/"))
    echo(f"crowdwise is at {_address(host, port)} (API: /docs)")
    with ExitStack() as stack:
        stack.callback(database.close)
        _connect_jobs(settings, database, stack)
        logs.configure(settings)
        config = uvicorn.Config(
            create_app(settings, database),
            access_log=access_log,
            log_config=None,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        # Exempts the objects loaded so far from garbage collection, whose scans would stall
        # requests.
        gc.freeze()
        gc.set_threshold(20_000)
        # A request's arrays are small, and BLAS's other threads would only spin beside it.
        threadpool_limits(1)
        # A task gives up the interpreter at each statement. At the default of 5 ms, it took
        # twice as long beside an export.
        sys.setswitchinterval(0.0001)
        uvicorn.Server(config).run([listener])


def _welcome(settings: Settings, database: "Database", public_url: str) -> None:
    """The first account goes to whoever can read this output, or has the admin token."""
    from crowdwise.services.accounts import api_tokens, managers

    with database.write() as db:
        managers.note_address(db, public_url)
        first_token = None if settings.admin_token else api_tokens.issue_first(db)
        if managers.any_exist(db):
            way_in = None
        elif settings.admin_token:
            # Such a server's output is likely to be a log, which is no place for a secret.
            way_in = f"{public_url}/join, with CROWDWISE_ADMIN_TOKEN"
        else:
            way_in = managers.invite(db, public_url, first_start=True).url
    if first_token:
        echo(f"Your manager token, shown only this once: {first_token}")
    if way_in:
        echo(f"Create your account at {way_in}")


def _connect_jobs(settings: Settings, database: "Database", stack: ExitStack) -> None:
    if settings.broker_url:
        from crowdwise.jobs.announcer import Announcer

        database.on_job_queued = Announcer(settings.broker_url).notify
    else:
        from crowdwise.jobs.supervisor import Supervisor

        supervisor = Supervisor(database, computes=True)
        database.on_job_queued = supervisor.notify
        stack.callback(supervisor.stop)


def worker(
    concurrency: Annotated[int, typer.Option(min=1, help="Jobs to compute at once.")] = 1,
) -> None:
    """Run the Celery worker. Needs CROWDWISE_BROKER_URL and the server's database."""
    from celery import signals

    from crowdwise_worker.app import create_worker

    settings = _settings()
    if settings.broker_url is None:
        _fail("set CROWDWISE_BROKER_URL; without a broker, `crowdwise serve` trains by itself")
    _migrated_database(settings).close()
    # With a receiver for this signal, Celery leaves the logs as they are.
    signals.setup_logging.connect(lambda **_: logs.configure(settings), weak=False)
    options = ["--loglevel=INFO", f"--concurrency={concurrency}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    celery = create_worker(settings.broker_url, settings.prepare_database_url())
    celery.worker_main(["worker", *options, *alone])


def check() -> None:
    """Verify that money, answers and places add up. It is safe beside a running server."""
    from sqlalchemy import select

    from crowdwise.db.tables import Project
    from crowdwise.services.common import lookup
    from crowdwise.services.money import invariants

    settings = _settings()
    if settings.database_url is None and not settings.embedded_database.exists():
        _fail(f"there is no database at {settings.embedded_database}")
    database, found = _migrated_database(settings, may_upgrade=False), 0
    with database.read() as db:
        project_ids = db.scalars(
            select(Project.id).where(~Project.deleted).order_by(Project.id)
        ).all()
    for project_id in project_ids:
        with database.snapshot() as db:
            for breach in invariants.breaches(db, lookup.project(db, project_id)):
                echo(f"Project {project_id}: {breach}")
                found += 1
    if found:
        _fail("the invariants do not hold")
    echo(f"The invariants hold. Projects checked: {len(project_ids)}.")


def token(name: Annotated[str, typer.Option(help="What it is for.")] = "command line") -> None:
    """Print a new admin's token. Run it with the server's settings."""
    from crowdwise.services.accounts import api_tokens, tokens

    with _migrated_database(_settings()).write() as db:
        issued = api_tokens.create(db, TokenCreate.model_construct(name=name), tokens.OPERATOR)
    echo(issued.token)


def invite_manager(
    reset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Set this manager's password instead.")
    ] = None,
) -> None:
    """Print a link that makes a manager's account. Run it with the server's settings."""
    from crowdwise.services.accounts import managers

    settings = _settings()
    try:
        with _migrated_database(settings).write() as db:
            manager_id = None if reset is None else managers.named(db, reset).id
            public_url = settings.public_url or managers.last_address(db) or DEFAULT_URL
            invitation = managers.invite(db, public_url.rstrip("/"), manager_id)
    except NotFoundError as error:
        _fail(str(error))
    echo(invitation.url)
