"""`crowdwise prove`: from a file of labels to a certificate, with a judge at the keyboard."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowdwise.cli import certificates, imports, judging, questions
from crowdwise.cli import import_options as reading
from crowdwise.cli.output import echo, failures_explained, progress_bar
from crowdwise.cli.project_settings import TextEncoder

if TYPE_CHECKING:
    from crowdwise.client import Client
    from crowdwise.schemas.certificates import CertificateCreate
    from crowdwise.schemas.imports import ImportOptions, Preview

commands = typer.Typer()


@commands.command()
@reading.flags(reading.FOR_LABELS)
def prove(
    gather: reading.Gather,
    file: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, help="Items with labels and confidences."),
    ],
    target: certificates.Target = 0.95,
    confidence: certificates.Confidence = 0.95,
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="For the results and your verdicts. Else FILE-proof."),
    ] = None,
    name: certificates.Name = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", help="One that no label names. Repeatable.")
    ] = None,
    asked: Annotated[
        list[str] | None,
        typer.Option(
            "--question",
            metavar=questions.SHORT,
            help=f"Repeatable; the first is proved. {questions.HOW}",
        ),
    ] = None,
    text_encoder: TextEncoder = None,
) -> None:
    """Mend a file's labels and prove that a share is right. You judge. Needs no server.

    Run it again to go on where you stopped.
    """
    from crowdwise.cli.private_service import private_service
    from crowdwise.schemas.certificates import CertificateCreate

    folder = out or file.with_name(f"{file.stem}-proof")
    shapes = list(map(questions.parse, asked or ()))
    with failures_explained():
        question = shapes[0]["name"] if shapes else None
        wanted = CertificateCreate(
            target=target, confidence=confidence, judge_name=name, question=question
        )
        options = gather(model="the file's labels")
        with private_service(folder=folder / "data") as client:
            project = _begun(client, file, folder / "data")
            project = project or _load(client, file, options, classes or [], text_encoder, shapes)
            proved = questions.form_of(client.get_project(project)).question(question, "--question")
            for missing in set(classes or ()) - set(proved.classes):
                client.add_class(project, missing, question=question)
            wanted.question = proved.name
            certificate = _certificate(client, project, wanted)
            if client.get_certificate(project, certificate).state == "open":
                judging.judge_certificate(client, project, certificate)
            ended = client.get_certificate(project, certificate)
            certificates.show_outcome(ended)
            if not ended.claim:
                raise typer.Exit(1)
            certificates.save_files(client, project, certificate, folder)


def _begun(client: "Client", file: Path, data: Path) -> int | None:
    """The project in which judging has begun. Until then, the file is read afresh each time."""
    from crowdwise.errors import ConflictError

    with file.open("rb") as content:
        digest, noted = hashlib.file_digest(content, "sha256").hexdigest(), data / "source.sha256"
    for project in client.list_projects():
        if any(each.judged for each in client.list_certificates(project.id)):
            if noted.read_text() != digest:
                raise ConflictError(
                    f"{data.parent} holds verdicts on another file, or on an earlier version of "
                    "this one; choose another folder with --out"
                )
            echo(
                f"Going on with the verdicts in {data.parent}. The file stays as it was first "
                "read; to read it another way, choose another folder with --out."
            )
            return project.id
    noted.write_text(digest)
    return None


def _read(
    preview: Callable[..., "Preview"], options: "ImportOptions"
) -> tuple["ImportOptions", "Preview"]:
    """As a model's labels, or else as a table of answers."""
    from crowdwise.client import CrowdwiseError

    with progress_bar("Reading") as show:
        try:
            return options, preview(options, on_progress=show)
        except CrowdwiseError:
            options = options.model_copy(update={"model": None})
            if not (found := preview(options, on_progress=show)).answer_count:
                raise
            return options, found


def _load(
    client: "Client",
    file: Path,
    options: "ImportOptions",
    more: list[str],
    encoder: str | None,
    asked: list[dict[str, Any]],
) -> int:
    from crowdwise.errors import InvalidError
    from crowdwise.schemas.projects import ProjectCreate

    def create(**asks: object) -> int:
        settings = {"name": file.name, "budget": "0", "text_encoder": encoder}
        return client.create_project(ProjectCreate.model_validate(settings | asks)).id

    project = create(questions=asked) if asked else None
    preview = partial(client.preview_import, project) if project else client.preview_file
    options, found = _read(partial(preview, file), options)
    imports.show_reading(found.columns, found.notes)
    if not (found.prediction_count or found.answer_count):
        raise InvalidError(f"{file} has no labels; name their column with --role COLUMN=prediction")
    if len(classes := list(dict.fromkeys([*found.classes, *more]))) < 2 and not project:
        raise InvalidError(f"{file} names only one class; add the others with --class")
    project = project or create(classes=classes)
    with progress_bar("Learning from the file", total=None):
        client.import_file(project, file, options)
        client.wait_for_job(client.retrain(project).id)
    return project


def _certificate(client: "Client", project: int, wanted: "CertificateCreate") -> int:
    """The latest, if it makes this claim. Otherwise a new one, which takes over the verdicts."""
    from crowdwise.schemas.certificates import EstimateQuery

    claim = wanted.model_dump(include={"target", "confidence", "question"})
    *_, latest = None, *client.list_certificates(project)
    if latest and latest.state != "stopped" and latest.model_dump(include=set(claim)) == claim:
        return latest.id
    query = EstimateQuery.model_validate(claim)
    certificates.show_estimate(client.estimate_certificate(project, query))
    if latest:
        client.stop_certificate(project, latest.id)
    return client.start_certificate(project, wanted).id
