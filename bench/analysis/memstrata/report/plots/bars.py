"""One row a case, one bar a run. It serves every family, known or not."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from ...results import Case, Run, grouped
from ...units import number, unit_of
from . import canvas
from .canvas import COLOURS, Plot
from .naming import common, varying_names

MOST_ROWS = 48
Row = tuple[str, dict[Run, Case]]


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [canvas.shorten(label, 64) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def bar_plot(name: str, title: str, caption: str, runs: Sequence[Run], rows: list[Row]) -> Plot:
    caption += canvas.first(len(rows), MOST_ROWS, "cases")
    rows = rows[:MOST_ROWS]
    cases = [case for _, row in rows for case in row.values()]
    counter = cases[0].figure
    scale, symbol = unit_of(cases[0], counter)
    values = [case.counters[counter] * scale for case in cases]
    # A bar's length means nothing on a logarithmic axis, so that has dots.
    dots = max(values) > 200 * min(values)
    present = [run for run in runs if any(run in row for _, row in rows)]
    height = 0.9 + len(rows) * (0.07 + 0.16 * len(present))
    figure, (axes,) = canvas.new_figure(title, present, height=height)
    figure.set_figwidth(9)

    thickness = 0.8 / len(present)
    for order, run in enumerate(present):
        colour = COLOURS[runs.index(run)]
        own = [(place, row[run]) for place, (_, row) in enumerate(rows) if run in row]
        ys = [place - 0.4 + thickness * (order + 0.5) for place, _ in own]
        xs = [case.counters[counter] * scale for _, case in own]
        if dots:
            axes.plot(xs, ys, color=colour, marker="o", linestyle="none")
        else:
            axes.barh(ys, xs, thickness * 0.92, color=colour)
        for x, y, (_, case) in zip(xs, ys, own, strict=True):
            words = [canvas.shorten(run.name, 20)] if len(runs) > 1 else []
            text = "  ".join([number(x), *words, *(f"[{flag}]" for flag in case.flags)])
            axes.annotate(text, (x, y), (5, 0), textcoords="offset points", va="center", size=8)
    if dots:
        axes.set_xscale("log")
        axes.set_xlim(min(values) / 2, max(values) * 3)
        canvas.log_ticks(axes.xaxis, *axes.get_xlim(), most=7)
    label_rows(axes, [label for label, _ in rows])
    if len(rows) > 1:
        axes.set_title(canvas.shorten(common(cases), 80))
    axes.set_xlabel(f"{symbol}; {'higher' if cases[0].higher_is_better else 'lower'} is better")
    return Plot(name, title, caption, figure, set(cases))


def row_of(runs: Sequence[Run], name: str, counter: str) -> dict[Run, Case]:
    found = {run: run.cases[name] for run in runs if name in run.cases}
    return {run: case for run, case in found.items() if case.value and case.figure == counter}


def remaining(runs: Sequence[Run], shown: set[Case]) -> list[Plot]:
    """The cases that no other plot has, and those that users know by a label."""
    left = [
        case
        for run in runs
        for case in run.cases.values()
        if case.value and (case not in shown or case.label)
    ]
    plots = []
    for (family, counter), cases in grouped(left, lambda c: (c.family, c.figure)).items():
        rows = [
            (label, row_of(runs, name, counter)) for name, label in varying_names(cases).items()
        ]
        plots.append(bar_plot(f"{family}-cases", family, f"{counter} by case.", runs, rows))
    return plots
