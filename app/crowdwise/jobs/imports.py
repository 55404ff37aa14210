"""Reads an uploaded file, and previews it or adds it to a project."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Job, Project
from crowdwise.errors import RefusalError
from crowdwise.formats.importing import picture_archive
from crowdwise.formats.importing.class_names import UnknownLabelsError
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.importing.picture_archive import Delivery
from crowdwise.formats.reading.doubts import UnclearError
from crowdwise.jobs import steps
from crowdwise.jobs.import_staging import Staging
from crowdwise.progress import Report, part
from crowdwise.questions.form import Form
from crowdwise.schemas.imports import ImportOptions, Preview
from crowdwise.services.common import jobs, lookup, uploads
from crowdwise.services.transfer import comparison, imports, known_content

_READ, _STAGED = 0.35, 0.65
# An import starts over when a request changes what it has checked.
_TRIES = 10
_UNKNOWN_SHOWN = 50


def run_preview(database: Database, job: Job, report: Report) -> None:
    try:
        preview = _preview(database, job, report)
    except UnclearError as error:
        with database.write() as db:
            jobs.fail(db, job, str(error), {"doubts": [error.doubt.model_dump(mode="json")]})
        raise
    with database.write() as db:
        jobs.succeed(db, job, preview.model_dump(mode="json"))


def _preview(database: Database, job: Job, report: Report) -> Preview:
    options = ImportOptions.model_validate(job.arguments["options"])
    if job.project_id is None:
        return _proposing(database, job, options, report)
    with database.read() as db:
        project = lookup.project(db, job.project_id)
    options = _with_former_classes(options, project)
    unknown: list[str] = []
    while True:
        try:
            preview = _compared(database, job, options, project, report, unknown)
        except UnknownLabelsError as error:
            if set(error.labels) <= set(unknown):
                raise
            unknown += error.labels
            project, options = _letting_pass(project, options, error)
        else:
            return preview.model_copy(update={"unknown_labels": unknown[:_UNKNOWN_SHOWN]})


def _letting_pass(
    project: Project, options: ImportOptions, error: UnknownLabelsError
) -> tuple[Project, ImportOptions]:
    """The manager needs the columns in order to mend this, so the labels pass for classes."""
    form = lookup.form(project)
    question = form.question(error.question)
    if question.fixed_classes:
        gaps = [*options.no_answer, *error.labels]
        return project, options.model_copy(update={"no_answer": gaps})
    form = form.with_classes(question, [*question.classes, *error.labels])
    return rows.replaced(project, questions=form.stored()), options


def _proposing(database: Database, job: Job, options: ImportOptions, report: Report) -> Preview:
    def read(detect_all: bool) -> Preview:
        told = options.model_copy(update={"detect_all": detect_all})
        with _opened(database, job, told, None, report) as delivery:
            return delivery.preview().model_copy(update={"questions": delivery.intake.questions})

    # A program that knows only of classes gets the reading that it expects, if there is one.
    try:
        return read(options.detect_all)
    except RefusalError:
        if not options.detect_all:
            with suppress(RefusalError):
                return read(True)
        raise


def _compared(
    database: Database,
    job: Job,
    options: ImportOptions,
    project: Project,
    report: Report,
    unknown: Sequence[str],
) -> Preview:
    with _opened(database, job, options, lookup.form(project), report) as delivery:
        if isinstance(delivery.intake.unfit, UnknownLabelsError) and not unknown:
            raise delivery.intake.unfit
        intake, twins = _against_known_content(database, project, delivery.intake, options)
        with database.snapshot() as db:
            found = comparison.compare(db, project, intake)
        told = replace(intake, notes=found.new.notes, suggested_roles=found.new.suggested_roles)
        preview = replace(delivery, intake=told).preview()
    preview.comparison, preview.known_content = found.describe(project), twins
    return preview


def run_import(database: Database, job: Job, report: Report) -> None:
    project_id = job.project_id
    assert project_id is not None
    for tries_left in reversed(range(_TRIES)):
        try:
            staged = None if job.cursor else _stage(database, job, project_id, report)
            _land(database, job, project_id, staged, report)
        except Exception as error:
            # Checks against classes that have changed can go wrong in any way.
            with database.read() as db:
                outdated = imports.is_outdated(db, project_id)
            if not (tries_left and (outdated or isinstance(error, imports.OutdatedError))):
                raise
        else:
            return


def _stage(database: Database, job: Job, project_id: int, report: Report) -> imports.Totals:
    steps.repeat(database, job, lambda db: imports.begin(db, project_id, job.id))
    options = ImportOptions.model_validate(job.arguments["options"])
    with database.read() as db:
        project = lookup.project(db, project_id)
    if options.on_change != "refuse":
        options = _with_former_classes(options, project)
    with _opened(database, job, options, lookup.form(project), part(report, 0, _READ)) as delivery:
        intake, _ = _against_known_content(database, project, delivery.intake, options)
        matched, staged = replace(delivery, intake=intake), part(report, _READ, _STAGED)
        return Staging(database, job, project, matched, staged).stage(options.on_change)


def _land(
    database: Database, job: Job, project_id: int, staged: imports.Totals | None, report: Report
) -> None:
    """With `staged`, it first passes the point of no return. A small file takes one transaction."""
    has_file = True

    def step(db: Connection) -> bool:
        nonlocal staged, has_file
        if staged:
            imports.commit(db, project_id, job, staged)
            staged = None
        # The file goes first, which makes room for the rest.
        if has_file := has_file and uploads.discard_some(db, job.id):
            return True
        if done := imports.take_step(db, project_id, job):
            part(report, _STAGED, 1)(done)
        return done is not None

    steps.repeat(database, job, step)


def _with_former_classes(options: ImportOptions, project: Project) -> ImportOptions:
    former, classes = project.former_classes.items(), lookup.form(project).all_classes
    heirs = {old: new for old, new in former if old not in classes and new in classes}
    return options.model_copy(update={"class_names": heirs | options.class_names})


def _against_known_content(
    database: Database, project: Project, intake: Intake, options: ImportOptions
) -> tuple[Intake, int]:
    """It reads every item, so it is done without the project's lock."""
    with database.snapshot() as db:
        twins = known_content.find(db, project, intake)
    intake = known_content.noted(intake, twins, matched=options.match_content)
    return known_content.matched(intake, twins) if options.match_content else intake, len(twins)


@contextmanager
def _opened(
    database: Database,
    job: Job,
    options: ImportOptions,
    form: Form | None,
    report: Report,
) -> Iterator[Delivery]:
    with (
        uploads.on_disk(database, job) as path,
        picture_archive.unpack(path, job.arguments["name"], options, form, report) as delivery,
    ):
        yield delivery
