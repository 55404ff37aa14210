import pytest

from crowdwise.formats.writing.markup import to_html
from crowdwise.schemas.contents import TextField
from tests.support.api import refused


def html(text, kind="markdown", name="text"):
    return to_html(TextField(name=name, text=text, format=kind)).strip()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**a** <b onclick=x>", "<strong>a</strong> &lt;b onclick=x&gt;"),
        ("[a](javascript:alert(1))", "[a](javascript:alert(1))"),
        ("![<b>](http://localhost/a.png)", "<i>[picture: &lt;b&gt;]</i>"),
        ("[a](/api/v1/tokens)", '<a target="_blank" rel="noopener noreferrer">a</a>'),
    ],
)
def test_markdown_runs_nothing_and_loads_nothing(text, shown):
    assert html(text) == f"<p>{shown}</p>"


def test_code_is_coloured_by_its_fence_or_its_fields_name():
    keyword = '<span class="code-k">pass</span>'
    assert keyword in html("```python\npass\n```")
    assert keyword in html("pass", "code", "src/main.py")
    assert html("pass <b>", "code", "Answer") == "<pre><code>pass &lt;b&gt;</code></pre>"


@pytest.mark.parametrize(
    "text",
    [
        f"[a]: http://localhost/{'a' * 500}\n\n{'[a] ' * 100}end",
        f"{'|a' * 100}\n{'|-' * 100}\n" + "a\n" * 100 + "end",
        f"{'>' * 100} end",
    ],
    ids=["references", "short rows", "deep"],
)
def test_odd_markdown_neither_swells_nor_loses_its_text(text):
    assert "end" in html(text)
    assert len(html(text)) < 10 * len(text)


def test_too_much_is_not_rendered(manager):
    texts = [{"name": "a", "text": "*" * 50_001, "format": "markdown"}] * 2
    assert refused(manager.post("/renderings", texts=texts), 413, "100,000 characters")
