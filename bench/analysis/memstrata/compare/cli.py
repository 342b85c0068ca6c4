"""The command line of bench-compare."""

import argparse
import sys

from ..arguments import Parser, path
from ..errors import InputError
from ..filtering import add_filter, filtered
from ..lineup import differ
from ..output import check_output, print_output, write_output
from ..reading import read_runs, require_measured
from ..tables import text_block
from ..tolerances import Tolerances, add_tolerance, percent
from ..units import counted
from .comparison import TOLERANCE, Comparison
from .formats import FORMATS, context_block, to_csv
from .verdict import Verdict


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="bench-compare",
        description="Compares results of bench with a baseline, case by case.",
        epilog="Exit codes: 0 compared, 2 bad usage or input, 3 a regression.",
    )
    add = parser.add_argument
    add("baseline", type=path, metavar="A.json", help="the baseline")
    add("others", type=path, nargs="+", metavar="B.json", help="each is compared with it")
    add("--format", choices=FORMATS, default="text", help="default text")
    add("-o", "--output", type=path, metavar="FILE", help="in place of standard output")
    add_filter(parser)
    add("--all", action="store_true", help="between machines, list the cases without a ratio too")
    add_tolerance(parser, f"a smaller difference counts as none; default {100 * TOLERANCE:g}")
    add(
        "--noise",
        type=percent,
        metavar="PERCENT",
        help="the standard deviation to assume for a case that ran once",
    )
    add("--fail-on-regression", action="store_true", help="exit 3 if a case is slower or failed")
    return parser.parse_intermixed_args(arguments)


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    paths = [options.baseline, *options.others]
    baseline, *runs = filtered(read_runs(paths), options.filter)
    if options.fail_on_regression:
        for run in (baseline, *runs):
            require_measured(run)
    if options.output:
        check_output(options.output, paths)
    tolerances = Tolerances(options.tolerance)
    tolerances.require_cases(baseline.whole.cases.values())
    # A gate must not take another size for the one that it was told to watch.
    by_role = not options.fail_on_regression
    comparisons = [
        Comparison(baseline, run, tolerances, options.noise, by_role and differ([baseline, run]))
        for run in runs
    ]
    for one in comparisons:
        if not one.pairs:
            raise InputError(
                f"{baseline.path} and {one.run.path} have no case in common: they start with "
                f"{one.only_baseline[0].name} and {one.only_run[0].name}. "
                "bench --suite=quick has the same cases on every machine"
            )

    render = FORMATS[options.format]
    content = render(comparisons, options.all).encode()
    if options.output:
        write_output(options.output, content)
    else:
        print_output(content)
    if render is to_csv:
        sys.stderr.writelines(text_block(context_block(one)) for one in comparisons)
    return gate(comparisons) if options.fail_on_regression else 0


def gate(comparisons: list[Comparison]) -> int:
    if regressions := sum(one.regressions() for one in comparisons):
        print(f"bench-compare: {counted(regressions, 'regression')}", file=sys.stderr)
        return 3
    for one in comparisons:
        if cause := one.blind_spot():
            raise InputError(f"--fail-on-regression cannot tell: {cause}")
    if unsure := sum(one.count(Verdict.UNSURE) for one in comparisons):
        print(f"bench-compare: could not tell for {counted(unsure, 'case')}", file=sys.stderr)
    return 0
