"""Bar charts. Widths are percentages, so a chart fits any window and its text keeps its size."""

from collections.abc import Callable, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

PLOT_TOP, PLOT_BOTTOM = 10, 160
_LABELS = 5


class Bar(NamedTuple):
    series: int
    x: float
    width: float
    y: float
    height: float
    hint: str


class Chart(NamedTuple):
    series: Sequence[str]
    bars: list[Bar]
    levels: list[tuple[float, str]]
    labels: list[tuple[float, str]]


def _step(peak: float) -> float:
    """The distance between two of three lines: 1, 2 or 5 times a power of ten, and no less than 1."""
    half = max(peak / 2, 1)
    power = 10 ** floor(log10(half))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= half)


def stacked(days: Sequence[str], series: dict[str, Sequence[float]], show: Callable[[float], str] = str) -> Chart:
    stacks = list(zip(*series.values(), strict=True))
    step = _step(max(map(sum, stacks), default=0))
    scale, slot = (PLOT_BOTTOM - PLOT_TOP) / (2 * step), 100 / max(len(days), 1)
    bars: list[Bar] = []
    for at, stack in enumerate(stacks):
        y = float(PLOT_BOTTOM)
        for number, (name, value) in enumerate(zip(series, stack, strict=True)):
            if value:
                height = max(value * scale, 1)
                y -= height
                hint = f"{days[at]}, {name.lower()}: {show(value)}"
                bars.append(Bar(number, round((at + 0.15) * slot, 3), round(0.7 * slot, 3), y, height, hint))
    every = ceil(len(days) / _LABELS) or 1
    return Chart(
        list(series),
        bars,
        [(PLOT_BOTTOM - line * step * scale, show(line * step) if line else "0") for line in range(3)],
        [(round((at + 0.5) * slot, 3), days[at]) for at in range(every // 2, len(days), every)],
    )
