"""The in-kernel heaps by the size of a block."""

from collections.abc import Sequence

from ...results import Run
from ...units import unit_of
from .canvas import Plot
from .lines import Panel, Sweep, line_plot, points_of

SWEEP = Sweep("size", "size of a block", named=("heap", "threads"))
# A family, its title, and the counter and title of each panel. {} stands for the family's figure.
VIEWS = {
    "Alloc": (
        "Allocators by size",
        {"mallocs_per_second": "malloc", "frees_per_second": "free", "{}": "both"},
    ),
    "AllocChurn": ("Allocators under churn", {"{}": ""}),
    "AllocWrite": ("Writing to blocks", {"{}": "heap", "array_bytes_per_second": "one array"}),
    "AllocWork": ("Generating lists", {"{}": "heap", "array_bytes_per_second": "one array"}),
    "AllocFill": (
        "Share of the heap that can be had",
        {"{}": "new", "{}_after_churn": "after churn"},
    ),
}


def plots(runs: Sequence[Run]) -> list[Plot]:
    found = []
    for family, (title, counters) in VIEWS.items():
        case = next((case for run in runs for case in run.select(family)), None)
        if case is None:
            continue
        named = {counter.format(case.figure): name for counter, name in counters.items()}
        panels = [
            Panel(name, unit_of(case, counter).symbol, points_of(runs, family, counter, "size"))
            for counter, name in named.items()
        ]
        if SWEEP.joined(panels[0].points):
            found += line_plot(family.lower(), title, "", runs, SWEEP, panels)
    return found
