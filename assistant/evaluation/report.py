"""Adding the jobs' entries up."""

from collections.abc import Iterator, Sequence
from typing import Any

Entry = dict[str, Any]
COUNTS = ("done", "input_tokens", "cacheable_tokens", "cached_tokens", "output_tokens", "seconds")


def total(entries: Sequence[Entry]) -> Entry:
    costs = [entry["cost"] for entry in entries if entry["cost"] is not None]
    sums = {name: round(sum(entry[name] for entry in entries), 1) for name in COUNTS}
    return {"jobs": len(entries), **sums, "cost": round(sum(costs), 6) if costs else None}


def table(entries: Sequence[Entry]) -> Iterator[dict[str, str]]:
    """A row for each area, and one for all."""
    areas = {entry["area"]: [other for other in entries if other["area"] == entry["area"]] for entry in entries}
    for area, own in (areas | {"all": list(entries)}).items():
        sums = total(own)
        yield {
            "area": area,
            "done": f"{sums['done']} of {sums['jobs']}",
            "input_tokens": f"{sums['input_tokens']:,}",
            "cacheable": f"{sums['cacheable_tokens'] / max(sums['input_tokens'], 1):.0%}",
            "cached": f"{sums['cached_tokens'] / max(sums['input_tokens'], 1):.0%}",
            "output_tokens": f"{sums['output_tokens']:,}",
            "cost": "no prices" if sums["cost"] is None else f"{sums['cost']:.4f}",
            "time": f"{sums['seconds']:.0f} s",
        }
