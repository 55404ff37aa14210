"""Judging items blind at the keyboard, for an audit or a certificate."""

import time
from typing import TYPE_CHECKING

import typer

from crowdwise.cli import questions
from crowdwise.cli.output import echo, progress_bar

if TYPE_CHECKING:
    from crowdwise.client import Client
    from crowdwise.schemas.certificates import JudgingProgress
    from crowdwise.schemas.projects import Project
    from crowdwise.schemas.questions import Value
    from crowdwise.schemas.tasks import TaskItem

_UNSURE = "?"
_BACK = "<"
_NONE = "-"


class GoBack(Exception):  # noqa: N818
    """The judge wants the last item again."""


class Keyboard:
    def __init__(self, project: "Project", question: str) -> None:
        from crowdwise.formats.importing.class_names import spelling_key

        self._question, self._key = questions.form_of(project).question(question), spelling_key
        classes = self._question.classes
        # A number must not stand for one class and be the name of another.
        numbered = not any(name.isdecimal() for name in classes)
        numbers = {str(at): name for at, name in enumerate(classes, 1)} if numbered else {}
        self._names = numbers | {spelling_key(name): name for name in classes}
        for text in filter(None, (project.instructions, self._question.prompt)):
            echo(text)
        listed = ", ".join(
            [f"{key} {name!r}" for key, name in numbers.items()] or map(repr, classes)
        )
        echo(f"Classes{questions.tag(question)}: {listed}. Type {_UNSURE} if you cannot tell.")
        if not self._question.exclusive:
            echo(f"Type all that apply, with commas or semicolons between, or {_NONE} for none.")

    def ask(self, heading: str, item: "TaskItem", *, may_go_back: bool = False) -> "Value | None":
        echo(f"\n{heading}\n{_content(item)}")
        while True:
            typed = typer.prompt("Class" if self._question.exclusive else "Tags")
            if typed == _BACK and may_go_back and typed not in self._question.classes:
                raise GoBack
            if (value := self._value(typed)) is not None or self._key(typed) == _UNSURE:
                return value
            echo(f"{typed!r} is not a {'class' if self._question.exclusive else 'list of tags'}.")

    def _class(self, typed: str) -> str | None:
        return typed if typed in self._question.classes else self._names.get(self._key(typed))

    def _value(self, typed: str) -> "Value | None":
        if self._question.exclusive:
            return self._class(typed)
        # A tag may hold a comma or a space, but never a semicolon.
        for separator in (";", ",", None):
            tags = [self._class(each.strip()) for each in typed.split(separator)]
            if tags and all(tags):
                return list(filter(None, tags))
        return [] if typed.strip() == _NONE else None


def _content(item: "TaskItem") -> str:
    for kind, url in (("shows no pictures", item.image_url), ("plays no audio", item.audio_url)):
        if url and url.startswith("/"):
            raise typer.BadParameter(f"a terminal {kind}: judge these in the web app")
    named = [
        *((each.name, each.text) for each in item.fields or ()),
        *((each.role, each.content) for each in item.messages or ()),
        *zip("AB", (each.text for each in item.candidates or ()), strict=False),
        *(item.features or {}).items(),
    ]
    lines = (f"{name}: {value}" for name, value in named)
    return "\n".join(filter(None, (item.image_url, item.audio_url, item.text, *lines))) or item.id


def judge_certificate(client: "Client", project: int, certificate: int) -> None:
    """Until it is proved or stopped."""
    progress = client.next_certificate_item(project, certificate)
    keyboard, last = Keyboard(client.get_project(project), progress.question), None
    echo(f"Type {_BACK} to change your last verdict. Ctrl+C stops for now, and loses nothing.")
    while item := (progress := _wait(client, project, certificate, progress)).item:
        heading = f"{progress.answered + 1:,} of about {progress.size:,}"
        try:
            label = keyboard.ask(heading, item, may_go_back=last is not None)
        except GoBack:
            item = last or item
            label = keyboard.ask("The last one again", item)
        progress, last = client.answer_certificate(project, certificate, item.id, label), item


def _wait(
    client: "Client", project: int, certificate: int, progress: "JudgingProgress"
) -> "JudgingProgress":
    if progress.retry_after:
        with progress_bar("Choosing the next items", total=None):
            while progress.retry_after:
                time.sleep(progress.retry_after)
                progress = client.next_certificate_item(project, certificate)
    return progress
