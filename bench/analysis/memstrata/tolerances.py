"""How much worse a figure may be: --tolerance=5% or --tolerance=Transfer=15%."""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

from .errors import InputError
from .results import Case


def percent(text: str) -> float:
    value = float(text.removesuffix("%"))
    if not 0 <= value <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 100 percent")
    if 0 < value < 1 and not text.endswith("%"):
        # bench reads such a number as a fraction.
        advice = f"write {value:g}% or {100 * value:g}% to be clear"
        print(
            f"bench-{sys.argv[1]}: warning: {value:g} means {value:g}%; {advice}", file=sys.stderr
        )
    return value / 100


def tolerance(text: str) -> tuple[str, float]:
    cases, mark, share = text.rpartition("=")
    if mark and not cases:
        raise argparse.ArgumentTypeError(f"{text} has no text before its =")
    return cases, percent(share)


def add_tolerance(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--tolerance",
        type=tolerance,
        action="append",
        default=[],
        metavar="[TEXT=]PERCENT",
        help=f"{meaning}; with TEXT=, only in the cases whose name or label holds that text. "
        "The last that fits counts",
    )


def holds(case: Case, text: str) -> bool:
    return text.lower() in case.name.lower() or text.lower() in case.label.lower()


@dataclass(frozen=True)
class Tolerances:
    given: list[tuple[str, float]] = field(default_factory=list)

    def of(self, case: Case, default: float) -> float:
        fitting = [(text != "", share) for text, share in self.given if holds(case, text)]
        # One for some cases wins over one for all, wherever it stands.
        return max(reversed(fitting), key=lambda one: one[0])[1] if fitting else default

    def require_cases(self, cases: Iterable[Case]) -> None:
        """A misspelt text must not leave its cases to another tolerance unseen."""
        known = list(cases)
        for text, _ in self.given:
            if not any(holds(case, text) for case in known):
                raise InputError(f"--tolerance: no case has {text!r} in its name or label")
