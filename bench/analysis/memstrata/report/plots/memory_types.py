"""The round trip by type of memory: its time by size, and its phases."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from ...units import byte_size, number
from ..naming import distinguish
from ..results import Run, Setting, Subject, grouped
from ..subjects import ROUND_TRIP
from . import canvas
from .bars import MOST_ROWS, label_rows
from .canvas import COLOURS, Legend, Plot
from .lines import Point, points_of

MOST_SIZES = 24
DARKEST_RATIO = 10
PHASES = {
    "host_seconds": ("host fills and reads", ""),
    "to_device_seconds": ("to the device", "////"),
    "launch_seconds": ("launch", ""),
    "to_host_seconds": ("to the host", "\\\\\\\\"),
    "sync_seconds": ("final wait", "...."),
}
PHASES_CAPTION = (
    "The host's time in each step. Managed and zero-copy memory move their data during the launch "
    "and the host's accesses; an async type does most of its work during the final wait."
)


def draw_times(axes: Axes, points: list[Point], rows: list[Setting], sizes: list[int]) -> AxesImage:
    """Draws one run's times, each shaded by its ratio to the fastest of its size."""
    ratios = [[math.nan] * len(sizes) for _ in rows]
    for size, rivals in grouped(points, lambda point: point.case.number("size")).items():
        fastest = min(point.y for point in rivals)
        for point in rivals:
            row, column = rows.index(point.case.without("size")), sizes.index(size)
            ratio = ratios[row][column] = point.y / fastest
            text = number(point.y, 3) + "*" * bool(point.case.flags)
            colour = "white" if ratio > DARKEST_RATIO**0.6 else "black"
            weight = "bold" if point.y == fastest else "normal"
            place: dict[str, Any] = {"ha": "center", "va": "center"}
            axes.text(column, row, text, size=8, color=colour, weight=weight, **place)
    axes.set_xticks(range(len(sizes)), map(byte_size, sizes))
    axes.set_xlabel("size of each buffer")
    axes.grid(False)
    return axes.imshow(ratios, cmap="Oranges", norm=LogNorm(1, DARKEST_RATIO), aspect="auto")


def by_size(runs: Sequence[Run], workload: str, points: list[Point]) -> list[Plot]:
    """A table of shaded cells stays readable with a dozen types, which lines do not."""
    every_size = sorted({point.case.number("size") for point in points} - {0})
    every_row = list(dict.fromkeys(point.case.without("size") for point in points))
    if len(every_size) < 2:
        return []
    sizes, rows = every_size[:MOST_SIZES], every_row[:MOST_ROWS]
    points = [
        p for p in points if p.case.number("size") in sizes and p.case.without("size") in rows
    ]
    by_run = grouped(points, lambda point: point.run)
    title = f"Memory types by size, {workload}"
    height = (0.9 + 0.22 * len(rows)) * len(by_run)
    figure, panels = canvas.new_figure(title, list(by_run), len(by_run), columns=1)
    figure.set_size_inches(max(7, 3 + 0.62 * len(sizes)), 0.4 + max(height, 2))
    for axes, (run, own) in zip(panels, by_run.items(), strict=True):
        image = draw_times(axes, own, rows, sizes)
        label_rows(axes, list(distinguish(rows, ["type"]).values()))
        axes.set_title(f"{canvas.shorten(run.name)}: " * (len(runs) > 1) + "ms a round trip")
    label = "time / time of the fastest type"
    scale = figure.colorbar(image, ax=panels, label=label, aspect=40, extend="max")
    canvas.log_ticks(scale.ax.yaxis, 1, DARKEST_RATIO)
    caption = "The fastest type of each size is bold."
    caption += " * marks a flagged case." * any(point.case.flags for point in points)
    caption += canvas.first(len(every_size), MOST_SIZES, "sizes")
    caption += canvas.first(len(every_row), MOST_ROWS, "rows")
    return [Plot(f"memory-types-{workload}", title, caption, figure, {p.case for p in points})]


def phase_style(order: int, hatch: str) -> dict[str, Any]:
    return {"facecolor": COLOURS[order], "hatch": hatch, "edgecolor": "white", "linewidth": 0}


def draw_phases(axes: Axes, rows: dict[int, Point]) -> None:
    ends = [0.0] * len(rows)
    for order, (phase, (_, hatch)) in enumerate(PHASES.items()):
        shares = [100 * p.case.counters.get(phase, 0) / (p.y / 1e3) for p in rows.values()]
        axes.barh(list(rows), shares, 0.75, ends, **phase_style(order, hatch))
        ends = [end + share for end, share in zip(ends, shares, strict=True)]
    for (row, point), end in zip(rows.items(), ends, strict=True):
        text = f"{number(point.y, 3)} ms{' *' if point.case.flags else ''}"
        axes.annotate(text, (end, row), (3, 0), textcoords="offset points", va="center", size=8)
    axes.set_xlim(0, 135)
    axes.set_xticks([0, 25, 50, 75, 100])
    axes.set_xlabel("% of the round trip")


def phases(runs: Sequence[Run], workload: str, points: list[Point]) -> Plot:
    def row_of(point: Point) -> tuple[str, Run]:
        return str(point.case.axes.get("type")), point.run

    types = list(dict.fromkeys(row_of(point)[0] for point in points))
    rows = sorted(set(map(row_of, points)), key=lambda r: (types.index(r[0]), runs.index(r[1])))
    sizes = sorted({point.case.number("size") for point in points})
    sizes = sorted({sizes[0], sizes[len(sizes) // 2], sizes[-1]})
    title = f"Phases of the round trip, {workload}"
    height = max(1.8, 0.9 + 0.24 * len(rows))
    figure, panels = canvas.new_figure(title, [run for _, run in rows], len(sizes), height=height)
    labels = [f"{kind}, {run.name}" if len(runs) > 1 else kind for kind, run in rows]
    drawn = [point for point in points if point.case.number("size") in sizes]
    for axes, size in zip(panels, sizes, strict=True):
        own = [point for point in drawn if point.case.number("size") == size]
        draw_phases(axes, {rows.index(row_of(point)): point for point in own})
        label_rows(axes, labels)
        axes.tick_params(labelleft=axes is panels[0])
        axes.set_title(byte_size(size))
    legend: Legend = [
        (Patch(**phase_style(order, hatch)), name)
        for order, (name, hatch) in enumerate(PHASES.values())
    ]
    if any(point.case.flags for point in drawn):
        legend.append((canvas.key(linestyle="none"), "* flagged"))
    canvas.add_legend(panels[-1], legend)
    return Plot(f"phases-{workload}", title, PHASES_CAPTION, figure, {p.case for p in drawn})


def round_trips(runs: Sequence[Run], subject: Subject) -> list[Plot]:
    points = points_of(runs, subject, subject.metric, "size")
    found = []
    for workload, group in grouped(points, lambda p: str(p.case.axes.get("workload"))).items():
        found += [*by_size(runs, workload, group), phases(runs, workload, group)]
    return found


def plots(runs: Sequence[Run]) -> list[Plot]:
    return canvas.for_each_family(runs, ROUND_TRIP, round_trips)
