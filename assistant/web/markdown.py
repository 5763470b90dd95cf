"""A model's Markdown as HTML that runs nothing and loads nothing."""

import re
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from approvals.base.markdown_budget import Budget, TooComplex, budgeted
from approvals.base.markdown_chinese import LinkFinder, emphasis_without_spaces

# Some lexers slow down badly on odd input, so only common languages get colours, and only this much of a text.
LANGUAGES = re.compile(
    r"(?:ba|z)?sh|shell|console|powershell|ps1|bat|c|cpp|c\+\+|csharp|c[s#]|s?css|diff|docker(?:file)?|go(?:lang)?"
    r"|graphql|hcl|terraform|html|xml|http|ini|toml|yaml|json|java|kotlin|scala|javascript|typescript|[jt]sx?|lua"
    r"|make(?:file)?|markdown|md|nginx|php|python3?|py|r|ruby|rb|rust|rs|sql|swift"
)
HIGHLIGHT_LIMIT = 20_000
ODD_CODE = re.compile(r"^.{500}|\s{100}", re.MULTILINE)  # The C lexer takes a minute for 19,000 empty lines.
STREAMED_LIMIT = 50_000  # Past this many characters, an answer stays plain until it is finished.
LONGEST_HEADING = 40
EXPORT_STEPS = 300_000
FORMATTER = HtmlFormatter(nowrap=True)

FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
HEADING = re.compile(r"#{1,6}\s")
LIST_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s")

Tokens = Sequence[Token]


