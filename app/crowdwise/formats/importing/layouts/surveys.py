"""Tables with a row for each annotator and a column for each item, as survey tools write them."""

import re
from dataclasses import replace
from typing import NamedTuple

from crowdwise.formats.importing.layouts import item_roles
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles
from crowdwise.formats.reading.doubts import Unsure
from crowdwise.formats.reading.grid import cell_text
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import ANSWER_TIME, NAMES, folded
from crowdwise.schemas.imports import ImportOptions, Role

_RESPONDENT = (
    *NAMES["annotator"],
    *("responseid", "response id", "respondent", "respondent id", "participant", "participant id"),
    *("name", "email", "email address", "username", "user", "id"),
)
# With no spaces.
_QUALTRICS_OWN = re.compile(
    r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Duration.*|Finished|ResponseId|V\d+"
    r"|Recipient.*|ExternalReference|Location.*|DistributionChannel|UserLanguage|Q_.*|SC\d+"
    r"|.*_(TEXT|DO(_.*)?|FirstClick|LastClick|PageSubmit|ClickCount)",
    re.IGNORECASE,
)
# By name, and by number.
_NOT_REAL = ("survey preview", "survey test", "spam", "1", "2", "8")
ROLES: tuple[Role, ...] = ("annotator", "answers", "extra", "ignore")


class Export(NamedTuple):
    tool: str
    further_headings: int
    respondent: str
    texts: dict[str, str]
    """The questions' words, by column."""


def is_survey(table: Table, chosen: Roles, options: ImportOptions) -> bool:
    roles = set(chosen.values())
    if options.layout or "answers" not in (*roles, options.other_columns):
        return options.layout == "survey"
    says_what = {"id", "text", "image"} & {*roles, *item_roles.recognise(table).values()}
    who = table.find(*NAMES["annotator"])
    return "annotator" in roles or bool(who and who not in chosen and not says_what)


def plan(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    roles: Roles = {c: "ignore" for c in table.columns if folded(c) in (*ANSWER_TIME, *_RESPONDENT)}
    if who := table.find(*_RESPONDENT):
        roles[who] = "annotator"
    return ColumnPlan("wide", table, roles, is_survey=True)


def without_further_headings(table: Table) -> tuple[Table, Export | None]:
    first = dict(
        zip(table.columns, (cell_text(c).strip() for c in table.rows[0].cells), strict=True)
    )
    export = _from_qualtrics(table, first) or _from_survey_monkey(table, first)
    if not (export and len(table.rows) > export.further_headings):
        return table, None
    note = f"The file was read as an export from {export.tool}, whose further headings are no data."
    return replace(table, rows=table.rows.after(export.further_headings)).with_note(note), export


def _from_qualtrics(table: Table, first: dict[str, str]) -> Export | None:
    """Below its names come the questions' words, and then their ids."""
    names = {column: column.replace(" ", "").lower() for column in first}
    who = next((column for column in first if names[column] in ("responseid", "v1")), "")
    ids = list(map(cell_text, table.rows[1].cells)) if len(table.rows) > 1 else [""] * len(first)
    has_ids = 2 * sum("ImportId" in cell for cell in ids) > len(ids)
    if not (has_ids or first.get(who) in ("Response ID", "ResponseID")):
        return None
    texts = {}
    for (column, text), own_id in zip(first.items(), ids, strict=True):
        # Embedded data, such as a participant's id, has its name for its words.
        is_asked = text not in ("", column) and not _QUALTRICS_OWN.fullmatch(names[column])
        if is_asked and not (has_ids and ("ImportId" not in own_id or "_TEXT" in own_id)):
            texts[column] = text
    return Export("Qualtrics", 1 + has_ids, who, texts)


def _from_survey_monkey(table: Table, first: dict[str, str]) -> Export | None:
    """Below a question with one choice it writes "Response"."""
    texts = {column: column for column, text in first.items() if text == "Response"}
    who = table.find("Respondent ID") if texts else None
    return Export("SurveyMonkey", 1, who, texts) if who and not first[who] else None


def of_export(
    table: Table, export: Export, chosen: Roles, options: ImportOptions
) -> ColumnPlan | None:
    """None where it is the responses that are to be labelled."""
    fits = options.layout in (None, "survey") and set(chosen.values()) <= set(ROLES)
    if not (export.texts and fits):
        return None
    roles: Roles = dict.fromkeys(table.columns, "ignore")
    roles |= dict.fromkeys(export.texts, "answers")
    roles |= {export.respondent: "annotator"} if export.respondent else {}
    doubt = Unsure(
        "survey",
        "Each question was read as an item, and each response as one annotator's. Is that right?",
        "If it is the responses that are to be labelled, set the option `layout` to items.",
        {"Yes": {}, "No, each response is an item": {"layout": "items"}},
    )
    found = ColumnPlan("wide", table, roles, [doubt], is_survey=True, texts=export.texts)
    found = replace(found, tool=export.tool, guessed=list(export.texts))
    return found.without_answers(table.find("Status"), _NOT_REAL, "previews, tests and spam")
