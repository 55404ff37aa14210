"""Users' Markdown and code as HTML that runs nothing and loads nothing."""

from functools import cache
from html import escape
from typing import Any

import nh3
import pygments
from markdown_it import MarkdownIt
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_all_lexers, get_lexer_by_name

from crowdwise.schemas.contents import TextField

# Some lexers take quadratic time, so longer code stays uncoloured.
_MOST_COLOURED = 20_000
_DEEPEST = 20
_PAGE_HEADINGS = 2

_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "ol": {"start"}, "span": {"class"}},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


def to_html(field: TextField) -> str:
    """Code is coloured if the field is named after its language or its file."""
    if field.format == "markdown":
        return _cleaner.clean(_markdown(field.text))
    code = _coloured(field.text, field.name if field.format == "code" else "")
    return _cleaner.clean(f"<pre><code>{code}</code></pre>")


def _markdown(text: str) -> str:
    options = {"html": False, "breaks": True, "highlight": _coloured, "maxNesting": _DEEPEST}
    # A long address that is referred to again and again would make gigabytes of a short text.
    parser = MarkdownIt("js-default", options).disable("reference")
    if _most_cells(text) > 2 * len(text):
        parser.disable("table")
    parser.add_render_rule("image", _picture_in_words)
    tokens = parser.parse(text)
    for token in tokens:
        if token.level >= _DEEPEST - 1:
            # The parser has dropped whatever lies deeper.
            return f"<pre><code>{escape(text)}</code></pre>"
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + _PAGE_HEADINGS, 6)}"
    return str(parser.renderer.render(tokens, parser.options, {}))


def _most_cells(text: str) -> int:
    """Short rows are filled up, so a small table can have millions."""
    blocks = (block.splitlines() for block in text.split("\n\n") if "|" in block)
    return sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)


def _picture_in_words(_renderer: Any, tokens: Any, position: int, *_: Any) -> str:
    """Loading it would tell its host who reads the item."""
    token = tokens[position]
    return f"<i>[picture: {escape(token.content or token.attrs['src'])}]</i>"


def _coloured(code: str, language: str, _attributes: str = "") -> str:
    known = _languages().get(language.lower().rpartition(".")[2])
    if known is None or len(code) > _MOST_COLOURED:
        return escape(code)
    lexer = get_lexer_by_name(known, stripnl=False)
    return pygments.highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="code-"))


@cache
def _languages() -> dict[str, str]:
    """By name and by files' ending. Pygments itself searches every package for an unknown one."""
    lexers = [(names, files) for _, names, files, _ in get_all_lexers(plugins=False) if names]
    endings = {file.removeprefix("*."): names[0] for names, files in lexers for file in files}
    return endings | {name: name for names, _ in lexers for name in names}
