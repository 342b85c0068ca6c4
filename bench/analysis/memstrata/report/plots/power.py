"""Power over time."""

from collections.abc import Sequence

from ..naming import varying_names
from ..results import Run, grouped
from ..subjects import ENERGY
from . import canvas
from .canvas import COLOURS, DASHES, GREY, MARKERS, Legend, Plot, key

MOST_PANELS = 12
CAPTION = (
    "The power sensor's readings or, without one, the slope of the energy counter. The results "
    "come from that counter, over the part in full colour."
)


def plots(runs: Sequence[Run]) -> list[Plot]:
    # Under --energy every case has a trace, and those that measure energy matter most.
    traces = [(run, trace) for run in runs for trace in run.traces]
    traces.sort(key=lambda entry: not ENERGY.includes(entry[1].case))
    by_case = grouped(traces, lambda entry: entry[1].case.name)
    groups = list(by_case.values())[:MOST_PANELS]
    if not groups:
        return []
    drawn = [trace for group in groups for _, trace in group]
    names: dict[str, str] = {}
    for cases in grouped((trace.case for trace in drawn), lambda case: case.family).values():
        names |= varying_names(cases)
    kernels = list(dict.fromkeys(trace.kernel for trace in drawn))
    present = [run for run in runs if any(own is run for group in groups for own, _ in group)]

    figure, panels = canvas.new_figure("Power", present, len(groups), height=2.7)
    top = 1.0
    for axes, group in zip(panels, groups, strict=True):
        for run, (_, kernel, samples) in group:
            window = [sample for sample in samples if sample.in_window]
            place = kernels.index(kernel)
            for part, alpha, marker in ((samples, 0.3, ""), (window, 1, MARKERS[place])):
                axes.plot(
                    [sample.seconds for sample in part],
                    [sample.watts for sample in part],
                    color=COLOURS[place],
                    linestyle=DASHES[runs.index(run)],
                    alpha=alpha,
                    marker=marker,
                    markevery=max(1, len(part) // 3),
                )
            top = max([top, *(sample.watts for sample in samples)])
        case = group[0][1].case
        flags = " ".join(dict.fromkeys(f"[{flag}]" for _, own in group for flag in own.case.flags))
        lines = [f"{case.family}: {names[case.name]}", flags]
        axes.set_title("\n".join(canvas.shorten(line, 40) for line in lines if line))
        axes.set(xlabel="s", ylabel="W")
    for axes in panels:
        axes.set_ylim(0, top * 1.08)

    legend: Legend = [
        (key(color=COLOURS[place], marker=MARKERS[place]), kernel.replace("_", " "))
        for place, kernel in enumerate(kernels)
    ]
    if len(runs) > 1:
        legend += [(key(color=GREY, ls=DASHES[runs.index(run)]), run.name) for run in present]
    canvas.add_legend(canvas.top_right(panels), legend)
    caption = CAPTION + canvas.first(len(by_case), MOST_PANELS, "cases")
    return [Plot("power", "Power", caption, figure)]
