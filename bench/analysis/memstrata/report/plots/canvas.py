"""What all plots share: colours, markers, ticks, legends and export."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, NullFormatter, NullLocator
from matplotlib.transforms import Bbox

from ..results import CaseResult, Run, Subject

# Okabe and Ito's, which people with each kind of colour blindness can tell apart. Markers, dashes
# or labels repeat whatever a colour says.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
# These add four of Paul Tol's, so that each marker has a colour of its own.
SERIES_COLOURS = [*COLOURS, "#332288", "#882255", "#999933", "#44AA99"]
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "h", "d"]
DASHES: list[Any] = ["-", "--", ":", "-.", (0, (8, 2)), (0, (5, 1, 1, 1, 1, 1)), (0, (1, 4))]
DASHES.append((0, (3, 4)))
FILLS: list[Any] = ["full", "none", "left", "right", "top", "bottom", "full", "none"]
GREY = "#666666"
RING: dict[str, Any] = {"marker": "o", "ms": 13, "mfc": "none", "mec": "black", "ls": "none"}

STYLE = {
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # Matplotlib's search for a title's place is slow.
    "figure.constrained_layout.hspace": 0.06,
    "figure.constrained_layout.wspace": 0.04,
    "figure.titlesize": 11,
    "font.size": 9,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.4,
    "lines.markersize": 5.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "memstrata",
    "text.parse_math": False,  # A dollar sign in a name stays a dollar sign.
}

Legend = list[tuple[Artist, str]]


@dataclass
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure
    shown: set[CaseResult] = field(default_factory=set)  # These cases need no other plot.


def use_style() -> None:
    matplotlib.style.use(["default", STYLE])
    warnings.filterwarnings("ignore", "Glyph .* missing from")
    warnings.filterwarnings("ignore", "Matplotlib currently does not support")


def shorten(text: str, most: int = 48) -> str:
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def first(count: int, most: int, nouns: str) -> str:
    """Returns the sentence by which a caption admits that something is left out."""
    return f" Only the first {most} of {count} {nouns} are drawn." if count > most else ""


def new_figure(
    title: str, runs: Sequence[Run], panels: int = 1, height: float = 3.6, columns: int = 0
) -> tuple[Figure, list[Axes]]:
    columns = columns or (2 if panels == 4 else min(panels, 3))
    rows = math.ceil(panels / columns)
    figure = Figure((5.5 + 2 * columns, 0.4 + height * rows), layout="constrained")
    if runs and all(run.predicted for run in runs) and "predicted" not in title:
        title += " (predicted)"
    # With a CPU backend the native CUDA cases run on a second device.
    names = list({name for run in runs for name in (run.device_name, run.gpu_name)} - {""})
    figure.suptitle(f"{title}: {shorten(names[0])}" if len(names) == 1 else title)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def key(**style: Any) -> Artist:
    return Line2D([], [], **style)


def add_legend(axes: Axes, entries: Legend) -> None:
    """Puts it to the right of the panel, where it covers nothing."""
    if not entries:
        return
    legend = axes.legend(
        [handle for handle, _ in entries],
        ["x"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
    )
    # Matplotlib would drop a label that starts with an underscore.
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(shorten(label))
    # It may reach down beside the panels below. export makes room for it.
    legend.set_in_layout(False)


def top_right(panels: Sequence[Axes]) -> Axes:
    spec = panels[0].get_subplotspec()
    return panels[spec.get_gridspec().ncols - 1 if spec else 0]


def flag_legend(cases: Iterable[CaseResult]) -> Legend:
    flags = dict.fromkeys(flag for case in cases for flag in case.flags)
    return [(key(**RING), " or ".join(flags))] if flags else []


def set_ticks(axis: Axis, ticks: Sequence[float], label: Callable[[float], str]) -> None:
    axis.set_major_locator(FixedLocator(list(ticks)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_locator(NullLocator())
    axis.set_minor_formatter(NullFormatter())


def plain(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e10 else f"{value:.3g}"


def log_ticks(
    axis: Axis, low: float, high: float, most: int = 9, label: Callable[[float], str] = plain
) -> None:
    """Writes round numbers out, since Matplotlib's own labels are mathtext."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [s * 10.0**d for d in decades for s in steps if low <= s * 10.0**d <= high]
        if len(ticks) <= most:
            break
    set_ticks(axis, ticks[:: max(1, math.ceil(len(ticks) / most))], label)


def lay_out(figure: Figure, margin: float = 0.15) -> Bbox:
    """Fixes the layout and returns its bounds. savefig would draw everything twice for that."""
    renderer = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    legends = [legend for axes in figure.axes if (legend := axes.get_legend())] + figure.legends
    parts = [part.get_tightbbox(renderer) for part in (*figure.axes, *figure.texts, *legends)]
    pixels = Bbox.union([part for part in parts if part])
    return pixels.transformed(figure.dpi_scale_trans.inverted()).padded(margin)


def export(figure: Figure, file_format: str, bounds: Bbox | None = None) -> bytes:
    """With `bounds`, the file is cut to them and has a printer's resolution."""
    content = io.BytesIO()
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    dpi, bounds = (300, bounds) if bounds else (150, lay_out(figure))
    figure.savefig(content, format=file_format, dpi=dpi, bbox_inches=bounds, metadata=metadata)
    return content.getvalue()


def own(title: str, run: Run, runs: Sequence[Run]) -> tuple[str, str]:
    """Returns the name and title of a plot that shows one run alone."""
    name = title.lower()
    if len(runs) == 1:
        return name, title
    return f"{name}-{run.name}", f"{title} of {shorten(run.name, 30)}"


def for_each_family(
    runs: Sequence[Run], subject: Subject, draw: Callable[[Sequence[Run], Subject], list[Plot]]
) -> list[Plot]:
    """Draws each family of the subject apart. If there are several, each title names its own."""
    subjects, plots = subject.by_family(runs), []
    for narrowed in subjects:
        for plot in draw(runs, narrowed):
            if len(subjects) > 1 and not plot.title.startswith(f"{narrowed.family} "):
                prefix, heading = f"{shorten(narrowed.family, 30)}: ", plot.figure.texts[0]
                heading.set_text(prefix + heading.get_text())
                plot.name, plot.title = f"{plot.name}-{narrowed.family}", prefix + plot.title
            plots.append(plot)
    return plots
