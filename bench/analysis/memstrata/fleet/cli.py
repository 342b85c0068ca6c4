"""The command line of bench-fleet."""

import argparse
import sys
from pathlib import Path

from ..arguments import Parser, path
from ..errors import InputError
from ..output import check_output, print_output, write_output
from ..reading import read_measured
from ..results import Run
from ..tolerances import Tolerances, add_tolerance
from . import page
from .examination import BASELINE_TOLERANCE, TOLERANCE
from .files import find_results, read_fleet
from .formats import FORMATS, is_plain, to_hosts, to_json, to_text
from .judging import judge
from .verdict import Verdict

ENDINGS = {".json": "json", ".csv": "csv", ".prom": "prometheus"}


def days(text: str) -> float:
    if not 0 < float(text) <= 36500:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 36500")
    return float(text)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="bench-fleet",
        description="Finds the nodes that are slower than their like, or than they were.",
        epilog="Exit codes: 0 no suspect, 2 bad usage or nothing to judge, 3 a suspect.",
    )
    add = parser.add_argument
    add("paths", type=path, nargs="+", metavar="PATH", help="results of bench, or folders of them")
    add("--format", type=str.lower, choices=FORMATS, help="default text, or as the name of -o ends")
    add(
        "-o",
        "--output",
        type=path,
        metavar="FILE",
        help="in place of standard output; FILE.html is a page, beside it",
    )
    add(
        "--expect",
        type=path,
        action="append",
        default=[],
        metavar="FILE",
        help="a baseline to judge against too; one for each kind of device",
    )
    add_tolerance(
        parser,
        f"a smaller loss makes no suspect; default {100 * TOLERANCE:g}, and "
        f"{100 * BASELINE_TOLERANCE:g} against a baseline",
    )
    add(
        "--silent-after",
        type=days,
        metavar="DAYS",
        help="when a host has stopped reporting; default 1.5 times the usual interval",
    )
    add("--short-hosts", action="store_true", help="cut host names at their first dot")
    return parser.parse_intermixed_args(arguments)


def warn(text: str) -> None:
    print(f"bench-fleet: {text}", file=sys.stderr)


def read_baseline(file: Path) -> Run:
    run = read_measured(file)
    cases = run.cases.values()
    if not run.complete:
        raise InputError(f"--expect: the run of {file} was cut short, so it expects too few cases")
    if failed := next((case for case in cases if case.status == "failed"), None):
        raise InputError(
            f"--expect: a case failed in {file}, and would go unchecked: {failed.name}"
        )
    if not any(case.median for case in cases):
        raise InputError(f"--expect: no case passed in {file}")
    if any((case.median or 0) < 0 for case in cases):
        raise InputError(f"--expect: a figure of {file} is below 0")
    return run


def examine(options: argparse.Namespace, files: list[Path], left_out: list[str]) -> Verdict:
    baselines = list(map(read_baseline, options.expect))
    fleet = read_fleet(files, options.short_hosts, left_out)
    for cause in left_out:
        warn(f"left out: {cause}")
    if fleet.files == 0:
        raise InputError(
            "found no result that it can read; in a folder it seeks *.json and *.json.gz"
        )
    verdict = judge(fleet, Tolerances(options.tolerance), baselines, options.silent_after)
    verdict.left_out = left_out
    return verdict


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    ending = options.output.suffix.lower() if options.output else ""
    is_page = ending in (".html", ".htm")
    render = FORMATS[options.format or ENDINGS.get(ending, "text")]
    left_out: list[str] = []
    files = find_results(options.paths, left_out)
    if options.output:
        check_output(options.output, files + options.expect, is_json=render is to_json)
    verdict = examine(options, files, left_out)

    if options.output:
        write_output(options.output, (page.render if is_page else render)(verdict).encode())
    if is_page or not options.output:
        print_output(render(verdict).encode())
    if render not in (to_text, to_json):
        for note in verdict.notes:
            warn(note)
    for host in verdict.suspect_hosts if render is to_hosts else ():
        if not is_plain(host):
            warn(f"the suspect {host!r} is not listed, since a command could misread that name")
    if not verdict.judged:
        raise InputError(
            "it could judge no host; give it more results, or a baseline with --expect"
        )
    return 3 if verdict.suspects else 0
