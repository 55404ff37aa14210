"""`crowdwise ranking`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from crowdwise.cli import remote
from crowdwise.cli.output import echo, one_line, plain_console
from crowdwise.cli.remote import DEFAULT_URL, ProjectId, Token, Url

if TYPE_CHECKING:
    from crowdwise.schemas.reports import Estimate

commands = typer.Typer()


@commands.command()
def ranking(
    project: ProjectId,
    token: Token,
    question: Annotated[str | None, typer.Option(help="Default: the first pair.")] = None,
    system: Annotated[str | None, typer.Option(help="Also show it against each other.")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Rank the systems that a project compares, with 95% intervals."""
    with remote.connect(url, token) as client:
        found = client.get_ranking(project, question=question, system=system)
    grouped = any(each.group > 1 for each in found.results)
    table = _table("System", "Score", "Win rate", "Items", *["Group"] * grouped)
    for each in found.results:
        score = f"{each.score:+.2f} ({each.low:+.2f} to {each.high:+.2f})"
        cells = (one_line(each.system), score, _rate(each.win_rate), f"{each.item_count:,}")
        table.add_row(*cells, *[str(each.group)] * grouped)
    duels = _table("Against", "Win rate", "Items")
    for duel in found.head_to_head if system else []:
        duels.add_row(one_line(duel.opponent), _rate(duel.win_rate), f"{duel.item_count:,}")
    for filled in (each for each in (table, duels) if each.row_count):
        plain_console().print(filled)
    echo(found.explanation)
    if found.results and found.unranked:
        echo(f"Not ranked yet: {', '.join(map(repr, found.unranked))}.")


def _table(*columns: str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _rate(rate: "Estimate") -> str:
    return f"{rate.value:.1%} ({rate.low:.0%} to {rate.high:.0%})"
