"""Every kind of content, as annotators, reviewers and managers see it."""

import pytest
from playwright.sync_api import expect

from tests.support.api import Project, ok
from tests.support.browser import MARKUP, NARROW, WIDE, check, click, item, press, visit
from tests.support.contents import picture, silence

ANSWER = f"""# Reversing a list

Use **slicing**, or see [the manual](https://docs.example.org/lists).

```python
def backwards(values):  # A copy, so that the caller's list stays as it was before the call
    return values[::-1] or "none" * 2
```

| Way | Copies |
|---|---|
| `reverse()` | no |

1. ![a chart](http://127.0.0.1:1/chart.png)
2. {MARKUP}
"""
RICH = {
    "id": "0",
    "text_format": "markdown",
    "fields": [
        {"name": MARKUP, "text": f"**Plain** {MARKUP}"},
        {"name": "main.py", "text": f"print('{MARKUP}')", "format": "code"},
    ],
    "messages": [
        {"role": "system", "content": "Be *brief*."},
        {"role": "user", "content": "How do I reverse a list?"},
    ],
    "candidates": [{"system": "first-model", "text": ANSWER}, {"system": "other", "text": "No."}],
}


@pytest.fixture
def sit(http, site, new_page):
    def sit(*items):
        project = Project(http, site, items, strategy="random")
        desk = new_page(site.url)
        desk.goto(f"{site.url}/invite#{project.hire().token}")
        return project, desk

    return sit


def test_texts_are_shown_apart_and_their_markup_stays_text(sit, page):
    project, desk = sit(RICH)

    expect(item(desk).locator("strong")).to_have_text("slicing")
    expect(item(desk).locator("h2")).to_have_text([MARKUP, "main.py", "system", "user", "A", "B"])
    assert item(desk).inner_text().count(MARKUP) == 4
    expect(item(desk).locator("img, b, script")).to_have_count(0)
    assert "first-model" not in desk.content()
    for size, shared in ((WIDE, "y"), (NARROW, "x")):
        desk.set_viewport_size(size)
        first, second = (side.bounding_box() for side in desk.locator(".candidate").all())
        assert first[shared] == second[shared]
    check(desk, "content")

    visit(page, project, "items")
    expect(page.get_by_role("link", name="**Plain** <img")).to_be_visible()
    visit(page, project, "item?id=0")
    click(page, "Withdraw")
    expect(page.get_by_role("button", name="Put back")).to_be_visible()
    expect(page.get_by_role("heading", name="A: first-model")).to_be_visible()
    check(page, "content-item")


def test_a_reviewer_and_a_judge_get_the_same_content(http, site, new_page, bucket):
    sound = bucket.put("s3://media/short.wav", silence(1))
    project = Project(http, site, [RICH | {"audio_url": sound}])
    project.hire().label("spam")
    project.bring(("0", "someone", "ham"))
    person = project.hire(reviewer=True)
    ok(project.post("audits", size=1, annotator_id=person.id), 201)

    for path in ("review", "audit"):
        desk = new_page(site.url)
        desk.goto(f"{site.url}/{path}#{person.token}")
        expect(item(desk).locator("strong")).to_have_text("slicing")
        expect(desk.locator("audio")).to_have_js_property("duration", 1)
        assert "first-model" not in desk.content()


def test_what_is_too_long_to_render_is_shown_as_written(sit):
    _, desk = sit({"id": "0", "text": "**long** " * 12_000, "text_format": "markdown"})
    expect(item(desk)).to_contain_text("**long**")


def test_audio_in_a_bucket_plays_and_seeks_by_keys(sit, bucket, page):
    files = {
        "audio_url": bucket.put("s3://media/call.wav", silence(600)),
        "image_url": bucket.put("s3://media/wave.png", picture("ham", size=(300, 60))),
    }
    project, desk = sit({"id": "0", **files})
    audio = desk.locator("audio")
    expect(audio).to_have_js_property("duration", 600)

    for key in "..,":
        press(desk, key)
    expect(audio).to_have_js_property("currentTime", 5)
    audio.evaluate("(audio) => (audio.currentTime = 400)")
    press(desk, "Space")
    desk.wait_for_function("() => document.querySelector('audio').currentTime > 400")
    check(desk, "audio")
    click(desk, "Back 5 s")
    click(desk, "Flag")
    for key in ("Control+Space", ".", "Space"):
        desk.keyboard.press(key)
    expect(audio).to_have_js_property("paused", True)
    expect(desk.get_by_role("textbox")).to_have_value(". ")
    click(desk, "Cancel")
    click(desk, "Play or pause")
    expect(audio).to_have_js_property("paused", False)
    audio.focus()
    press(desk, "2")
    expect(desk.get_by_text("All done")).to_be_visible()
    expect(audio).to_have_js_property("paused", True)
    assert project.item()["label"] == "ham"

    visit(page, project, "items")
    expect(page.locator(".thumb")).to_have_js_property("naturalWidth", 300)
    visit(page, project, "item?id=0")
    expect(page.locator("audio")).to_have_js_property("duration", 600)
    expect(page.locator("#content img")).to_have_js_property("naturalWidth", 300)
    check(page, "audio-item")


def test_audio_that_does_not_load_cannot_be_labelled(sit, bucket):
    _, desk = sit({"id": "0", "audio_url": "s3://media/absent.wav"})

    expect(item(desk)).to_contain_text("it has no such file")
    expect(desk.get_by_role("button", name="Load it again")).to_be_visible()
    expect(desk.get_by_role("button", name="spam")).to_be_hidden()
