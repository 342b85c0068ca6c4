"""The in-kernel heaps by the size of a block."""

from collections.abc import Sequence

from ...results import Run
from ...units import unit_of
from .canvas import Plot
from .lines import Panel, Sweep, line_plot, points_of

SWEEP = Sweep("size", "size of a block", named=("heap", "threads"))
# A family, its title, and the counter and title of each panel.
VIEWS = {
    "Alloc": (
        "Allocators by size",
        {"mallocs_per_second": "malloc", "frees_per_second": "free", "pairs_per_second": "both"},
    ),
    "AllocChurn": ("Allocators under churn", {"pairs_per_second": ""}),
    "AllocFill": (
        "Share of the heap that can be had",
        {"utilization": "new", "utilization_after_churn": "after churn"},
    ),
}


def plots(runs: Sequence[Run]) -> list[Plot]:
    found = []
    for family, (title, counters) in VIEWS.items():
        panels = [
            Panel(name, unit_of(counter).symbol, points_of(runs, family, counter, "size"))
            for counter, name in counters.items()
        ]
        if SWEEP.joined(panels[0].points):
            found += line_plot(family.lower(), title, "", runs, SWEEP, panels)
    return found