def destination(url: str) -> str:
    """Where a link leads, as a reader can judge it; or "" for one that may not be a link at all."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "mailto":
            return parts.path
        return (parts.hostname or "") if parts.scheme in ("http", "https") else ""
    except ValueError:
        return ""


@lru_cache(maxsize=128)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


class Renderer(RendererHTML):
    """Each method renders the token of its name."""

    def fence(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        code, language = tokens[idx].content, tokens[idx].info.strip().partition(" ")[0][:30]
        html, coloured = escape(code), env.get("coloured", 0) + len(code)
        modest = coloured <= HIGHLIGHT_LIMIT and not ODD_CODE.search(code)
        if modest and LANGUAGES.fullmatch(name := language.lower()) and (lexer := _lexer(name)):
            html, env["coloured"] = highlight(code, lexer, FORMATTER), coloured
        head = f'<div class="code-head">{escape(language)}</div>'
        return f'<div class="code">{head}<pre tabindex="0"><code>{html}</code></pre></div>\n'

    code_block = fence

    def image(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        # Loading an image would send its URL, and whatever the model put in it, without a click.
        label = ": ".join(filter(None, [_("Image not shown"), tokens[idx].content]))
        return f'<span class="no-image">{escape(label)}</span>'

    def link_open(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        env["depth"] = env.get("depth", 0) + 1
        if env["depth"] > 1:  # An address inside a link's text is only text, or its host would pass for the link's.
            return ""
        url = str(tokens[idx].attrs["href"])
        shown = tokens[idx + 1].content
        plain = shown == destination(url) or (shown == url and "@" not in url)
        env["host"] = "" if plain and tokens[idx + 2].type == "link_close" else destination(url)
        return f'<a href="{escape(url)}" target="_blank">'

    def link_close(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        env["depth"] -= 1
        if env["depth"]:
            return ""
        return f'</a> <span class="host">({escape(env["host"])})</span>' if env["host"] else "</a>"

    def table_open(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        env["headings"], env["cells"] = [], 0
        return '<div class="table-scroll" tabindex="0"><table>'

    def table_close(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return "</table></div>\n"

    def th_open(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        env["headings"].append("".join(piece.content for piece in tokens[idx + 1].children or ())[:LONGEST_HEADING])
        return f"<th{_alignment(tokens[idx])}>"

    def td_open(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        # A phone shows each row of a wide table as a block, with its heading before each value.
        heading = env["headings"][env["cells"] % len(env["headings"])]
        env["cells"] += 1
        return f'<td{_alignment(tokens[idx])} data-heading="{escape(heading)}">'


def _alignment(cell: Token) -> str:
    # The parser aligns with a style attribute, which the content security policy forbids.
    side = str(cell.attrs.get("style", "")).removeprefix("text-align:")
    return f' class="{side}"' if side else ""


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(destination(url))


PARSER = Parser("js-default", {"html": False, "breaks": True, "linkify": True}, renderer_cls=Renderer).use(budgeted)
PARSER.use(emphasis_without_spaces)
PARSER.linkify = LinkFinder(options={"fuzzy_link": False, "fuzzy_email": False})  # README.md is no host.

VIEWER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").use(budgeted)

# A second line of defence, should the parser ever let something through.
CLEANER = nh3.Cleaner(
    tags={"a", "blockquote", "br", "code", "div", "em", "hr", "li", "ol", "p", "pre", "s", "span", "strong", "ul"}
    | {"h1", "h2", "h3", "h4", "h5", "h6", "table", "tbody", "td", "th", "thead", "tr"},
    attributes={"*": {"class", "tabindex"}, "a": {"href", "target"}, "ol": {"start"}, "td": {"data-heading"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def render(*blocks: str) -> SafeString:
    """From the first block that is too much work, the text is shown as it was written."""
    html, env = [], {"budget": Budget()}
    for number, block in enumerate(blocks):
        try:
            html.append(CLEANER.clean(PARSER.render(block, env)) if block else "")
        except TooComplex:
            html.append(f'<div class="verbatim">{escape("".join(blocks[number:]))}</div>')
            break
    return mark_safe("".join(html))


def inert(text: str) -> str:
    """Markdown in which another viewer, one that shows images and HTML, finds neither.

    Code stays as it is, unless the text is too much work to parse.
    """
    lines, budget = re.split(r"\r\n?|\n", text), Budget(EXPORT_STEPS)
    try:
        while live := [t.map for t in VIEWER.parse("\n".join(lines), {"budget": budget}) if t.map and _loads(t)]:
            for start, end in {tuple(span) for span in live}:
                lines[start:end] = map(_defused, lines[start:end])
    except TooComplex:
        return _defused("\n".join(lines))
    return "\n".join(lines)


def _defused(text: str) -> str:
    return text.replace("<", "&lt;").replace("![", "!\\[")


def _loads(token: Token) -> bool:
    return token.type in ("image", "html_block", "html_inline") or any(map(_loads, token.children or ()))


class Splitter:
    """Cuts an answer that is still arriving into finished blocks, so that each is rendered once.

    The cuts do not depend on how the text was chunked. They are only good enough for the moment:
    the finished answer is rendered again as a whole.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []  # The whole lines of the open block.
        self.partial = ""
        self.taken = 0  # Characters, in whole lines.
        self.fence = ""  # What opened the code block that is open, if one is.

    @property
    def open(self) -> str:
        return "".join(self.lines[1:] if self.fence else self.lines) + self.partial

    def feed(self, text: str) -> list[str]:
        """The blocks that `text` finishes. It is empty when `open` has only grown by `text`."""
        if "\n" not in text:
            self.partial += text
            return []
        *lines, self.partial = (self.partial + text).split("\n")
        return [block for line in lines for block in self._take(line + "\n")]

    def _take(self, line: str) -> list[str]:
        self.taken += len(line)
        if self.taken > STREAMED_LIMIT:
            self.lines.append(line)
            return []
        if self.fence:
            self.lines.append(line)
            if not (line.strip().startswith(self.fence) and not line.strip().strip(self.fence[0])):
                return []
            self.fence = ""
            return [self._cut()]
        fence = FENCE.match(line)
        finished = [self._cut()] if fence or LIST_ITEM.match(line) else []
        self.fence = fence[1] if fence else ""
        self.lines.append(line)
        return [*finished, self._cut()] if line.isspace() or HEADING.match(line) else finished

    def _cut(self) -> str:
        block, self.lines = "".join(self.lines), []
        return "" if block.isspace() else textwrap.dedent(block)
