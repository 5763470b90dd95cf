"""A result's text for the model: the marks around what others wrote, and its limit."""

from approvals.base.phrases import told_as

RESULT_LIMIT = 30_000


def as_data(text: str) -> str:
    """Mark text that others wrote. It cannot close the mark itself; in JSON, the escape even means the same."""
    inside = text.replace("</data", "<\\/data")
    return told_as(text, f"<data>{_cut(inside, RESULT_LIMIT - len('<data></data>'))}</data>")


def unmarked(result: str) -> str:
    """A result without the marks that tell the model it is data."""
    before, mark, rest = result.partition("<data>")
    inside, end, after = rest.rpartition("</data>")
    return before + inside.replace("<\\/data", "</data") + after if mark and end else result


def cut_result(result: str, limit: int = RESULT_LIMIT) -> str:
    """A mark that the cut leaves open is closed, or all that follows would count as data."""
    if len(result) <= limit:
        return result
    short = _cut(result, limit - len("</data>"))
    return short + "</data>" if short.rfind("<data>") > short.rfind("</data>") else short


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    notice = f"\n[Cut here: the whole was {len(text):,} characters. Ask for less at a time.]"
    return text[: max(limit - len(notice), 0)] + notice
