"""Judging items blind at the keyboard, for an audit or a certificate."""

import time
from typing import TYPE_CHECKING

import typer

from crowdwise.cli.output import echo, progress_bar

if TYPE_CHECKING:
    from crowdwise.client import Client
    from crowdwise.schemas.certificates import JudgingProgress
    from crowdwise.schemas.projects import Project
    from crowdwise.schemas.tasks import TaskItem

_UNSURE = "?"
_BACK = "<"


class GoBack(Exception):  # noqa: N818
    """The judge wants the last item again."""


class Keyboard:
    def __init__(self, project: "Project") -> None:
        from crowdwise.formats.importing.class_names import spelling_key

        self._classes, self._key = project.classes, spelling_key
        # A number must not stand for one class and be the name of another.
        numbered = not any(name.isdecimal() for name in project.classes)
        numbers = {str(at): name for at, name in enumerate(project.classes, 1)} if numbered else {}
        self._labels: dict[str, str | None] = {_UNSURE: None, **numbers}
        self._labels |= {spelling_key(name): name for name in project.classes}
        if project.instructions:
            echo(project.instructions)
        listed = [f"{key} {name!r}" for key, name in numbers.items()] or map(repr, project.classes)
        echo(f"Classes: {', '.join(listed)}. Type {_UNSURE} if you cannot tell.")

    def ask(self, heading: str, item: "TaskItem", *, may_go_back: bool = False) -> str | None:
        echo(f"\n{heading}\n{_content(item)}")
        while (typed := typer.prompt("Class")) not in self._classes:
            if typed == _BACK and may_go_back:
                raise GoBack
            if self._key(typed) in self._labels:
                return self._labels[self._key(typed)]
            echo(f"{typed!r} is not a class.")
        return str(typed)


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
    keyboard, last = Keyboard(client.get_project(project)), None
    echo(f"Type {_BACK} to change your last verdict. Ctrl+C stops for now, and loses nothing.")
    progress = client.next_certificate_item(project, certificate)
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
