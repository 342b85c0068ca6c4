"""The rankings of bench --advise."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import printable
from ...results import Case, Run, text_of
from ...units import number
from . import canvas
from .bars import MOST_ROWS, label_rows
from .canvas import COLOURS, GREY, Plot

CAPTION = (
    "The median time for one copy of the mesh, with the range of the repetitions. "
    "Choices with one number are a tie."
)
FIGURES = "place", "seconds", "least_seconds", "most_seconds", "gain"


class Entry(NamedTuple):
    choice: str
    case: Case
    place: float
    seconds: float
    least_seconds: float
    most_seconds: float
    gain: float


def objects_in(holder: object, key: str) -> list[dict[str, Any]]:
    listed = holder.get(key) if isinstance(holder, dict) else None
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def entries_of(ranking: Mapping[str, object], run: Run) -> list[Entry]:
    """Without those whose case a filter has left out."""
    return [
        Entry(text_of(one, "choice"), run.cases[name], *(one[key] for key in FIGURES))
        for one in objects_in(ranking, "entries")
        if (name := text_of(one, "name")) in run.cases
        if all(isinstance(one.get(key), int | float) and 0 < one[key] < 1e12 for key in FIGURES)
    ]


def plot_ranking(ranking: Mapping[str, object], run: Run, runs: Sequence[Run]) -> list[Plot]:
    ranked = entries_of(ranking, run)
    if not ranked:
        return []
    entries = ranked[:MOST_ROWS]
    baseline = text_of(ranking, "baseline")
    subject = canvas.shorten(printable(text_of(ranking, "subject")))
    name, title = canvas.own(f"Advice for {subject}", run, runs)
    figure, (axes,) = canvas.new_figure(title, [run], height=0.9 + 0.24 * len(entries))
    figure.set_figwidth(10)
    scale, unit = (1e3, "ms") if entries[0].seconds >= 1e-3 else (1e6, "µs")
    for row, entry in enumerate(entries):
        colour = GREY if entry.choice == baseline else COLOURS[2 if entry.place == 1 else 0]
        axes.barh(row, entry.seconds * scale, 0.74, fc=colour)
        axes.plot([entry.least_seconds * scale, entry.most_seconds * scale], [row, row], "k")
        gain = "the baseline" if entry.choice == baseline else f"{entry.gain:.2f} times as fast"
        flags = (f"[{flag}]" for flag in entry.case.flags)
        text = "  ".join([number(entry.seconds * scale), gain, *flags])
        end = entry.most_seconds * scale, row
        axes.annotate(text, end, (5, 0), textcoords="offset points", va="center", size=8)
    label_rows(axes, [f"{entry.place:g}. {printable(entry.choice)}" for entry in entries])
    axes.set_xlabel(f"{unit} a pass; lower is better")
    caption = CAPTION + canvas.first(len(ranked), MOST_ROWS, "choices")
    return [Plot(name, title, caption, figure, {entry.case for entry in ranked})]


def plots(runs: Sequence[Run]) -> list[Plot]:
    return [
        plot
        for run in runs
        for ranking in objects_in(run.context.get("advice"), "rankings")
        for plot in plot_ranking(ranking, run, runs)
    ]
