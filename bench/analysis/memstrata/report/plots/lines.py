"""A counter against one axis. A line joins only cases that agree in all the other axes."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from ..naming import axis_value, distinguish
from ..results import CaseResult, Run, Setting, Subject, Value, grouped
from . import canvas
from .canvas import DASHES, FILLS, GREY, MARKERS, RING, SERIES_COLOURS, Legend, Plot, key
from .palette import look_of

MOST_PANELS = 6
MOST_SERIES = len(MARKERS)
# A line between two points would claim to know what lies between them.
LEAST_JOINED = 3
STAR: dict[str, Any] = {"marker": "*", "ms": 15, "mfc": "none", "mec": "black", "ls": "none"}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Point(NamedTuple):
    run: Run
    case: CaseResult
    y: float


@dataclass
class Panel:
    title: str
    y_label: str
    points: list[Point]


@dataclass(frozen=True)
class Sweep:
    axis: str
    label: str
    ignored: tuple[str, ...] = ()  # These axes are in the panel's title, or change no rate.
    named: tuple[str, ...] = ()  # The legend gives these axes even where they do not vary.

    def series(self, point: Point) -> Setting:
        return point.case.without(self.axis, *self.ignored)

    def places(self, points: Sequence[Point]) -> int:
        return len({point.case.axes[self.axis] for point in points})

    def lines(self, points: Sequence[Point]) -> list[list[Point]]:
        return list(grouped(points, lambda point: (point.run, self.series(point))).values())

    def joined(self, points: Sequence[Point]) -> list[Point]:
        return [p for line in self.lines(points) if self.places(line) >= LEAST_JOINED for p in line]


def points_of(runs: Sequence[Run], subject: Subject, counter: str, axis: str) -> list[Point]:
    return [
        Point(run, case, value * case.unit_of(counter).scale)
        for run in runs
        for case in run.select(subject)
        if case.number(axis) or isinstance(case.axes.get(axis), str)
        if (value := case.reading(counter))
    ]


def panels_by(points: Sequence[Point], axis: str, y_label: str) -> list[Panel]:
    groups = grouped(points, lambda point: str(point.case.axes.get(axis, "")))
    return [Panel(title, y_label, group) for title, group in groups.items()]


class Styles:
    """A series has a colour and a marker; a run has a dash and a filling."""

    def __init__(self, runs: Sequence[Run], names: dict[Setting, str]) -> None:
        self.runs = runs
        self.names = names
        looks = {series: look for series in names if (look := look_of(dict(series)))}
        kinds = len({look.colour for look in looks.values()})
        # Where all the series are of one variant, the colour is free to tell something else.
        self.fixed = len(looks) == len(names) and (kinds > 1 or len(names) == 1)
        self.hues: dict[Setting, dict[str, Any]] = {}
        for place, series in enumerate(names):
            self.hues[series] = self.hue(place)
            if self.fixed:
                marker = looks[series].marker if kinds == len(names) else MARKERS[place]
                self.hues[series] = {"color": looks[series].colour, "marker": marker}

    def of(self, run: Run, series: Setting) -> dict[str, Any]:
        order = self.runs.index(run)
        hue = self.hues[series] if self.fixed or len(self.names) > 1 else self.hue(order)
        return {**hue, "linestyle": DASHES[order], "fillstyle": FILLS[order]}

    @staticmethod
    def hue(place: int) -> dict[str, Any]:
        return {"color": SERIES_COLOURS[place], "marker": MARKERS[place]}

    def legend(self, drawn: set[Run], joined: set[Setting]) -> Legend:
        entries: Legend = []
        several = len(self.names) > 1
        for series, name in self.names.items() if several else ():
            dash = "-" if series in joined else "none"
            entries.append((key(**self.hues[series], linestyle=dash), name))
        for run in self.runs:
            if run in drawn and len(self.runs) > 1:
                style = self.of(run, next(iter(self.names)))
                neutral = {"color": GREY, "marker": "o"} if several else {}
                entries.append((key(**style | neutral), run.name))
        return entries


def x_ticks(axis: str, low: int, high: int, most: int) -> dict[float, str]:
    """Returns powers of two, or of ten for counts that would be long to write."""
    base = 10 if axis != "size" and high >= 10_000 else 2
    powers = [power for power in range(64) if low <= base**power <= high]
    if len(powers) < 2:
        return {end: axis_value(axis, end) for end in (low, high)}
    powers = powers[:: math.ceil(len(powers) / most)]
    if base == 10:
        return {10**power: "10" + str(power).translate(SUPERSCRIPTS) for power in powers}
    return {2**power: axis_value(axis, 2**power) for power in powers}


def lay_out_x(axes: Axes, sweep: Sweep, values: set[Value], most: int) -> dict[Value, float]:
    """Numbers lie on a logarithmic scale, and words follow them."""
    numbers = sorted(value for value in values if isinstance(value, int)) or [1]
    low, high = math.log2(numbers[0]), math.log2(numbers[-1])
    words = sorted(value for value in values if isinstance(value, str))
    gap = max(1, (high - low) / 4)
    places: dict[Value, float] = {word: 2 ** (high + gap * n) for n, word in enumerate(words, 1)}
    labels = {place: str(word) for word, place in places.items()}

    labels |= x_ticks(sweep.axis, numbers[0], numbers[-1], most - min(len(words), 1))
    axes.set_xscale("log")
    canvas.set_ticks(axes.xaxis, list(labels), lambda place: labels.get(place, ""))
    axes.set_xlabel(sweep.label)
    places |= {number: number for number in numbers}
    pad = 2 ** max(0.1, (high - low) / 20)
    axes.set_xlim(numbers[0] / pad, max(places.values()) * pad)
    return places


def lay_out_y(axes: Axes, panel: Panel) -> None:
    low, high = min(p.y for p in panel.points), max(p.y for p in panel.points)
    if high > 8 * low:
        pad = (high / low) ** 0.08
        axes.set_yscale("log")
        axes.set_ylim(low / pad, high * pad)
        canvas.log_ticks(axes.yaxis, low / pad, high * pad)
    else:
        axes.set_ylim(0, high * 1.12)
    axes.set_ylabel(panel.y_label)


def draw_panel(axes: Axes, panel: Panel, sweep: Sweep, styles: Styles, ticks: int) -> None:
    places = lay_out_x(axes, sweep, {p.case.axes[sweep.axis] for p in panel.points}, ticks)
    lay_out_y(axes, panel)
    axes.set_title(panel.title)

    def draw(points: list[Point], style: dict[str, Any]) -> None:
        if pairs := sorted((places[p.case.axes[sweep.axis]], p.y) for p in points):
            axes.plot([x for x, _ in pairs], [y for _, y in pairs], **style)

    for line in sweep.lines(panel.points):
        style = styles.of(line[0].run, sweep.series(line[0]))
        numeric = sweep.joined([point for point in line if point.case.number(sweep.axis)])
        apart = [p for p in line if not numeric or not p.case.number(sweep.axis)]
        draw(numeric, style | {"markevery": max(1, len(numeric) // 30)})
        draw(apart, style | {"linestyle": "none", "markersize": 7, "zorder": 3})
    draw([point for point in panel.points if point.case.flags], RING)


def draw_stars(axes: Axes, points: Sequence[Point], axis: str) -> None:
    """Writes each star's number beside it, since the ticks may skip that number."""
    for point in points:
        place = point.case.number(axis), point.y
        axes.plot(*place, **STAR)
        axes.annotate(str(place[0]), place, (6, -13), textcoords="offset points", size=8)


