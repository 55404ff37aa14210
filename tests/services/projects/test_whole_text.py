"""Whatever reads an item's text reads its fields, messages and candidates too."""

import pytest

from crowdwise.schemas.items import Content
from crowdwise.services.work.timing import reading_time
from tests.support.api import ok
from tests.support.contents import LABELS, content, predicted_labels

HOLDERS = {
    "fields": lambda text: [{"name": "Subject", "text": text}],
    "messages": lambda text: [{"role": "user", "content": text}],
    "candidates": lambda text: [{"system": "m1", "text": ""}, {"system": "m2", "text": text}],
}


def test_search_finds_every_text_and_nothing_around_it(new_project):
    items = [
        {"id": str(n), kind: hold(f'Say "{n}0%"')} for n, (kind, hold) in enumerate(HOLDERS.items())
    ]
    project = new_project(items)

    def found(search):
        return [item["id"] for item in ok(project.get("items", search=search))["results"]]

    assert found('say "') == ["0", "1", "2"]
    assert found("10%") == ["1"]
    assert found("content") == found("m2") == found("S%y") == []


def test_the_classifier_learns_from_a_chat_and_reads_a_field(new_project):
    texts = [content("text", n)["text"] for n in range(16)]
    chats = map(HOLDERS["messages"], texts)
    project = new_project(
        [{"id": str(n), "messages": chat, "gold": LABELS[n % 2]} for n, chat in enumerate(chats)]
    )
    project.retrain()

    asked = [{"fields": HOLDERS["fields"](text)} for text in ("a prize", "lunch")]
    assert predicted_labels(project, *asked) == ["spam", "ham"]


@pytest.mark.parametrize("kind", HOLDERS)
def test_each_takes_as_long_to_read_as_a_text(kind):
    text = "word " * 50
    held = Content(**{kind: HOLDERS[kind](text)})
    assert reading_time(held) == reading_time(Content(text=text)) > reading_time(Content())
