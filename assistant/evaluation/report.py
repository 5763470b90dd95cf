"""Adding the jobs' entries up."""

from collections.abc import Iterator, Sequence
from typing import Any

Entry = dict[str, Any]
COUNTS = ("done", "input_tokens", "cacheable_tokens", "cached_tokens", "output_tokens", "cost", "seconds")


def total(entries: Sequence[Entry]) -> Entry:
    return {"jobs": len(entries)} | {name: round(sum(entry[name] for entry in entries), 6) for name in COUNTS}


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
            "cost": f"{sums['cost']:.4f}" if sums["cost"] else "no prices",
            "time": f"{sums['seconds']:.0f} s",
        }