def line_plot(
    name: str,
    title: str,
    caption: str,
    runs: Sequence[Run],
    sweep: Sweep,
    panels: Sequence[Panel],
    decorate: Callable[[Axes], None] | None = None,
    starred: Collection[CaseResult] = (),
    star_means: str = "",
) -> list[Plot]:
    """Returns no plot unless a panel has two values of the axis."""
    panels = [panel for panel in panels if sweep.places(panel.points) > 1]
    caption += canvas.first(len(panels), MOST_PANELS, "panels")
    joined = [sweep.series(p) for panel in panels[:MOST_PANELS] for p in sweep.joined(panel.points)]
    every = [sweep.series(point) for panel in panels[:MOST_PANELS] for point in panel.points]
    series = list(dict.fromkeys(joined + every))
    caption += canvas.first(len(series), MOST_SERIES, "series")
    names = distinguish(series[:MOST_SERIES], sweep.named)
    panels = [
        Panel(canvas.shorten(panel.title), panel.y_label, points)
        for panel in panels[:MOST_PANELS]
        if (points := [point for point in panel.points if sweep.series(point) in names])
    ]
    if not panels:
        return []

    points = [point for panel in panels for point in panel.points]
    drawn = {point.run for point in points}
    figure, grid = canvas.new_figure(title, list(drawn), len(panels))
    styles = Styles(runs, names)
    for axes, panel in zip(grid, panels, strict=True):
        if len(names) == 1:
            panel.title = ", ".join(filter(None, [panel.title, *names.values()]))
        draw_panel(axes, panel, sweep, styles, ticks={1: 10, 2: 7, 4: 7}.get(len(panels), 5))
        draw_stars(axes, [point for point in panel.points if point.case in starred], sweep.axis)
        if decorate:
            decorate(axes)
    cases = [point.case for point in points]
    legend = styles.legend(drawn, set(joined)) + canvas.flag_legend(cases)
    legend += [(key(**STAR), star_means)] * any(case in starred for case in cases)
    canvas.add_legend(canvas.top_right(grid), legend)
    return [Plot(name, title, caption, figure, set(cases))]
