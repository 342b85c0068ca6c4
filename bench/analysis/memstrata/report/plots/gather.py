"""Gather against the window's width and the number of indices."""

from collections.abc import Sequence

from ...results import Run, grouped
from ...units import describe
from .canvas import Plot
from .lines import Panel, Sweep, line_plot, points_of

CAPTION = "Bytes that the kernel asks for; the caches serve many of them."


def against(runs: Sequence[Run], axis: str, meaning: str) -> list[Plot]:
    # R only repeats the pass, and on a CPU it follows K.
    sweep = Sweep(axis, meaning, ignored=("R",))
    points = sweep.joined(points_of(runs, "Gather", "bytes_per_second", axis))
    groups = grouped(points, lambda point: point.case.without(axis, "R", "variant"))
    panels = [Panel(describe(setting), "GB/s", group) for setting, group in groups.items()]
    in_titles = {name for setting in groups for name, _ in setting}
    sweep = Sweep(axis, meaning, ignored=("R", *in_titles), named=("variant",))
    return line_plot(f"gather-{axis}", f"Gather against {axis}", CAPTION, runs, sweep, panels)


def plots(runs: Sequence[Run]) -> list[Plot]:
    by_window = against(runs, "D", "D, the window's width in elements")
    return by_window + against(runs, "K", "K, indices per entity")
