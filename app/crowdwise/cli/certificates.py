"""`crowdwise certificate`: proving that a share of a project's labels is right."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import judging, questions, remote
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url
from crowdwise.cli.saving import connect_patiently

if TYPE_CHECKING:
    from crowdwise.client import Client
    from crowdwise.schemas.certificates import Certificate, CertificateDetail, CertificateEstimate

commands = typer.Typer()
certificates = typer.Typer(help="Prove that a share of the labels is right.", no_args_is_help=True)
commands.add_typer(certificates, name="certificate")

CertificateId = Annotated[int, typer.Argument(min=1, help="The certificate's id.")]
Target = Annotated[float, typer.Option(help="The share of the labels to prove right.")]
Confidence = Annotated[float, typer.Option(help="The least chance that the claim is true.")]
Judges = Annotated[
    list[str] | None, typer.Option("--judge", help="An annotator. Repeatable. Else you judge.")
]
Price = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Of a verdict, if not theirs.")]
Name = Annotated[str | None, typer.Option(help="Your name on the certificate, if you judge.")]


@certificates.command()
def estimate(
    project: ProjectId,
    token: Token,
    target: Target = 0.95,
    confidence: Confidence = 0.95,
    judge: Annotated[str | None, typer.Option(help="An annotator, for their price.")] = None,
    price: Price = None,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Show the judge's expected work and pay, for this target and lower ones."""
    from crowdwise.schemas.certificates import EstimateQuery

    with remote.connect(url, token) as client:
        who = None if judge is None else remote.annotator_id(client, project, judge)
        asked = {"target": target, "confidence": confidence, "annotator_id": who, "price": price}
        asked["question"] = question
        show_estimate(client.estimate_certificate(project, EstimateQuery.model_validate(asked)))


@certificates.command()
def start(
    project: ProjectId,
    token: Token,
    target: Target = 0.95,
    confidence: Confidence = 0.95,
    judges: Judges = None,
    price: Price = None,
    name: Name = None,
    question: questions.One = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Start a certificate, and print its id."""
    from crowdwise.schemas.certificates import CertificateCreate

    with remote.connect(url, token) as client:
        body = _panel(client, project, judges, price, name)
        body |= {"target": target, "confidence": confidence, "question": question}
        echo(client.start_certificate(project, CertificateCreate.model_validate(body)).id)


@certificates.command()
def judge(
    certificate: CertificateId, project: ProjectId, token: Token, url: Url = DEFAULT_URL
) -> None:
    """Judge here, without seeing the labels. You can stop, and go on later."""
    with connect_patiently(url, token) as client:
        judging.judge_certificate(client, project, certificate)
        show_outcome(client.get_certificate(project, certificate))


@certificates.command("list")
def list_certificates(project: ProjectId, token: Token, url: Url = DEFAULT_URL) -> None:
    """List every attempt."""
    with remote.connect(url, token) as client:
        for each in client.list_certificates(project):
            echo(_summary(each))


@certificates.command()
def show(
    certificate: CertificateId, project: ProjectId, token: Token, url: Url = DEFAULT_URL
) -> None:
    """Show a certificate's progress, or its claim."""
    with remote.connect(url, token) as client:
        show_outcome(client.get_certificate(project, certificate))


@certificates.command()
def stop(
    certificate: CertificateId, project: ProjectId, token: Token, url: Url = DEFAULT_URL
) -> None:
    """Stop a certificate, and free the money that it holds. It claims nothing."""
    with remote.connect(url, token) as client:
        show_outcome(client.stop_certificate(project, certificate))


@certificates.command()
def resume(
    certificate: CertificateId,
    project: ProjectId,
    token: Token,
    judges: Judges = None,
    price: Price = None,
    name: Name = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Go on with a stopped certificate, or give one to other judges."""
    from crowdwise.schemas.certificates import Panel

    if price and not judges:
        raise typer.BadParameter("name the judges who get it, with --judge", param_hint="--price")
    with remote.connect(url, token) as client:
        named = _panel(client, project, judges, price, name)
        panel = Panel.model_validate(named) if judges or name else None
        show_outcome(client.resume_certificate(project, certificate, panel))


@certificates.command()
def save(
    certificate: CertificateId,
    folder: Annotated[Path, typer.Argument(file_okay=False)],
    project: ProjectId,
    token: Token,
    url: Url = DEFAULT_URL,
) -> None:
    """Save the page to hand on, and the certified labels."""
    with connect_patiently(url, token) as client:
        save_files(client, project, certificate, folder)


def _panel(
    client: "Client", project: int, judges: list[str] | None, price: str | None, name: str | None
) -> dict[str, object]:
    ids = [remote.annotator_id(client, project, each) for each in judges or ()]
    return {"annotator_ids": ids, "price": price, "judge_name": name}


def save_files(client: "Client", project: int, certificate: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    page, labels = folder / "certificate.html", folder / "certified-labels.csv"
    client.export_certified_labels(project, certificate, labels)
    client.export_certificate(project, certificate, page)
    echo(f"Saved {page} and {labels}")


def show_estimate(found: "CertificateEstimate") -> None:
    echo(f"Expected verdicts, of {found.item_count:,} items:")
    for work in found.targets:
        cost = f", for {work.cost}" if found.price else ""
        span = f"{work.low:,} to {work.high:,}"
        echo(f"  {100 * work.target:g}% right: about {work.verdicts:,} ({span}){cost}")
    if found.price:
        echo(f"The budget has {found.budget_left} left.")
    if not found.verdicts_seen:
        echo("Nothing has been judged yet, so these figures are rough.")
    if first := found.answers_first:
        echo(
            f"Cheaper answers should come first: about {first.answers:,} more would cost "
            f"{first.cost} and spare {first.verdicts_saved:,} verdicts, a saving of {first.saving}."
        )


def _summary(found: "Certificate") -> str:
    state = f"{found.state} ({found.stop_reason})" if found.stop_reason else found.state
    of = f" of about {found.expected_verdicts:,}" if found.state == "open" else ""
    target = f"{100 * found.target:g}%{questions.tag(found.question)}"
    return f"Certificate {found.id}, for {target}: {state}, {found.judged:,}{of} judged."


def show_outcome(found: "CertificateDetail") -> None:
    echo(_summary(found))
    if found.claim:
        echo(f"{found.claim} This takes the judge to be right.")
        echo(f"{found.corrected:,} corrected, {found.undecided:,} undecided.")
        echo(f"SHA-256 of the certified labels: {found.digest}")
    else:
        echo("Nothing is proved.")
    if (since := found.since) and (since.added or since.withdrawn or since.relabelled):
        echo(
            f"Outside it: {since.added:,} item(s) added, {since.withdrawn:,} withdrawn and "
            f"{since.relabelled:,} relabelled since."
        )
    for note in found.notes:
        echo(f"Note: {note}")
