"""The command line of bench-compare."""

import argparse
import sys

from ..arguments import Parser, path
from ..errors import InputError
from ..output import check_output, print_output, write_output
from ..reading import read_runs
from ..units import counted
from .comparison import Comparison
from .formats import FORMATS, context_block, text_block, to_csv
from .verdict import Rules


def percent(text: str) -> float:
    value = float(text.removesuffix("%"))
    if not 0 <= value <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 100 percent")
    if 0 < value < 1 and not text.endswith("%"):
        # bench reads such a number as a fraction.
        advice = f"write {value:g}% or {100 * value:g}% to be clear"
        print(f"bench-compare: warning: {value:g} means {value:g}%; {advice}", file=sys.stderr)
    return value / 100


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
    add(
        "--tolerance",
        type=percent,
        default="5",
        metavar="PERCENT",
        help="a smaller difference counts as none; default %(default)s",
    )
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
    baseline, *runs = read_runs(paths)
    if options.output:
        check_output(options.output, paths)
    rules = Rules(options.tolerance, options.noise)
    comparisons = [Comparison(baseline, run, rules) for run in runs]
    for one in comparisons:
        if not one.pairs:
            raise InputError(
                f"{baseline.path} and {one.run.path} have no case in common: they start with "
                f"{one.only_baseline[0].name} and {one.only_run[0].name}. "
                "bench --suite=quick has the same cases on every machine"
            )

    render = FORMATS[options.format]
    content = render(comparisons).encode()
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
    return 0
