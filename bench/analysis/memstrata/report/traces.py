"""Finds and reads the CSV files of bench --energy-trace."""

import csv
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..results import Case, Run

COLUMNS = ("seconds", "joules", "watts", "in_window")
KERNELS = ("all_loads", "half_loads", "waiting", "case", "idle")
MOST_NESTED = 16  # folders between a result and its traces


@dataclass(frozen=True)
class Trace:
    run: Run
    case: Case
    kernel: str
    path: Path


@dataclass(frozen=True)
class Sample:
    seconds: float
    watts: float
    in_window: bool


def recorded_folder(run: Run) -> Path | None:
    """Results are copied about with their traces, so the folder beside the file comes first."""
    if not (recorded := run.text("energy_trace")):
        return None
    names = Path(recorded.lstrip("/")).parts[-MOST_NESTED:] or (".",)
    beside = (run.path.parent.joinpath(*names[first:]) for first in range(len(names)))
    return next(filter(os.path.isdir, beside), Path(recorded))


def find_traces(run: Run, folder: Path) -> list[Trace]:
    """Those of the first rank and the first repetition."""
    files = {path.name for path in folder.glob("*.csv")}
    traces = []
    for case in run.cases.values():
        if "watts" not in case.counters:
            continue
        stem = re.sub(rb"[^A-Za-z0-9]", b"_", case.name.encode()).decode()
        stem += "_rank0" if run.ranks else ""
        stem += "_run1" if case.counters.get("repetitions", 1) > 1 else ""
        names = {kernel: f"{stem}_{kernel}.csv" for kernel in KERNELS}
        traces += [Trace(run, case, k, folder / name) for k, name in names.items() if name in files]
    return traces


def read_trace(path: Path) -> list[Sample]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, restval="(the line is cut short)")
            if not set(COLUMNS) <= set(reader.fieldnames or ()):
                raise ValueError(
                    f"line 1 must name {', '.join(COLUMNS)}, with commas alone between"
                )
            return to_samples(list(reader))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is not a trace as bench writes it: {error}") from None


def to_samples(rows: list[dict[str, str]]) -> list[Sample]:
    """The power sensor's readings, or without one the slope of the energy counter."""
    samples = []
    if all(row["watts"] for row in rows):
        for row in rows:
            in_window = float(row["in_window"]) == 1
            samples.append(Sample(float(row["seconds"]), float(row["watts"]), in_window))
    else:
        # The first change only starts the count: the energy before it is of unknown age.
        changes = [b for a, b in zip(rows, rows[1:], strict=False) if b["joules"] != a["joules"]]
        for a, b in zip(changes, changes[1:], strict=False):
            elapsed = float(b["seconds"]) - float(a["seconds"])
            if elapsed <= 0:
                raise ValueError(f"time stands still at {b['seconds']} s")
            watts = (float(b["joules"]) - float(a["joules"])) / elapsed
            samples.append(Sample(float(b["seconds"]), watts, float(b["in_window"]) == 1))
    if not all(math.isfinite(sample.seconds + sample.watts) for sample in samples):
        raise ValueError("a reading is NaN or infinite")
    if not samples:
        raise ValueError("it has no readings of power")
    return samples
