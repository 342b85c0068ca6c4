"""The rates, clocks, temperatures, power and errors of a soak, over time."""

import math
from collections.abc import Sequence
from itertools import accumulate

from ..results import Run, Timeline
from . import canvas
from .canvas import COLOURS, DASHES, Legend, Plot, key

# Each panel has a series' name, a title, a unit and the factor that gives that unit.
PANELS = [
    ("memory_rate", "Memory traffic", "GB/s", 1e-9),
    ("arithmetic_rate", "Arithmetic", "GFLOP/s", 1e-9),
    ("link_rate", "Link to the host", "GB/s", 1e-9),
    ("peer_link_rate", "Link to the next GPU", "GB/s", 1e-9),
    ("running_clock_hz", "Clock", "MHz", 1e-6),
    ("watts", "Power", "W", 1),
    ("celsius", "Temperature", "°C", 1),
    ("memory_celsius", "Temperature of the memory", "°C", 1),
    ("errors", "Wrong results and ECC errors", "since the start", 1),
]
CAPTION = (
    "Each point is the mean of one interval. Memory traffic and arithmetic take turns, and each "
    "rate is that of its own turns. A link's rate adds both directions."
)


def values_of(timeline: Timeline, name: str) -> list[float]:
    """An interval without a value is NaN, which leaves a gap in the line."""
    values = [math.nan if value is None else value for value in timeline.series.get(name, [])]
    if name != "errors":
        return values
    totals = accumulate(0 if math.isnan(value) else value for value in values)
    return [total + 0 * value for total, value in zip(totals, values, strict=True)]


def draw(subject: str, timelines: list[Timeline], run: Run, runs: Sequence[Run]) -> list[Plot]:
    shown = [panel for panel in PANELS if any(panel[0] in line.series for line in timelines)]
    if not shown:
        return []
    name, title = canvas.own(f"Soak of {subject}", run, runs)
    figure, panels = canvas.new_figure(title, [], len(shown), height=2.4)
    seconds = max(
        line.interval_seconds * len(s) for line in timelines for s in line.series.values()
    )
    step, time_unit = (3600, "h") if seconds > 7200 else (60, "min") if seconds > 120 else (1, "s")
    styles = [
        {"color": COLOURS[n % len(COLOURS)], "linestyle": DASHES[(n + n // 8) % len(DASHES)]}
        for n in range(len(timelines))
    ]
    for axes, (series, heading, unit, scale) in zip(panels, shown, strict=True):
        top = 0.0
        for timeline, style in zip(timelines, styles, strict=True):
            values = [value * scale for value in values_of(timeline, series)]
            times = [(n + 0.5) * timeline.interval_seconds / step for n in range(len(values))]
            axes.plot(times, values, marker="." if len(values) <= 30 else "", **style)
            top = max([top, *(value for value in values if not math.isnan(value))])
        top = top or 1
        axes.set(title=heading, xlabel=time_unit, ylabel=unit)
        axes.set(xlim=(0, seconds / step), ylim=(-0.03 * top, 1.08 * top))
    legend: Legend = [(key(**s), line.name) for line, s in zip(timelines, styles, strict=True)]
    canvas.add_legend(canvas.top_right(panels), legend)
    return [Plot(name, title, CAPTION, figure, set(run.cases))]


def plots(runs: Sequence[Run]) -> list[Plot]:
    return [
        plot
        for run in runs
        for subject, is_gpu in (("the GPUs", True), ("the host", False))
        for plot in draw(subject, [t for t in run.timelines if t.is_gpu == is_gpu], run, runs)
    ]
