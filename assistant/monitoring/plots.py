"""Stacked bar charts, laid out here and drawn by templates/monitoring/plot.html. Pages need no script for them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.template.defaultfilters import floatformat

SIZE = 1000  # Of the drawing's sides, which the page stretches.


class Series(NamedTuple):
    name: str
    tone: str  # A colour's name in overview.css.
    values: Sequence[Any]


def counted(value: Any) -> str:
    return floatformat(value, "0g")


@dataclass(frozen=True)
class Plot:
    title: str
    summary: str
    heading: str  # Of the labels.
    labels: Sequence[str]
    series: Sequence[Series]
    written: Callable[[Any], str] = counted

    @property
    def top(self) -> float:
        """The least round number that no bar passes. The middle line is round too, and whole for counts."""
        peak = float(max(map(sum, self._columns())))
        least = 2 if self.written is counted else 0.02
        unit = 10 ** math.floor(math.log10(max(peak, least)))
        return float(next(top for step in (1, 2, 4, 6, 8, 10) if (top := step * unit) >= max(peak, least)))

    @property
    def is_empty(self) -> bool:
        return not any(map(any, self._columns()))

    def ticks(self) -> list[str]:
        return [self.written(tick) for tick in (self.top, self.top / 2, 0)]

    def axis(self) -> Sequence[str]:
        return self.labels if self.labels_every_bar else [self.labels[0], self.labels[-1]]

    @property
    def labels_every_bar(self) -> bool:
        return len(self.labels) <= 6

    def legend(self) -> list[dict[str, str]]:
        return [{"name": each.name, "tone": each.tone, "total": self.written(sum(each.values))} for each in self.series]

    def rows(self) -> list[tuple[str, list[str]]]:
        return [
            (label, [*map(self.written, column)]) for label, column in zip(self.labels, self._columns(), strict=True)
        ]

    def boxes(self) -> list[dict[str, str]]:
        boxes, pitch, scale = [], SIZE / len(self.labels), SIZE / self.top
        for place, column in enumerate(self._columns()):
            y = float(SIZE)
            for series, value in zip(self.series, column, strict=True):
                if value:
                    height = max(float(value) * scale, 5)  # So that one among thousands still shows.
                    y -= height
                    sides = {"x": (place + 0.1) * pitch, "y": y, "width": 0.8 * pitch, "height": height}
                    says = f"{self.labels[place]} · {series.name}: {self.written(value)}"
                    boxes.append(
                        {name: f"{at:.1f}" for name, at in sides.items()} | {"tone": series.tone, "says": says}
                    )
        return boxes

    def _columns(self) -> list[tuple[Any, ...]]:
        return list(zip(*(series.values for series in self.series), strict=True))
