"""Signs that a file does not hold what its owner thinks."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pydantic import TypeAdapter, ValidationError

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.class_names import Labels, names_in
from crowdwise.formats.importing.entries import Fields
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan
from crowdwise.formats.reading.grid import cell_text, is_blank
from crowdwise.formats.reading.numerals import numerals_among
from crowdwise.formats.reading.spool import Spool
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import folded, listed
from crowdwise.schemas.common import Name

NO_CONTENT = (
    "The items have no content for annotators or the model. Give columns the role `text`, "
    "`image` or `feature`, or set `other_columns` to feature."
)
_TOTALS = ("total", "totals", "total:", "sum", "grand total")
_name: TypeAdapter[str] = TypeAdapter(Name)


def check_column_names(table: Table) -> None:
    for column in table.columns:
        try:
            _name.validate_python(column)
        except ValidationError as error:
            raise InvalidError(
                f"{table.name}: {column[:40]!r} cannot name a column, which takes 1 to 200 "
                "characters of text; if no row names them, set the option `header_row` to 0"
            ) from error


def cautions(plan: ColumnPlan, labels: Labels, features: Iterable[Fields]) -> Iterator[str]:
    """`features` are by row."""
    table = plan.table
    if _ends_in_totals(table):
        last = table.where(len(table.rows) - 1)
        yield f"The last row ({last}) looks like totals. It was read as an item: remove it if not."
    only_refers = (
        plan.layout != "items" or plan.questions or plan.columns("prediction", "confidence")
    )
    if not plan.columns(*CONTENT) and (not only_refers or plan.columns("extra")):
        yield NO_CONTENT
    for column in plan.columns("feature") if table.typed and not plan.verbatim else ():
        if numerals_among(table.as_written(column)):
            yield f"The column {column!r} has numbers in quotes, which stay text and not numbers."
    yield from _words_among_numbers(plan, features)
    yield from _columns_spelled_twice(plan)
    if strangers := _unlike_other_annotators(plan, labels):
        yield (
            f"No other annotator gives any of the labels in {listed(strangers)}. A column that "
            "does not hold answers needs the role `extra`."
        )


def _words_among_numbers(plan: ColumnPlan, features: Iterable[Fields]) -> Iterator[str]:
    filled, words = Counter[str](), Counter[str]()
    firsts: dict[str, tuple[int, str]] = {}
    for row, named in enumerate(features):
        filled.update(named.keys())
        for key, value in named.items():
            if isinstance(value, str):
                words[key] += 1
                firsts.setdefault(key, (row, value))
    for column, key in plan.keys("feature").items():
        if 0 < 2 * words[key] <= filled[key]:
            row, word = firsts[key]
            yield (
                f"The column {column!r} has {words[key]:,} cell(s) of text among its numbers, such "
                f"as {word[:40]!r} on {plan.table.where(row)}. They stay text; a gap is an "
                "empty cell."
            )


def _columns_spelled_twice(plan: ColumnPlan) -> Iterator[str]:
    """Files that were joined may have `text` in some rows and `Text` in the others."""
    table = plan.table
    extras = {folded(column): column for column in plan.columns("extra")}
    for column, role in plan.roles.items():
        if role not in ("extra", "ignore") and (twin := extras.get(folded(column))):
            pairs = enumerate(zip(table.texts(column), table.texts(twin), strict=True))
            if missed := Spool(row for row, (own, other) in pairs if other and not own):
                yield (
                    f"{len(missed):,} row(s) have {twin!r} and no {column!r}, the first on "
                    f"{table.where(missed[0])}. Only {column!r} has the role `{role}`: if they "
                    "are one column, spell it in one way."
                )


def _unlike_other_annotators(plan: ColumnPlan, labels: Labels) -> list[str]:
    used = {column: set(names_in(labels[column])) for column in plan.columns("answers")}
    users = Counter(label for own in used.values() for label in own)
    shared = {label for label, count in users.items() if count > 1}
    return [column for column, own in used.items() if own and shared and not own & shared]


def _ends_in_totals(table: Table) -> bool:
    filled = [cell_text(cell) for cell in table.rows[-1].cells if not is_blank(cell)]
    return len(filled) > 1 and folded(filled[0]) in _TOTALS
