"""Keeping only some cases: --filter=REGEX, as bench's --benchmark_filter."""

import argparse
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .errors import InputError
from .results import Case, Run


@dataclass(frozen=True)
class Filter:
    text: str
    pattern: re.Pattern[str]

    def keeps(self, case: Case) -> bool:
        found = any(self.pattern.search(text) for text in (case.name, case.label) if text)
        return found != self.text.startswith("-")


def parse_filter(text: str) -> Filter | None:
    if not text:
        return None
    with warnings.catch_warnings():
        # Python only warns of [[:digit:]], and then reads it as something else.
        warnings.simplefilter("error")
        try:
            return Filter(text, re.compile(text.removeprefix("-")))
        except RecursionError:
            raise argparse.ArgumentTypeError("it nests hundreds of parentheses") from None
        except (re.error, Warning, OverflowError) as error:
            raise argparse.ArgumentTypeError(f"not a Python regular expression: {error}") from None


def add_filter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--filter",
        type=parse_filter,
        metavar="REGEX",
        help="keep the cases whose name or label matches; --filter=-REGEX drops them",
    )


def filtered(runs: Sequence[Run], chosen: Filter | None) -> list[Run]:
    if chosen is None:
        return list(runs)
    kept = []
    for run in runs:
        cases = {name: case for name, case in run.cases.items() if chosen.keeps(case)}
        if not cases:
            raise InputError(f"--filter={chosen.text} leaves no case of {run.path}")
        kept.append(replace(run, cases=cases, unfiltered=run))
    return kept
