"""Inline SVG. Colours and fonts come from the style sheet, and `Markup.format` escapes all text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from sparsefs_spark.report.formats import clipped, percent
from sparsefs_spark.report.spreads import MOST_RANGES, Spread

WIDTH, HEIGHT = 260, 176
LEFT, RIGHT, TOP, BOTTOM = 40, 10, 8, 36  # a line plot's margins
BAR_STEP, BAR_HEIGHT, LETTER = 21, 15, 6.5


@dataclass(frozen=True)
class Axis:
    """The values at an axis's two ends, and the labels along it."""

    low: float
    high: float
    ticks: dict[float, str]
    title: str = ""

    def place(self, values: Sequence[float] | np.ndarray, start: float, end: float) -> list[float]:
        return np.interp(np.asarray(values), (self.low, self.high), (start, end)).round(1).tolist()


@dataclass(frozen=True)
class Point:
    """A value with its interval, and the text shown on pointing at it."""

    x: float
    y: float
    low: float
    high: float
    tip: str


def round_axis(low: float, high: float, *, least_step: float = 0, title: str = "") -> Axis:
    """An axis that covers `low` to `high` in about four round steps."""
    rough = max((high - low) / 5, least_step) or abs(high) / 10 or 0.1
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    last = math.ceil(high / step)
    ticks = [step * place for place in range(min(math.floor(low / step), last - 1), last + 1)]
    return Axis(ticks[0], ticks[-1], {tick: f"{tick:.6g}" for tick in ticks}, title)


def share_axis(percents: Sequence[float]) -> Axis:
    """A logarithmic axis of the share of the features: a point's `x` is the log₁₀ of its percentage."""
    low, high = math.log10(min(percents)) - 0.05, math.log10(max(percents)) + 0.05
    factors = (1, 2, 5) if high - low < 2.2 else (1,)
    ticks = [factor * 10.0**power for power in range(-8, 3, 1 if high - low < 5.2 else 2) for factor in factors]
    labels = {math.log10(tick): f"{tick:g}%" for tick in ticks if low <= math.log10(tick) <= high}
    return Axis(low, high, labels, "share of the features kept")


def line_plot(
    label: str,
    points: Sequence[Point],
    x: Axis,
    y: Axis,
    baseline: Point | None = None,
    size: tuple[int, int] = (WIDTH, HEIGHT),
) -> Markup:
    """A curve in the band of its intervals, over a level `baseline` in its own."""
    right, bottom = size[0] - RIGHT, size[1] - BOTTOM
    parts = _frame(x, y, right, bottom)
    if baseline:
        level, low, high = y.place([baseline.y, baseline.low, baseline.high], bottom, TOP)
        parts.append(f'<path class="base-band" d="M{LEFT} {low}H{right}V{high}H{LEFT}z"/>')
        parts.append(f'<path class="base" d="M{LEFT} {level}H{right}"/>')
    xs = x.place([point.x for point in points], LEFT, right)
    ys, lows, highs = (y.place([getattr(p, name) for p in points], bottom, TOP) for name in ("y", "low", "high"))
    parts.append(f'<polygon class="band" points="{_pairs(xs + xs[::-1], lows + highs[::-1])}"/>')
    parts.append(f'<polyline class="curve" points="{_pairs(xs, ys)}"/>')
    dot = Markup('<circle cx="{}" cy="{}" r="2.6"><title>{}</title></circle>')
    parts += [dot.format(*place, point.tip) for *place, point in zip(xs, ys, points, strict=True)]
    return _svg(label, *size, parts)


def _frame(x: Axis, y: Axis, right: int, bottom: int) -> list[str]:
    parts = [_text((LEFT + right) / 2, bottom + BOTTOM - 2, x.title, "middle")]
    for place, label in zip(y.place(list(y.ticks), bottom, TOP), y.ticks.values(), strict=True):
        parts += [f'<path class="rule" d="M{LEFT} {place}H{right}"/>', _text(LEFT - 5, place + 3.5, label, "end")]
    for place, label in zip(x.place(list(x.ticks), LEFT, right), x.ticks.values(), strict=True):
        parts += [f'<path class="rule" d="M{place} {bottom}v4"/>', _text(place, bottom + 18, label, "middle")]
    return parts


def shades(spread: Spread) -> list[int]:
    """The shade of each range of values, from light to dark."""
    ranges = len(spread.ranges)
    return [3] if ranges == 1 else [place * (MOST_RANGES - 1) // (ranges - 1) for place in range(ranges)]


def bar_plot(label: str, spread: Spread) -> Markup:
    """A bar for each class, as long as the share of its rows that are not zero, and divided by value."""
    names, totals = [clipped(name, 13) for name in spread.classes], spread.shares.sum(1)
    left = LETTER * max(map(len, names)) + 9
    widths = spread.shares / totals.max() * (WIDTH - left - 58)
    parts: list[str] = []
    for place, name in enumerate(names):
        start, top = left, place * BAR_STEP + 3
        for shade, width, share in zip(shades(spread), widths[place].tolist(), spread.shares[place], strict=True):
            if share:
                box = f'x="{start:.1f}" y="{top}" width="{max(width, 0.5):.1f}" height="{BAR_HEIGHT}"'
                parts.append(Markup(f'<rect class="v{shade}" {box}><title>{{}}</title></rect>').format(percent(share)))
                start += width
        total = percent(round(totals[place], 12))
        parts += [_text(left - 6, top + 11.5, name, "end"), _text(start + 5, top + 11.5, total, "start")]
    height = len(names) * BAR_STEP
    return _svg(label, WIDTH, height, [*parts, f'<path class="rule" d="M{left} 0v{height}"/>'])


def _pairs(xs: list[float], ys: list[float]) -> str:
    return " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{Markup.escape(text)}</text>'


def _svg(label: str, width: int, height: int, parts: list[str]) -> Markup:
    frame = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(width, height, label, Markup("".join(parts)))
