#!/usr/bin/env python3
"""Sets a prediction beside a measurement of the same cases, and sums up its errors.

An error is the predicted time over the measured one, less 1. The bias is the median error.
"""

import argparse
import csv
import gzip
import json
import re
import signal
import statistics
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# Cases that differ only in these axes are alternatives that a user chooses among.
CHOSEN = re.compile(r"/(order|coords|layout|unknowns|numbering):[^/]*")
GOOD_CHOICE = 0.05
COUNTERS = {
    "verified": ["seconds_per_pass"],
    "predicted": ["seconds_per_pass", "least_seconds_per_pass", "most_seconds_per_pass"],
}
TABLE_HEADER = b"case,measured_seconds,predicted_seconds,error,in_range,energy_error"
# An earlier plot is told from other images by its page size, as each format records it.
PLOT_MARKS = {
    ".png": b"IHDR" + (660).to_bytes(4, "big") + (605).to_bytes(4, "big"),
    ".svg": b'width="432pt" height="396pt"',
    ".pdf": b"/MediaBox [ 0 0 432 396 ]",
}


@dataclass(frozen=True)
class Comparison:
    name: str
    measured: dict[str, float]
    predicted: dict[str, float]

    def error(self, counter: str = "seconds_per_pass") -> float:
        return self.predicted[counter] / self.measured[counter] - 1

    @property
    def seconds(self) -> float:
        return self.measured["seconds_per_pass"]

    @property
    def predicted_seconds(self) -> float:
        return self.predicted["seconds_per_pass"]

    @property
    def in_range(self) -> bool:
        least, most = (self.predicted[f"{end}_seconds_per_pass"] for end in ("least", "most"))
        return least <= self.seconds <= most

    @property
    def is_metered(self) -> bool:
        return "joules" in self.measured and "joules" in self.predicted

    @property
    def kind(self) -> str:
        return self.name.partition("/")[0] if self.has_matrix else "No matrix"

    @property
    def has_matrix(self) -> bool:
        return "/matrix:" in self.name


def read_rows(path: Path) -> list[dict[str, object]]:
    data = path.read_bytes()
    try:
        document = json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is no JSON: {error}") from None
    rows = document.get("benchmarks") if isinstance(document, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"{path} is no result of bench: it has no list of benchmarks")
    return rows


def read_counters(path: Path, mark: str) -> dict[str, dict[str, float]]:
    """Returns the counters of each case whose rows have `mark` set, by the case's name."""
    cases = {}
    for row in read_rows(path):
        if row.get(mark) != 1 or row.get("aggregate_name", "median") != "median":
            continue
        name = row.get("run_name")
        if not isinstance(name, str) or not name.isprintable():
            raise ValueError(f"{path}: a row's run_name is missing, or is no printable text")
        counters = {}
        for key in COUNTERS[mark] + (["joules"] if "joules" in row else []):
            value = row.get(key)
            if not isinstance(value, int | float) or not 1e-30 < value < 1e30:
                raise ValueError(f"{path}: {name} has no {key} above 0")
            counters[key] = float(value)
        # A case's median comes after its repetitions, and so replaces them.
        cases[name] = counters
    return cases


