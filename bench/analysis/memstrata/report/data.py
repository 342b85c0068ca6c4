"""Starts bench-report-data, which reads and lines up the results, and loads what it prints."""

import json
import os
import subprocess
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..units import Unit
from .results import (
    Cache,
    CaseResult,
    Choice,
    Finding,
    Rank,
    Ranking,
    RankProblem,
    Report,
    Roofs,
    Row,
    Run,
    Sample,
    Timeline,
    Trace,
    Verdict,
)

Entry = dict[str, Any]


def to_case(entry: Entry, ranks: list[Rank]) -> CaseResult:
    entry["unit"] = Unit(*entry["unit"])
    entry["counters"] = {name: float(value) for name, value in entry["counters"].items()}
    entry["outliers"] = [ranks[number] for number in entry["outliers"]]
    entry["rank_problems"] = [RankProblem(ranks[n], *rest) for n, *rest in entry["rank_problems"]]
    return CaseResult(**entry)


def to_run(entry: Entry) -> Run:
    """Everything refers to a case by its place among all the run's cases."""
    ranks = entry["ranks"] = [Rank(*rank) for rank in entry["ranks"]]
    cases = entry["all_cases"] = [to_case(case, ranks) for case in entry["all_cases"]]
    entry["cases"] = [cases[place] for place in entry["cases"]]
    entry["node_memory_bytes"] = dict(entry["node_memory_bytes"])
    tuples = {"caches": Cache, "misses": Finding, "undecided": Finding, "verdicts": Verdict}
    for key, kind in tuples.items():
        entry[key] = [kind(*fields) for fields in entry[key]]
    entry["rankings"] = [
        Ranking(subject, baseline, [Choice(name, cases[n], *rest) for name, n, *rest in choices])
        for subject, baseline, choices in entry["rankings"]
    ]
    entry["roofs"] = [Roofs(*fields) for fields in entry["roofs"]]
    entry["timelines"] = [Timeline(*fields) for fields in entry["timelines"]]
    entry["traces"] = [
        Trace(cases[place], kernel, [Sample(*sample) for sample in samples])
        for place, kernel, samples in entry["traces"]
    ]
    return Run(**entry)


def to_row(entry: Entry, runs: list[Run]) -> Row:
    entry["sizes"] = {runs[n]: sizes for n, _, sizes in entry["cases"]}
    entry["cases"] = {runs[n]: runs[n].all_cases[place] for n, place, _ in entry["cases"]}
    entry["resized"] = {(runs[first], runs[second]) for first, second in entry["resized"]}
    return Row(**entry)


def load(results: Sequence[Path], chosen: str = "", traces: Sequence[Path] = ()) -> Report:
    """`chosen` is the value of --filter, and `traces` are folders for the first results."""
    program = Path(os.environ["MEMSTRATA_LIBEXEC"], "bench-report-data")
    pairs = (str(path) for pair in zip_longest(results, traces, fillvalue="") for path in pair)
    try:
        # A result may be a pipe that the shell has opened for this process.
        done = subprocess.run([program, chosen, *pairs], capture_output=True, close_fds=False)
    except OSError as error:
        raise InputError(f"cannot start {program}: {error.strerror}") from None
    if done.returncode != 0:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("bench-report: ")
        raise InputError(cause or f"{program} was ended by signal {-done.returncode}")
    entry = json.loads(done.stdout.decode(errors="replace"))
    entry["runs"] = list(map(to_run, entry["runs"]))
    entry["rows"] = [to_row(row, entry["runs"]) for row in entry["rows"]]
    return Report(**entry, filtered=bool(chosen))
