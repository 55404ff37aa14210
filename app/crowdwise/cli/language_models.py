"""Commands that try, add and change language models."""

from typing import TYPE_CHECKING, Annotated

import typer

from crowdwise.cli import import_options, remote
from crowdwise.cli.annotators import show
from crowdwise.cli.output import echo
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.schemas.language_models import TrialCall

commands = typer.Typer(
    help="Try a language model, add it as an annotator, or change one.", no_args_is_help=True
)

_BASE_URL = typer.Option(help="Of an OpenAI-compatible API, such as http://127.0.0.1:11434/v1.")
_MODEL = typer.Option(help="The model's name there.")
Price = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="Charged to the budget for each call.")
]
TokenPrice = Annotated[
    str | None,
    typer.Option(metavar="AMOUNT", help="For a million tokens. Give both, in place of --price."),
]
Concurrency = Annotated[int | None, typer.Option(help="The most calls at once.")]
Parameters = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE", help="Sent with each call; null leaves one out. Repeatable."
    ),
]
MaxTasks = Annotated[int | None, typer.Option(help="Stop after this many items.")]


@commands.command("try")
def try_model(
    project: ProjectId,
    base_url: Annotated[str, _BASE_URL],
    model: Annotated[str, _MODEL],
    token: Token,
    price: Price = None,
    prompt_price: TokenPrice = None,
    completion_price: TokenPrice = None,
    parameter: Parameters = None,
    item: Annotated[list[str] | None, typer.Option(help="An item's id. Up to three.")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Show a model's replies to three items, and their cost, which the budget pays.

    Exits with 1 unless each reply named a class.
    """
    from crowdwise.schemas.language_models import TrialCreate

    llm = _llm(base_url, model, None, parameter, prompt_price, completion_price)
    with remote.connect(url, token) as client:
        body = TrialCreate.model_validate(_given(llm=llm, price=price, item_ids=item or None))
        trial = client.try_model(project, body)
    for call in trial.calls:
        _show_call(call)
    shown = trial.model_dump(mode="json")
    echo(f"That cost {shown['cost']}. Nothing is saved.")
    if trial.cost_of_all_items:
        echo(f"At that rate, asking about every item would cost {shown['cost_of_all_items']}.")
    if any(call.fault for call in trial.calls):
        raise typer.Exit(1)


def _show_call(call: "TrialCall") -> None:
    chance = "" if call.probability is None else f" (probability {call.probability:.0%})"
    gold = call.gold_values or call.gold
    cells = (
        repr(call.item_id),
        f"no class: {call.fault}" if call.fault else f"{call.values or call.label!r}{chance}",
        gold and f"gold {gold!r}",
        call.reply and f"said {call.reply!r}",
        f"{call.prompt_tokens:,} + {call.completion_tokens:,} tokens",
        call.model_dump(mode="json")["cost"],
    )
    echo("\t".join(filter(None, cells)))


@commands.command()
def add(
    name: str,
    project: ProjectId,
    base_url: Annotated[str, _BASE_URL],
    model: Annotated[str, _MODEL],
    token: Token,
    price: Price = None,
    prompt_price: TokenPrice = None,
    completion_price: TokenPrice = None,
    concurrency: Concurrency = None,
    parameter: Parameters = None,
    max_tasks: MaxTasks = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Add a language model. It starts at once, with the project's instructions as its prompt."""
    from crowdwise.schemas.annotators import AnnotatorCreate

    llm = _llm(base_url, model, concurrency, parameter, prompt_price, completion_price)
    with remote.connect(url, token) as client:
        body = _given(name=name, price=price, max_tasks=max_tasks, llm=llm)
        show(client.add_annotator(project, AnnotatorCreate.model_validate(body)))


@commands.command()
def change(
    name: str,
    project: ProjectId,
    token: Token,
    price: Price = None,
    prompt_price: TokenPrice = None,
    completion_price: TokenPrice = None,
    base_url: Annotated[str | None, _BASE_URL] = None,
    model: Annotated[str | None, _MODEL] = None,
    concurrency: Concurrency = None,
    parameter: Parameters = None,
    max_tasks: MaxTasks = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Change what is given, and keep the rest. --price alone ends prices by the token."""
    from crowdwise.schemas.annotators import AnnotatorUpdate

    changes = _llm(base_url, model, concurrency, parameter, prompt_price, completion_price)
    with remote.connect(url, token) as client:
        found = client.get_annotator(project, remote.annotator_id(client, project, name))
        if found.llm is None:
            raise typer.BadParameter(f"{name!r} is not a language model")
        llm = found.llm.settings()
        if price is not None and prompt_price is None and completion_price is None:
            llm |= {"prompt_price": None, "completion_price": None}
        llm |= changes | {"parameters": llm["parameters"] | changes["parameters"]}
        body = _given(price=price, max_tasks=max_tasks, llm=llm)
        show(client.update_annotator(project, found.id, AnnotatorUpdate.model_validate(body)))


def _llm(
    base_url: str | None,
    model: str | None,
    concurrency: int | None,
    parameter: list[str] | None,
    prompt_price: str | None,
    completion_price: str | None,
) -> dict[str, object]:
    return _given(
        base_url=base_url,
        model=model,
        concurrency=concurrency,
        parameters=import_options.typed_pairs(parameter, "--parameter"),
        prompt_price=prompt_price,
        completion_price=completion_price,
    )


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}