def require_own_output(path: Path, mark: bytes) -> None:
    """Refuses to replace a file unless its start has the mark that this script writes there."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(2**20)
    if start.strip() and mark not in start:
        raise ValueError(f"will not replace {path}, which is no such output of this script")


def read_comparisons(predicted_file: Path, measured_file: Path) -> list[Comparison]:
    """Returns the cases that both files have, and prints the names of the others."""
    predicted = read_counters(predicted_file, "predicted")
    measured = read_counters(measured_file, "verified")
    if not predicted.keys() & measured.keys():
        raise ValueError("no case is predicted in the first file and verified in the second")
    for name in sorted(predicted.keys() ^ measured.keys()):
        print(f"Only {'predicted' if name in predicted else 'measured'}: {name}")
    return [
        Comparison(name, measured[name], row) for name, row in predicted.items() if name in measured
    ]


def percentile(values: Iterable[float], percent: int) -> float:
    ordered = sorted(values)
    return ordered[(percent * len(ordered) - 1) // 100]


def error_range(cases: list[Comparison]) -> tuple[float, float]:
    """Returns the multiples of a prediction between which nine in ten measurements lie."""
    ratios = [case.seconds / case.predicted_seconds for case in cases]
    return percentile(ratios, 5), percentile(ratios, 95)


def choice_losses(cases: list[Comparison]) -> dict[str, float]:
    """Returns how much slower than the best the order and layout are that a prediction chooses."""
    choices: dict[str, list[Comparison]] = {}
    for case in cases:
        choices.setdefault(CHOSEN.sub("", case.name), []).append(case)
    return {
        name: min(rivals, key=lambda case: case.predicted_seconds).seconds
        / min(case.seconds for case in rivals)
        - 1
        for name, rivals in choices.items()
        if len(rivals) > 1
    }


def summary(what: str, errors: list[float]) -> str:
    sizes = list(map(abs, errors))
    return (
        f"{what}: {len(sizes)} cases, median error {statistics.median(sizes):.1%}, nine in ten "
        f"within {percentile(sizes, 90):.1%}, bias {statistics.median(errors):+.1%}, "
        f"from {min(errors):+.0%} to {max(errors):+.0%}"
    )


def print_summary(cases: list[Comparison]) -> None:
    on_matrices = [case for case in cases if case.has_matrix]
    others = [case for case in cases if not case.has_matrix]
    for what, part in ("With a matrix", on_matrices), ("Without a matrix", others):
        if part:
            print(summary(what, [case.error() for case in part]))
            print(
                "  Nine in ten measurements are {:.2f} to {:.2f} times the prediction".format(
                    *error_range(part)
                )
            )
    for kind in sorted({case.kind for case in on_matrices}):
        print(summary(kind, [case.error() for case in on_matrices if case.kind == kind]))
    print(f"The stated range holds {sum(case.in_range for case in cases)} of the measurements")
    if metered := [case for case in cases if case.is_metered]:
        print(summary("Energy", [case.error("joules") for case in metered]))
    if losses := choice_losses(cases):
        poor = {name: loss for name, loss in losses.items() if loss > GOOD_CHOICE}
        good = len(losses) - len(poor)
        print(f"{good} of {len(losses)} choices are within {GOOD_CHOICE:.0%} of the best")
        for name, loss in poor.items():
            print(f"  The choice loses {loss:.0%}: {name}")


def write_table(cases: list[Comparison], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(TABLE_HEADER.decode().split(","))
        for case in cases:
            seconds = f"{case.seconds:.4g}", f"{case.predicted_seconds:.4g}"
            energy = f"{case.error('joules'):.3f}" if case.is_metered else ""
            # A spreadsheet would run a name that starts like a formula.
            name = "'" + case.name if case.name.startswith(tuple("=+-@")) else case.name
            table.writerow([name, *seconds, f"{case.error():.3f}", int(case.in_range), energy])


def write_plot(cases: list[Comparison], path: Path) -> None:
    # Only a plot needs Matplotlib.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 5.5), layout="constrained")
    axes = figure.subplots()
    times = [time for case in cases for time in (case.seconds, case.predicted_seconds)]
    ends = min(times) / 1.5, max(times) * 1.5
    below, above = ([factor * end for end in ends] for factor in (0.75, 1.25))
    axes.fill_between(ends, below, above, color="0.88", label="within 25%")
    axes.plot(ends, ends, color="0.4", linewidth=0.8)
    for kind, marker in zip(sorted({case.kind for case in cases}), "os^Dv", strict=False):
        own = [case for case in cases if case.kind == kind]
        measured = [case.seconds for case in own]
        axes.scatter(
            measured, [case.predicted_seconds for case in own], 18, marker=marker, label=kind
        )
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel="Measured seconds a pass", ylabel="Predicted seconds a pass")
    axes.legend()
    figure.savefig(path, dpi=110)


def compare(args: argparse.Namespace) -> None:
    if args.plot and args.plot.suffix.lower() not in PLOT_MARKS:
        raise ValueError(f"--plot takes a name that ends in {', '.join(PLOT_MARKS)}")
    if args.plot and args.table and args.plot.resolve() == args.table.resolve():
        raise ValueError("--table and --plot name the same file")
    if args.table:
        require_own_output(args.table, TABLE_HEADER)
    if args.plot:
        require_own_output(args.plot, PLOT_MARKS[args.plot.suffix.lower()])
    cases = read_comparisons(args.predicted, args.measured)
    if args.table:
        write_table(cases, args.table)
    if args.plot:
        write_plot(cases, args.plot)
    print_summary(cases)


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predicted", type=Path)
    parser.add_argument("measured", type=Path)
    parser.add_argument("--table", type=Path, help="a CSV file for every case's error")
    parser.add_argument("--plot", type=Path, help="an image of predicted against measured")
    try:
        compare(parser.parse_args())
    except (OSError, ValueError, ImportError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
