#!/usr/bin/env python3
"""Sets a prediction beside a measurement of the same cases, and sums up its errors."""

import argparse
import csv
import json
import re
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

CHOSEN = re.compile(r"/(order|coords|layout):[^/]*")


@dataclass(frozen=True)
class Case:
    name: str
    measured: dict[str, Any]
    predicted: dict[str, Any]

    def error(self, counter: str = "seconds_per_pass") -> float:
        return float(self.predicted[counter] / self.measured[counter] - 1)

    @property
    def seconds(self) -> float:
        return float(self.measured["seconds_per_pass"])

    @property
    def predicted_seconds(self) -> float:
        return float(self.predicted["seconds_per_pass"])

    @property
    def in_range(self) -> bool:
        least, most = (self.predicted[f"{end}_seconds_per_pass"] for end in ("least", "most"))
        return bool(least <= self.seconds <= most)

    @property
    def is_metered(self) -> bool:
        return "joules" in self.measured and "joules" in self.predicted

    @property
    def kind(self) -> str:
        family = self.name.partition("/")[0]
        if family == "Stream":
            return family
        return f"{family}, {'matrix' if '/matrix:' in self.name else 'window'}"


def rows_of(path: Path, mark: str) -> dict[str, dict[str, Any]]:
    """A case's median, if it has one, comes after its repetitions and so replaces them."""
    return {
        row["run_name"]: row
        for row in json.loads(path.read_bytes())["benchmarks"]
        if row.get(mark) == 1 and row.get("aggregate_name", "median") == "median"
    }


def summary(what: str, errors: list[float]) -> str:
    sizes = sorted(map(abs, errors))
    ninth = sizes[(9 * len(sizes) - 1) // 10]
    return (
        f"{what}: {len(sizes)} cases, median error {statistics.median(sizes):.1%}, nine in ten "
        f"within {ninth:.0%}, from {min(errors):+.0%} to {max(errors):+.0%}"
    )


def print_summary(cases: list[Case]) -> None:
    print(summary("Time", [case.error() for case in cases]))
    for kind in sorted({case.kind for case in cases}):
        print(summary(f"  {kind}", [case.error() for case in cases if case.kind == kind]))
    print(f"The range holds the measurement in {sum(case.in_range for case in cases)} cases")
    if metered := [one for one in cases if one.is_metered]:
        print(summary("Energy", [case.error("joules") for case in metered]))
    choices: dict[str, list[Case]] = {}
    for case in cases:
        choices.setdefault(CHOSEN.sub("", case.name), []).append(case)
    for name, rivals in choices.items():
        if len(rivals) > 1:
            chosen = min(rivals, key=lambda case: case.predicted_seconds)
            loss = chosen.seconds / min(case.seconds for case in rivals) - 1
            print(f"The choice among {len(rivals)} loses {loss:.0%} to the best: {name}")


def write_table(cases: list[Case], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        columns = ["measured_seconds", "predicted_seconds", "error", "in_range", "energy_error"]
        table.writerow(["case", *columns])
        for case in cases:
            seconds = f"{case.seconds:.4g}", f"{case.predicted_seconds:.4g}"
            energy = f"{case.error('joules'):.3f}" if case.is_metered else ""
            table.writerow([case.name, *seconds, f"{case.error():.3f}", int(case.in_range), energy])


def write_plot(cases: list[Case], path: Path) -> None:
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
            measured, [one.predicted_seconds for one in own], 18, marker=marker, label=kind
        )
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel="Measured seconds a pass", ylabel="Predicted seconds a pass")
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predicted", type=Path)
    parser.add_argument("measured", type=Path)
    parser.add_argument("--table", type=Path, help="a CSV file for every case's error")
    parser.add_argument("--plot", type=Path, help="an image of predicted against measured")
    args = parser.parse_args()
    predicted, measured = rows_of(args.predicted, "predicted"), rows_of(args.measured, "verified")
    cases = [Case(name, measured[name], row) for name, row in predicted.items() if name in measured]
    if not cases:
        parser.error("no case is predicted in the first file and verified in the second")
    print_summary(cases)
    for name in sorted(predicted.keys() ^ measured.keys()):
        print(f"Only {'predicted' if name in predicted else 'measured'}: {name}")
    if args.table:
        write_table(cases, args.table)
    if args.plot:
        write_plot(cases, args.plot)


if __name__ == "__main__":
    main()
