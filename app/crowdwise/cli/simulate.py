"""`crowdwise simulate`. Its imports wait until it runs, to keep `crowdwise --help` quick."""

from contextlib import AbstractContextManager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crowdwise.cli.output import echo, failures_explained, plain_console

if TYPE_CHECKING:
    from crowdwise.client import Client
    from crowdwise.schemas.projects import ProjectCreate
    from crowdwise.simulation.crowd import Crowd
    from crowdwise.simulation.dataset import Dataset
    from crowdwise.simulation.loop import Arrivals
    from crowdwise.simulation.project import SimulatedProject

CrowdName = Literal["mixed", "regional", "by-class", "spammers"]
QuestionKind = Literal["choice", "tags", "rating", "pair"]

_DEFAULT_ANSWERS_AN_ITEM = 2
_MOST_DEFAULT_ANSWERS = 1000
_CHECKPOINTS = 8
_CLASSES_SHOWN = 12
_ENDINGS = {
    "budget_spent": "the budget is spent",
    "target_reached": "the target confidence is reached",
    "nothing_left": "nothing is left to ask",
    "quota_reached": "the quotas are reached",
}


def simulate(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="A table with each item's true class, or a recorded crowd's folder.",
        ),
    ],
    truth_column: Annotated[str, typer.Option(help="The column of true classes.")] = "truth",
    kind: Annotated[QuestionKind, typer.Option(help="The kind of question.")] = "choice",
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class", help="Each class in turn, for a rating's order.", show_default="those found"
        ),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="AMOUNT", show_default="two answers an item, up to 1,000, at the mean price"
        ),
    ] = None,
    strategy: Annotated[str, typer.Option(help="auto, clara, majority-3, ...")] = "auto",
    crowd: Annotated[
        CrowdName | None, typer.Option(help="The simulated crowd for a file.", show_default="mixed")
    ] = None,
    arrivals: Annotated[
        Literal["manager", "random"],
        typer.Option(help="The router picks each annotator, or they turn up at random."),
    ] = "manager",
    gold_share: Annotated[
        float, typer.Option(help="The share of true classes given to the project, from 0 to 1.")
    ] = 0,
    target_confidence: Annotated[
        float | None, typer.Option(help="Stop buying an item at this confidence, from 0 to 1.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed repeats a run.")] = 0,
    url: Annotated[
        str | None,
        typer.Option(
            envvar="CROWDWISE_URL", help="The server to use.", show_default="a temporary one"
        ),
    ] = None,
    token: Annotated[
        str | None, typer.Option(envvar="CROWDWISE_ADMIN_TOKEN", help="A manager's token for it.")
    ] = None,
) -> None:
    """Run a whole project with a simulated or recorded crowd; show accuracy against spending."""
    if not 0 <= gold_share <= 1:
        raise typer.BadParameter("must be from 0 to 1", param_hint="--gold-share")
    if crowd and source.is_dir():
        raise typer.BadParameter("a folder brings its own recorded crowd", param_hint="--crowd")
    if url and not token:
        raise typer.BadParameter("the server needs a manager's token", param_hint="--token")

    from crowdwise.schemas.projects import ProjectCreate
    from crowdwise.simulation.loop import StalledError
    from crowdwise.simulation.project import set_up

    with failures_explained(StalledError):
        dataset, members = _read(source, truth_column, kind, classes or [], crowd or "mixed", seed)
        settings = ProjectCreate.model_validate(
            {
                "name": f"Simulation: {dataset.name}"[:200],
                **dataset.asked,
                "budget": _default_budget(dataset, members) if budget is None else budget,
                "strategy": strategy,
                # Who counts as present under `best` depends on the clock, so would not repeat.
                "routing": "open" if arrivals == "random" else "best",
                "seed": seed,
                "target_confidence": target_confidence,
            }
        )
        gold = dataset.choose_gold(gold_share, seed)
        if gold_share and not gold:
            raise typer.BadParameter("too few true classes are known", param_hint="--gold-share")
        _introduce(dataset, members, settings, recorded=source.is_dir())
        with _connect(url, token) as client:
            project = set_up(client, settings, dataset, members, gold=gold)
            if url:
                echo(f"This is project {project.id} on the server, and stays there.")
            _run_and_report(client, project, settings, arrivals)


