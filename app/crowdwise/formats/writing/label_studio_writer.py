"""Tasks in the JSON that Label Studio imports, and the labelling config that they refer to."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import BaseModel

from crowdwise.formats.writing.cells import blocks
from crowdwise.questions.base import Asked, Question
from crowdwise.questions.form import Form
from crowdwise.schemas.common import Amount
from crowdwise.schemas.contents import TEXT_LISTS
from crowdwise.schemas.items import Item
from crowdwise.schemas.questions import USUAL_NAME, Value

_TASKS_IN_BLOCK = 200
_EXACT_IN_DOUBLE = 2**53
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DIALOGUE = {"layout": "dialogue"}
# By the key in a task's data: the item's content that it needs, and the tag that shows it.
_PARTS: dict[str, tuple[str, str | None, dict[str, str]]] = {
    "image": ("image_url", "Image", {}),
    "text": ("text", "Text", {}),
    "fields": ("fields", "Paragraphs", _DIALOGUE | {"nameKey": "name", "textKey": "text"}),
    "messages": ("messages", "Paragraphs", _DIALOGUE | {"nameKey": "role", "textKey": "content"}),
    "audio": ("audio_url", "Audio", {}),
    "candidate_a": ("candidates", "Text", {}),
    "candidate_b": ("candidates", "Text", {}),
    "system_a": ("candidates", None, {}),
    "system_b": ("candidates", None, {}),
    "text_format": ("text_format", None, {}),
}


class Opinion(BaseModel):
    values: dict[str, Value]
    annotator: str
    model: str | None = None
    price: Amount
    answered_at: datetime


def encode(tasks: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    yield b"["
    for number, block in enumerate(blocks(tasks, _TASKS_IN_BLOCK)):
        yield (("," if number else "") + ",".join(f"\n{json.dumps(t)}" for t in block)).encode()
    yield b"\n]\n"


class Writer:
    def __init__(self, form: Form, contents: Collection[str]) -> None:
        """`contents` are the fields, other than the text, that some item has."""
        self._form = form
        self.keys = [key for key, part in _PARTS.items() if part[0] in ("text", *contents)]
        """Those of a task's data, but for its id and the user's own."""
        self._subject = self._tag_name(self.keys[0])

    def config(self) -> bytes:
        view = Element("View")
        for key in self.keys:
            content, tag, settings = _PARTS[key]
            if tag and content == "candidates":
                SubElement(view, "Header", value=key[-1])
            if tag:
                SubElement(view, tag, {"name": self._tag_name(key), "value": f"${key}"} | settings)
        for asked in self._form.asked:
            if not self._form.is_plain:
                # A $ would name a key of the task's data.
                heading = _in_xml(asked.prompt or asked.name).replace("$", "＄")
                SubElement(view, "Header", value=heading)
            view.append(self._control(asked))
        indent(view)
        return (tostring(view, "unicode") + "\n").encode()

    def _control(self, asked: Asked) -> Element:
        names = {"name": _in_xml(asked.name), "toName": self._subject}
        if not isinstance(asked, Question):
            return Element("TextArea", names, maxSubmissions="1")
        if asked.stars:
            return Element("Rating", names, maxRating=str(asked.stars))
        # A pair is a choice too, since Label Studio's own control has no tie.
        choices = Element("Choices", names | ({} if asked.exclusive else {"choice": "multiple"}))
        for name in asked.classes:
            SubElement(choices, "Choice", value=_in_xml(name))
        return choices

    def _tag_name(self, key: str) -> str:
        """No two tags may share one."""
        is_taken = any(asked.name == key for asked in self._form.asked)
        return self._tag_name(f"item_{key}") if is_taken else key

    def task(
        self, item: Item, other_data: dict[str, Any], answers: Sequence[Opinion]
    ) -> dict[str, Any]:
        content = {key: _content(item, key) for key in ("text", *self.keys)}
        annotations = list(map(self._annotation, answers))
        if gold := self._results(item.gold_values or {USUAL_NAME: item.gold}):
            annotations.append({"result": gold, "ground_truth": True})
        labels = {name: each.label for name, each in (item.labels or {}).items()}
        result = self._results(labels or {USUAL_NAME: item.label})
        prediction = {"model_version": "crowdwise", "score": item.confidence, "result": result}
        return {
            "data": {"id": item.id, **content, **{k: _exact(x) for k, x in other_data.items()}},
            "annotations": annotations,
            "predictions": [prediction] if result else [],
        }

    def _annotation(self, answer: Opinion) -> dict[str, Any]:
        # `completed_by` must be one of Label Studio's own users, whereas a result is kept as it is.
        who = answer.model_dump(mode="json", exclude={"values"}, exclude_none=True)
        results = [result | {"meta": who} for result in self._results(answer.values)]
        return {"result": results, "ground_truth": False}

    def _results(self, values: Mapping[str, Value | None]) -> list[dict[str, Any]]:
        return [
            {"from_name": _in_xml(asked.name), "to_name": self._subject} | _result(asked, value)
            for asked in self._form.asked
            if (value := values.get(asked.name)) is not None
        ]


def _result(asked: Asked, value: Value) -> dict[str, Any]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(asked, Question):
        return {"type": "textarea", "value": {"text": listed}}
    if asked.stars:
        return {"type": "rating", "value": {"rating": int(listed[0])}}
    return {"type": "choices", "value": {"choices": list(map(_in_xml, listed))}}


def _content(item: Item, key: str) -> Any:
    """Label Studio refuses a task that lacks a value for anything its config shows."""
    field = _PARTS[key][0]
    value = getattr(item, field)
    if field == "candidates":
        part = "system" if key.startswith("system") else "text"
        return getattr(value["ab".index(key[-1])], part) if value else ""
    return [each.model_dump() for each in value or ()] if field in TEXT_LISTS else value or ""


def _exact(value: Any) -> Any:
    """Label Studio's pages would round a long number, and its CSV export fails on one."""
    return str(value) if isinstance(value, int) and abs(value) > _EXACT_IN_DOUBLE else value


def _in_xml(name: str) -> str:
    """What XML cannot hold is spelled out, in the tasks too, so that they match the config."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], name)
