"""The host's parts: NUMA node against node, rate against threads, latency against load."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from ...units import number
from ..naming import distinguish
from ..results import CaseResult, Run, grouped
from . import canvas
from .canvas import DASHES, MARKERS, RING, SERIES_COLOURS, Legend, Plot, key
from .lines import MOST_PANELS, MOST_SERIES, Panel, Point, Sweep, line_plot

NODES = "cpu_node", "memory_node"
LOAD = "load_bytes_per_second"
MOST_LABELLED_NODES = 8


def placed(run: Run) -> list[CaseResult]:
    return [case for case in run.cases if case.placed and case.value]


def shown(case: CaseResult) -> float:
    return case.counters[case.metric] * case.unit.scale


def draw_nodes(axes: Axes, cases: list[CaseResult]) -> None:
    rows, columns = (sorted({case.number(axis) for case in cases}) for axis in NODES)
    cells = [[float("nan")] * len(columns) for _ in rows]
    top = max(map(shown, cases))
    for case in cases:
        y, x = rows.index(case.number(NODES[0])), columns.index(case.number(NODES[1]))
        cells[y][x] = shown(case)
        if len(columns) <= MOST_LABELLED_NODES:
            colour = "white" if shown(case) > 0.6 * top else "black"
            text = number(shown(case)) + "*" * bool(case.flags)
            axes.text(x, y, text, ha="center", va="center", size=8, color=colour)
    image = axes.imshow(cells, cmap="Blues", vmin=0, vmax=top, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label=cases[0].unit.symbol)
    axes.set_xticks(range(len(columns)), map(str, columns))
    axes.set_yticks(range(len(rows)), map(str, rows))
    axes.set(xlabel="node of the memory", ylabel="node of the CPUs")
    axes.grid(False)


def node_to_node(run: Run, runs: Sequence[Run]) -> list[Plot]:
    on_nodes = [case for case in placed(run) if all(axis in case.axes for axis in NODES)]
    groups = grouped(on_nodes, lambda case: (("family", case.family), *case.without(*NODES)))
    tables = {
        setting: cases
        for setting, cases in groups.items()
        if len(cases) > 1 and any(c.number(NODES[0]) != c.number(NODES[1]) for c in cases)
    }
    if not tables:
        return []
    name, title = canvas.own("Node to node", run, runs)
    caption = "The diagonal is each node's own memory. * marks a flagged case."
    caption += canvas.first(len(tables), MOST_PANELS, "tables")
    names = distinguish(list(tables)[:MOST_PANELS], ["family", "level", "op"])
    figure, panels = canvas.new_figure(title, [], len(names))
    for axes, (setting, text) in zip(panels, names.items(), strict=True):
        axes.set_title(canvas.shorten(text.removeprefix("family=")))
        draw_nodes(axes, tables[setting])
    return [Plot(name, title, caption, figure, {case for table in names for case in tables[table]})]


def against_threads(runs: Sequence[Run]) -> list[Plot]:
    sweep = Sweep("threads", "threads", named=("level", "op"))
    points = [
        Point(run, case, shown(case))
        for run in runs
        for case in placed(run)
        if case.higher_is_better and case.number("threads")
    ]
    panels = [
        Panel(family, own[0].case.unit.symbol, sweep.joined(own))
        for family, own in sorted(grouped(points, lambda point: point.case.family).items())
    ]
    stars = {point.case for point in points if point.case.saturates}
    caption = "A star marks the fewest threads that come within 5% of a curve's best rate, by the "
    caption += "medians of the repetitions. A curve without one still rises at its most threads."
    title, means = "Bandwidth against threads", "saturates: within 5% of its best"
    found = line_plot("threads", title, caption, runs, sweep, panels, None, stars, means)
    for plot in found:
        plot.figure.suptitle(plot.title)  # The run's device may be a GPU, so it goes unnamed.
    return found


def under_load(runs: Sequence[Run]) -> list[Plot]:
    loaded = [(run, c) for run in runs for c in run.cases if c.value and LOAD in c.counters]
    groups = grouped(loaded, lambda pair: (pair[0], pair[1].without("load")))
    curves = [(*name, [case for _, case in group]) for name, group in groups.items() if group[1:]]
    if not curves:
        return []
    title = "Latency under load"
    caption = "One thread chases pointers while the others read DRAM."
    caption += canvas.first(len(curves), MOST_SERIES, "series")
    curves = curves[:MOST_SERIES]
    names = distinguish(dict.fromkeys(setting for _, setting, _ in curves))
    figure, (axes,) = canvas.new_figure(title, [])
    legend: Legend = []
    for place, (run, setting, cases) in enumerate(curves):
        cases.sort(key=lambda case: case.number("load"))
        look = {"color": SERIES_COLOURS[place], "marker": MARKERS[place]}
        style = look | {"linestyle": DASHES[runs.index(run)]}
        for some, how in (cases, style), ([case for case in cases if case.flags], RING):
            axes.plot([c.counters[LOAD] / 1e9 for c in some], [shown(c) for c in some], **how)
        words = [names[setting], run.name if len(runs) > 1 else ""]
        legend += [(key(**style), ", ".join(filter(None, words)))] * (len(curves) > 1)
    drawn = {case for _, _, cases in curves for case in cases}
    axes.set(xlabel="GB/s that the other threads read", ylabel="ns a load")
    axes.set_xlim(left=0)
    axes.set_ylim(0, 1.12 * max(map(shown, drawn)))
    canvas.add_legend(axes, legend + canvas.flag_legend(drawn))
    return [Plot("loaded-latency", title, caption, figure, drawn)]


def plots(runs: Sequence[Run]) -> list[Plot]:
    tables = [plot for run in runs for plot in node_to_node(run, runs)]
    return tables + against_threads(runs) + under_load(runs)
