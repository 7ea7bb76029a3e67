"""Users' Markdown as HTML that can run nothing, load nothing and pose as no part of the page."""

import re
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
# Short rows are filled up, and a reference is repeated at each use, so a few lines can grow into many megabytes.
_SPARING_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable(["image", "reference"])
_MOST_CELLS, _MOST_REPEATED = 20_000, 500_000
_TAGS = "a blockquote br code em h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
_CLEANER = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow ugc",
    # What scrolls must be within the keyboard's reach.
    set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
)


def markdown(text: str) -> Markup:
    tokens = _parsed(text)
    for token in tokens:
        if token.type.startswith("heading"):
            # The page has the first two levels.
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return Markup(_CLEANER.clean(_PARSER.renderer.render(tokens, _PARSER.options, {})))


def _parsed(text: str) -> list[Token]:
    lines, found = re.split("\r\n?|\n", text), dict[str, Any]()
    if len(lines) * max(line.count("|") for line in lines) <= _MOST_CELLS:
        tokens = _PARSER.parse(text, found)
        longest = max((len(each["href"] + each["title"]) for each in found.get("references", {}).values()), default=0)
        if longest * text.count("[") <= _MOST_REPEATED:
            return tokens
    return _SPARING_PARSER.parse(text)