def _read(
    source: Path, truth_column: str, kind: QuestionKind, classes: list[str], crowd: str, seed: int
) -> "tuple[Dataset, Crowd]":
    from crowdwise.simulation.dataset import read_dataset
    from crowdwise.simulation.presets import CROWDS
    from crowdwise.simulation.recorded import read_recording

    if source.is_dir():
        return read_recording(source, truth_column=truth_column, kind=kind, classes=classes)
    dataset = read_dataset(source, truth_column, kind, classes)
    return dataset, CROWDS[crowd](dataset, seed)


def _default_budget(dataset: "Dataset", crowd: "Crowd") -> Decimal:
    answers = min(_DEFAULT_ANSWERS_AN_ITEM * len(dataset.items), _MOST_DEFAULT_ANSWERS)
    prices = [member.price for member in crowd.members]
    return round(answers * sum(prices, Decimal(0)) / len(prices), 2)


def _connect(url: str | None, token: str | None) -> "AbstractContextManager[Client]":
    from crowdwise.cli.private_service import private_service
    from crowdwise.client import Client

    return Client(url, token, retries=0) if url and token else private_service()


def _introduce(
    dataset: "Dataset", crowd: "Crowd", settings: "ProjectCreate", recorded: bool
) -> None:
    from crowdwise.schemas.common import format_money

    content = [f"{len(dataset.items):,} items", f"{len(dataset.classes)} classes"]
    if any(item.text for item in dataset.items):
        content.append("text")
    if dataset.pictures:
        content.append("pictures")
    if features := dataset.items[0].features:
        content.append(f"{len(features)} feature{'s' * (len(features) > 1)}")
    echo(f"{dataset.name}: {', '.join(content)}.")
    # Shown so that a misspelt class in the file is noticed.
    more = ["..."] * (len(dataset.classes) > _CLASSES_SHOWN)
    echo(f"Classes: {', '.join([*map(repr, dataset.classes[:_CLASSES_SHOWN]), *more])}")
    echo(
        f"{len(crowd.members)} {'recorded' if recorded else 'simulated'} annotators, "
        f"strategy {settings.strategy}, budget {format_money(settings.budget)}."
    )


def _run_and_report(
    client: "Client", project: "SimulatedProject", settings: "ProjectCreate", arrivals: "Arrivals"
) -> None:
    from crowdwise.cli import simulation_output as output
    from crowdwise.simulation.loop import run
    from crowdwise.simulation.scoring import Curve

    curve = Curve(project, step=settings.budget / _CHECKPOINTS)
    with output.spending_bar(settings.strategy, settings.budget) as show:
        record = run(
            project, arrivals=arrivals, seed=settings.seed, on_answer=show, on_retrain=curve.observe
        )
        curve.finish(record)
    payments = output.payments_table(
        client.list_annotators(project.id), record, project.dataset.truth
    )
    console = plain_console()
    console.print("", output.curve_table(curve.points), "", payments, "")
    for warning in client.get_project(project.id).warnings:
        echo(f"Warning: {warning}", err=True)
    ending = next(words for reason, words in _ENDINGS.items() if reason in record.reasons)
    echo(f"Stopped because {ending}. {_verdict(project, curve.points[-1].accuracy)}")


def _verdict(project: "SimulatedProject", accuracy: float | None) -> str:
    if accuracy is None:
        return "There are no true classes to score the labels against."
    scored = len(project.dataset.truth) - len(project.gold)
    gold = f", leaving out {len(project.gold):,} given as gold" if project.gold else ""
    return f"{accuracy:.1%} of {scored:,} items have the right label{gold}."
