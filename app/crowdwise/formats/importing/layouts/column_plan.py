"""A table with a role for every column."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from crowdwise.errors import InvalidError
from crowdwise.formats.reading.doubts import UnclearError
from crowdwise.formats.reading.grid import Cell, cell_text
from crowdwise.formats.reading.spool import Chunks
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import GROUPS, folded, listed
from crowdwise.schemas.imports import ImportOptions, Layout, Role

Roles = dict[str, Role]
CONTENT: tuple[Role, ...] = (
    *("text", "feature", "image", "vector"),
    *("field", "messages", "audio", "candidate"),
)
# The roles whose cells are about one question.
VALUES: tuple[Role, ...] = ("gold", "label", "answers", "prediction", "confidence")
_PLATFORM_PREFIXES = ("Input.", "INPUT:")


@dataclass(frozen=True)
class ColumnPlan:
    layout: Layout
    table: Table
    roles: Roles
    notes: list[str] = field(default_factory=list)
    annotator: str | None = None
    """Whose answers these are, where no cell says."""
    void: Collection[int] = ()
    """Rows whose item is kept and whose answer is not."""
    verbatim: bool = False
    """One of our own exports, in which even the spaces around a name are meant."""
    chosen: Collection[str] = ()
    """The columns whose role the user gave."""
    tool: str | None = None
    """Who wrote the file, where its layout does not say."""
    guessed: Collection[str] = ()
    """Columns of labels that nobody asked for. If they do not fit, the items come without them."""
    is_survey: bool = False
    """Each column of `answers` is an item, and not an annotator."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """Those items' texts, where their names are not."""
    as_filed: "ColumnPlan | None" = None
    """The columns that the user knows, where the table has been given others."""
    questions: Mapping[str, str] = field(default_factory=dict)
    """By column of `VALUES`. Empty for a project that was made with `classes`."""
    controls: Mapping[str, str] = field(default_factory=dict)
    """By column of answers, Label Studio's name for its kind."""
    authors: Mapping[str, str] = field(default_factory=dict)
    """By column of answers, its own column of annotators."""

    def about(self, question: str) -> "ColumnPlan":
        """Without the columns of the other questions."""
        others: Roles = {c: "ignore" for c, name in self.questions.items() if name != question}
        return replace(self, roles=self.roles | others)

    def columns(self, *roles: Role) -> list[str]:
        return [column for column in self.table.columns if self.roles.get(column) in roles]

    def column(self, role: Role) -> str | None:
        return next(iter(self.columns(role)), None)

    def names(self, column: str) -> Chunks[str | None]:
        """Trimmed text; None for a blank."""

        def name(cell: Cell) -> str | None:
            text = cell if isinstance(cell, str) else "" if cell == [] else cell_text(cell)
            return (text if self.verbatim else text.strip()) or None

        return self.table.cells(column).map(name)

    def keys(self, role: Role) -> dict[str, str]:
        """The name under which each column of features, or of extras, is stored."""
        columns = self.columns(role)
        keys, taken = {}, set(columns)
        for column in columns:
            short = self._without_prefix(column, role)
            keys[column] = column if short in taken or not short else short
            taken.add(keys[column])
        return keys

    def _without_prefix(self, column: str, role: Role) -> str:
        group, dot, member = column.partition(".")
        if dot and GROUPS.get(group if self.verbatim else folded(group)) == role:
            return member if self.verbatim else member.strip()
        if dot and (group, role) == ("fields", "field"):
            return member
        prefix = next((p for p in _PLATFORM_PREFIXES if column.startswith(p)), "")
        return column.removeprefix(prefix)

    def without_answers(
        self, column: str | None, states: Collection[str], what: str
    ) -> "ColumnPlan":
        """Leaves out the answers whose cell in this column is one of these."""
        cells = self.table.texts(column) if column else ()
        void = [row for row, cell in enumerate(cells) if cell and folded(cell) in states]
        return self.without_rows(void, what)

    def without_rows(self, void: Sequence[int], what: str) -> "ColumnPlan":
        if not void:
            return self
        note = f"{len(void):,} {what} were left out, the first on {self.table.where(void[0])}."
        return replace(self, void={*self.void, *void}, notes=[*self.notes, note])


def which_one(columns: Iterable[str], role: Role, text: str = "{}") -> dict[str, dict[str, Any]]:
    """The readings in which one of these columns has the role."""
    return {text.format(column): {"roles": {column: role}} for column in columns}


def answer_roles(
    table: Table, questions: Iterable[str], chosen: Roles, options: ImportOptions
) -> Roles:
    """The role `label` for the columns of answers, unless the user has picked some."""
    open_questions = [column for column in questions if column not in chosen]
    if "label" in chosen.values():
        return {}
    if not open_questions:
        raise InvalidError(f"{table.name} has no column of answers; give one the role `label`")
    if len(open_questions) > 1 and not options.detect_all:
        raise UnclearError(
            f"{table.name} may answer several questions ({listed(open_questions)}), and the "
            "project asks none by these names; choose one by giving its column the role `label`",
            "question",
            "Which question should be read?",
            which_one(open_questions, "label"),
        )
    return dict.fromkeys(open_questions, "label")
