"""Address translation, and the probes of a cache's line and fetch."""

from collections.abc import Sequence

from ...units import byte_size
from ..results import Run, Subject, grouped
from ..subjects import CACHE_LINE, TRANSLATION
from .canvas import Plot, for_each_family
from .lines import Panel, Sweep, line_plot, panels_by, points_of


def translation(runs: Sequence[Run], subject: Subject) -> list[Plot]:
    sweep = Sweep("size", "span of the lines", ignored=("lines",))
    panels = panels_by(points_of(runs, subject, subject.metric, "size"), "lines", "ns a load")
    for panel in panels:
        panel.title = f"{panel.title} lines"
    caption = "The lines stay in one cache, so each step is where the span outgrows a TLB."
    return line_plot("translation", "Address translation", caption, runs, sweep, panels)


def cache_lines(runs: Sequence[Run], subject: Subject) -> list[Plot]:
    sweep = Sweep("stride", "stride in bytes", ignored=("probe", "size"))
    points = points_of(runs, subject, subject.metric, "stride")
    groups = grouped(points, lambda point: (point.case.axes["probe"], point.case.number("size")))
    panels = [
        Panel(f"{probe}, {byte_size(size)}", "ns a load", group)
        for (probe, size), group in groups.items()
    ]
    caption = (
        "A line probe falls once the stride exceeds a line, and a fetch probe rises once it "
        "reaches what a miss fetches."
    )
    return line_plot("cache-lines", "Cache lines and fetches", caption, runs, sweep, panels)


def plots(runs: Sequence[Run]) -> list[Plot]:
    return [
        *for_each_family(runs, TRANSLATION, translation),
        *for_each_family(runs, CACHE_LINE, cache_lines),
    ]
