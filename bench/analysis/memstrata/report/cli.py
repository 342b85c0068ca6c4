"""The command line of bench-report."""

import argparse
import sys
from pathlib import Path

from ..arguments import Parser, path
from ..errors import InputError, printable
from ..output import check_output, write_output, writing
from ..reading import read_runs
from ..results import Run
from . import page
from .plots.canvas import MOST_RUNS, export
from .traces import Trace, find_traces, recorded_folder


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="bench-report",
        description="Shows results of bench on one page, which opens offline.",
        epilog="Exit codes: 0 written, 2 bad usage or input.",
    )
    add = parser.add_argument
    add("results", type=path, nargs="+", metavar="A.json", help=f"up to {MOST_RUNS} are overlaid")
    add("-o", "--output", type=path, required=True, metavar="FILE", help="the page")
    add("--plots", type=path, metavar="DIR", help="save each plot there too")
    add("--plot-format", choices=["svg", "png"], help="of those files; default svg")
    add(
        "--traces",
        type=path,
        action="append",
        metavar="DIR",
        help="the folder of --energy-trace, if it has moved; once for each result, in order",
    )
    options = parser.parse_intermixed_args(arguments)
    if len(options.results) > MOST_RUNS:
        parser.error(f"a page overlays at most {MOST_RUNS} results; bench-fleet takes thousands")
    if len(options.traces or []) > len(options.results):
        parser.error("--traces is given more often than there are results")
    if options.plot_format and not options.plots:
        parser.error("--plot-format needs --plots")
    return options


def collect_traces(runs: list[Run], given: list[Path]) -> tuple[list[Trace], list[str]]:
    """The traces, and a notice for each run whose own folder has none."""
    traces, notices = [], []
    for place, run in enumerate(runs):
        folder = given[place] if place < len(given) else recorded_folder(run)
        if folder is None:
            continue
        found = find_traces(run, folder)
        traces += found
        if not found and place < len(given):
            cause = f"holds no trace of {run.path}" if folder.is_dir() else "is no folder"
            raise InputError(f"--traces: {folder} {cause}")
        if not found and any("watts" in case.counters for case in run.cases.values()):
            where = printable(str(folder))
            notices.append(f"The traces of {run.name} are not in {where}; give --traces DIR.")
    return traces, notices


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    runs = read_runs(options.results)
    traces, notices = collect_traces(runs, options.traces or [])
    if options.plots:
        with writing(options.plots):
            options.plots.mkdir(parents=True, exist_ok=True)
    inputs = [*options.results, *(trace.path for trace in traces)]
    check_output(options.output, inputs)

    images = [(plot, export(plot.figure, "svg")) for plot in page.draw(runs, traces)]
    files = {}
    for plot, svg in images if options.plots else ():
        image = options.plots / f"{plot.name}.{options.plot_format or 'svg'}"
        check_output(image, inputs)
        if image.resolve() == options.output.resolve():
            raise InputError(f"the page would replace the plot {image}; give -o another name")
        files[image] = export(plot.figure, "png") if options.plot_format == "png" else svg
    files[options.output] = page.render(runs, images, notices).encode()
    for target, content in files.items():
        write_output(target, content)
    for notice in notices:
        print(f"bench-report: {notice}", file=sys.stderr)
    return 0
