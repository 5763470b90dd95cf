"""Writing into a mail's text what its formatting means: columns, struck-out words, powers, quotations and pictures."""

import re
from xml.etree.ElementTree import Element

BLOCKS = {
    "p",
    "div",
    "br",
    "ul",
    "ol",
    "li",
    "pre",
    "blockquote",
    "center",
    "hr",
    *(f"h{level}" for level in range(1, 7)),
}
MARKS = {
    "s": ("~~", "~~"),
    "del": ("~~", "~~"),
    "strike": ("~~", "~~"),
    "sup": ("^", ""),
    "blockquote": ("[Quoted:] ", ""),
}
STRUCK = re.compile(r"text-decoration[\w-]*\s*+:[^;]{0,40}line-through", re.IGNORECASE)
HIDDEN = re.compile(r"display\s*+:\s*+none", re.IGNORECASE)
WIDEST, MOST_FILLERS = 50, 20_000


def spelled_out(root: Element) -> Element:
    fillers = MOST_FILLERS
    for element in list(root.iter()):
        marks = MARKS["s"] if STRUCK.search(element.get("style", "")) else MARKS.get(element.tag)
        if marks and (len(element) or (element.text or "").strip()):
            _wrap(element, *marks)
        if element.tag == "img" and (alt := element.get("alt", "").strip()):
            element.tag, element.text = "span", f" [Picture: {alt}] "
        elif element.tag == "ol" and (first := element.find("li")) is not None:
            first.set("number", str(_number(element, "start", 10**6)))
        elif element.tag == "table" and element.find(".//table") is None:  # One that holds another is only layout.
            fillers -= _keep_columns(element, fillers)
    return root


def _wrap(element: Element, before: str, after: str) -> None:
    element.text = before + (element.text or "")
    if len(element):
        element[-1].tail = (element[-1].tail or "") + after
    else:
        element.text += after


def _number(element: Element, name: str, most: int) -> int:
    given = element.get(name, "").strip()
    return min(int(given), most) if given.isascii() and given.isdecimal() and len(given) < 8 else 1


def _keep_columns(table: Element, most_fillers: int) -> int:
    """Each row on one line, with a bar for each cell, also an empty or a merged one. Gives how many it filled in."""
    rows = [
        [cell for cell in row if cell.tag in ("td", "th") and not HIDDEN.search(cell.get("style", ""))]
        for row in table.iter("tr")
    ]
    taken: dict[int, int] = {}  # By column: the last row that a cell from above reaches into.
    filled = 0
    for number, cells in enumerate(rows if max(map(len, rows), default=0) > 1 else ()):
        column = 0
        for cell in cells:
            start = column
            while taken.get(column, -1) >= number:
                column += 1
            above, width = column - start, max(_number(cell, "colspan", WIDEST), 1)
            taken |= dict.fromkeys(range(column, column + width), number + _number(cell, "rowspan", 1000) - 1)
            column += width
            if (filled := filled + above + width - 1) > most_fillers:
                above, width = 0, 1
            for inner in cell.iter():
                if inner.tag in BLOCKS:
                    inner.tag, inner.text, inner.tail = "span", f" {inner.text or ''}", f" {inner.tail or ''}"
            _wrap(cell, "| " * (above + 1), " |" * (width - 1 + (cell is cells[-1])))
    return filled
