"""The latency between each pair of CPUs, as a heat map."""

import math
from collections.abc import Sequence

from ...units import number
from ..results import CaseResult, Run, grouped
from . import canvas
from .canvas import Plot

MOST_CPUS = 1024
MOST_LABELLED_CPUS = 16
MOST_TICKS = 32
CAPTION = (
    "The time that a cache line takes from one CPU to another. The CPUs are in the order of the "
    "topology, so those that share a cache or a socket form a block."
)


def heat_map(run: Run, runs: Sequence[Run], cases: list[CaseResult]) -> Plot:
    """All the cases have the same sample of CPUs."""
    cpus = cases[0].sampled_cpus[:MOST_CPUS]
    pairs = [pair for case in cases for pair in case.pair_latencies]
    slowest = max(latency for _, _, latency in pairs)
    # The scale spans at least 30%, so that noise does not look like structure.
    palest = min(0.7 * slowest, *(latency for _, _, latency in pairs))
    cells = [[math.nan] * len(cpus) for _ in cpus]
    for first, second, latency in pairs:
        if max(first, second) < len(cpus):
            cells[first][second] = cells[second][first] = latency

    name, title = canvas.own("Core to core", run, runs)
    side = min(6.5, 2 + 0.3 * len(cpus))
    figure, (axes,) = canvas.new_figure(title, [], height=side)
    figure.set_figwidth(side + 1.2)
    image = axes.imshow(cells, cmap="Blues", vmin=palest, vmax=slowest, interpolation="none")
    figure.colorbar(image, ax=axes, label="ns")
    for row, latencies in enumerate(cells if len(cpus) <= MOST_LABELLED_CPUS else []):
        for column, latency in enumerate(latencies):
            if not math.isnan(latency):
                colour = "white" if latency - palest > 0.6 * (slowest - palest) else "black"
                text = number(latency, 3)
                axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
    ticks = range(0, len(cpus), math.ceil(len(cpus) / MOST_TICKS))
    labels = [str(cpus[place]) for place in ticks]
    axes.set_xticks(ticks, labels, rotation=90 if len(cpus) > MOST_LABELLED_CPUS else 0)
    axes.set_yticks(ticks, labels)
    axes.set(xlabel="CPU", ylabel="CPU")
    axes.grid(False)
    axes.set_facecolor("#bbbbbb")
    caption = CAPTION + canvas.first(len(cases[0].sampled_cpus), MOST_CPUS, "CPUs")
    # The plot claims none of its cases, so that bars show each distance's mean and its flags too.
    return Plot(name, title, caption, figure)


def plots(runs: Sequence[Run]) -> list[Plot]:
    found = []
    for run in runs:
        measured = [case for case in run.cases if case.value and case.pair_latencies]
        samples = grouped(measured, lambda case: tuple(case.sampled_cpus))
        found += [heat_map(run, runs, cases) for cases in samples.values()]
    return found
