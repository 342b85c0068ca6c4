"""The command line of bench-report."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from ..errors import InputError, printable, say
from . import exports, kinds
from .data import load
from .output import check_output, write_output, writing
from .parallel import map_on_all_cores
from .results import Report

CONSOLE_WIDTH = 100
MOST_RUNS = 8  # There are so many colours and dashes.
PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}  # The point is TeX's.
LEAST_INCHES, MOST_INCHES = 3, 20


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def path(text: str) -> Path:
    """Path would take an empty text, as from a variable that is not set, for the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("it has no value")
    return Path(text)


def inches(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?(in|cm|mm|pt)", text.strip().lower())
    if not found:
        raise argparse.ArgumentTypeError(f"{text} is no width such as 3.5in, 8.5cm, 85mm or 252pt")
    width = float(found[1]) / PER_INCH[found[2]]
    if not LEAST_INCHES <= width <= MOST_INCHES:
        raise argparse.ArgumentTypeError(
            f"{text} is not from {LEAST_INCHES} to {MOST_INCHES} inches"
        )
    return width


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="bench-report",
        description="Shows results of bench on one page, which opens offline.",
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=CONSOLE_WIDTH),
        epilog="Exit codes: 0 written, 2 bad usage or input.",
    )
    add = parser.add_argument
    add("results", type=path, nargs="+", metavar="A.json", help=f"up to {MOST_RUNS} are overlaid")
    add("-o", "--output", type=path, required=True, metavar="FILE.html", help="the page")
    add("--plots", type=path, metavar="DIR", help="save each plot there too")
    add("--plot-format", type=str.lower, choices=["svg", "png", "pdf"], help="default svg")
    add("--plot-width", type=inches, metavar="WIDTH", help="of those, such as 3.5in or 85mm")
    add("--tables", type=path, metavar="DIR", help="save the tables there, as CSV and LaTeX")
    add(
        "--filter",
        default="",
        metavar="REGEX",
        help="keep the cases whose name or label matches; --filter=-REGEX drops them",
    )
    add(
        "--traces",
        type=path,
        action="append",
        default=[],
        metavar="DIR",
        help="the folder of --energy-trace, if it has moved; once for each result, in order",
    )
    options = parser.parse_intermixed_args(arguments)
    if len(options.results) > MOST_RUNS:
        parser.error(f"a page overlays at most {MOST_RUNS} results; bench-fleet takes thousands")
    if len(options.traces) > len(options.results):
        parser.error("--traces is given more often than there are results")
    for option in "format", "width":
        if getattr(options, f"plot_{option}") and not options.plots:
            parser.error(f"--plot-{option} needs --plots")
    return options


def check_beside_page(targets: Iterable[Path], options: argparse.Namespace) -> None:
    for target in targets:
        kind = kinds.PLOTS_AND_TABLES[target.suffix]
        check_output(target, options.results, kind)
        if target.resolve() == options.output.resolve():
            raise InputError(f"the page would replace {kind.description}, {target}; rename it")


def drawn_files(report: Report, options: argparse.Namespace) -> tuple[dict[Path, bytes], bytes]:
    """Returns the files of --plots, and the page."""
    # Matplotlib takes a second to load, for which a refusal need not wait.
    from . import page
    from .plots import canvas, paper

    file_format, width = options.plot_format or "svg", options.plot_width

    def export(plot: canvas.Plot) -> tuple[bytes, bytes, float]:
        """Returns the image for the page, the one for --plots, and the inches that this needs."""
        svg = canvas.export(plot.figure, "svg")
        bounds = paper.fit(plot.figure, width) if width else None
        as_on_page = file_format == "svg" and not bounds
        content = svg if as_on_page else canvas.export(plot.figure, file_format, bounds)
        return svg, content, bounds.width if bounds else 0

    plots = page.draw(report)
    images, files = [], {}
    for plot, (svg, content, needed) in zip(plots, map_on_all_cores(export, plots), strict=True):
        images.append((plot, svg))
        if width and needed > 1.005 * width:
            say("report", f"{plot.name} needs {needed:.2f}in")
        if options.plots:
            files[options.plots / f"{plot.name}.{file_format}"] = content
    return files, page.render(report, images).encode()


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    kinds.require_page_name(options.output)
    report = load(options.results, options.filter, options.traces)
    for folder in filter(None, [options.plots, options.tables]):
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    check_output(options.output, options.results, kinds.PAGE)

    tables = exports.tables(report) if options.tables else {}
    files = {options.tables / name: text.encode() for name, text in tables.items()}
    check_beside_page(files, options)
    plots, page = drawn_files(report, options)
    check_beside_page(plots, options)
    for target, content in (files | plots | {options.output: page}).items():
        write_output(target, content)
    for run in report.runs:
        if run.trace_problem:
            say("report", f"{run.trace_problem}; give --traces DIR")
    return 0
