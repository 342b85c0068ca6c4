"""Turns bench's JSON into runs. Whatever else it is given ends in an InputError."""

import gzip
import io
import json
import math
import zlib
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, TypeVar

from .errors import InputError, printable
from .results import Cache, Case, Miss, Rank, RankProblem, Run, Unit, grouped
from .undeclared import declaration

FORMAT = 1
LARGEST_GIB = 1
UNPACK = "; if it is an archive, or compressed other than with gzip, unpack it first"
NUMBER = int, float  # A union would be built anew for each of millions of values.
Entry = dict[str, Any]
Kind = TypeVar("Kind")
KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object"}


def read_runs(paths: Sequence[Path]) -> list[Run]:
    """Each run is named by as little of its path as tells it from the others."""
    names = [stem(path) for path in paths]
    if len(set(names)) < len(paths):
        names = [str(Path(path.parent.name, stem(path))) for path in paths]
    if len(set(names)) < len(paths):
        names = [f"{stem(path)} ({place})" for place, path in enumerate(paths, 1)]
    runs = [read_run(path, printable(name)) for path, name in zip(paths, names, strict=True)]
    for run in runs:
        if run.predicted and "predicted" not in run.name:
            run.name += " (predicted)"
    return runs


def read_measured(path: Path) -> Run:
    run = read_run(path, path.name)
    require_measured(run)
    return run


def require_measured(run: Run) -> None:
    if run.predicted:
        raise InputError(f"{run.path} is a prediction, not a measurement")


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def blocks(path: Path) -> Iterator[bytes]:
    """The file's bytes, unpacked if they are gzip's: bench writes plain text under any name."""
    with io.BufferedReader(io.FileIO(path)) as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        yield from iter(lambda: source.read(2**20), b"")


def whole_file(path: Path) -> bytearray:
    content = bytearray()
    for block in blocks(path):
        content += block
        if len(content) > LARGEST_GIB * 2**30:
            raise ValueError(f"it is larger than {LARGEST_GIB} GiB, the most that is read")
    return content


def holds_result(path: Path) -> bool:
    """As JSON or CSV, or a trace; also one that is cut short or of a newer format."""
    try:
        start = next(blocks(path), b"").removeprefix(b"\xef\xbb\xbf").lstrip()
    except (OSError, EOFError, zlib.error):
        return False
    as_json = start.startswith(b"{") and b'"memstrata_format"' in start
    return as_json or start.startswith((b"name,iterations,real_time,", b"seconds,joules,watts,"))


def read_run(path: Path, name: str) -> Run:
    try:
        document = json.loads(whole_file(path), object_hook=cleaned)
        return to_run(document, path, name)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"cannot unpack {path}; is it truncated or damaged? ({error})") from None
    except MemoryError:
        raise InputError(
            f"{path}: reading it needs more memory than this process may use"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path} {why_no_json(error)}") from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not {error.encoding} text, at byte {error.start}{UNPACK}"
        ) from None
    except RecursionError:
        raise InputError(f"{path} nests hundreds of levels deep, unlike any result") from None
    except OverflowError:
        raise InputError(f"{path} has a number beyond 1e308") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def why_no_json(error: json.JSONDecodeError) -> str:
    text = error.doc.strip()
    if not text:
        return "is empty"
    if not text.startswith("{"):
        hint = UNPACK if "\0" in text else "; bench writes that with --benchmark_out=FILE"
        return f"is not JSON{hint}"
    cut = error.pos >= len(error.doc.rstrip()) or not text.endswith("}")
    state = "is truncated" if cut and error.msg != "Extra data" else "is not valid JSON"
    return f"{state}: line {error.lineno}, column {error.colno}: {error.msg}"


def cleaned(entry: Entry) -> Entry:
    for key, value in entry.items():
        if isinstance(value, str):
            if not value.isprintable():
                entry[key] = printable(value)
        elif isinstance(value, NUMBER) and not math.isfinite(value):
            raise ValueError(f"{key!r} is {value}, which bench never writes")
    return entry


def get(entry: object, key: str, kind: type[Kind], default: Kind | None = None) -> Kind:
    value = entry.get(key, default) if isinstance(entry, dict) else None
    if not isinstance(value, kind):
        raise ValueError(f"{key!r} is missing or is not {KINDS[kind]}")
    return value


def to_run(document: object, path: Path, name: str) -> Run:
    context = document.get("context") if isinstance(document, dict) else None
    if not isinstance(context, dict) or "memstrata_format" not in context:
        raise ValueError("not a result of memstrata's bench: it has no context.memstrata_format")
    version = get(context, "memstrata_format", int)
    if version > FORMAT:
        raise ValueError(f"format {version} needs a newer memstrata; this one reads {FORMAT}")
    if version < 1:
        raise ValueError(f"there is no format {version}")
    caches = [
        Cache(get(cache, "level", int), get(cache, "bytes", int), get(cache, "instances", int))
        for cache in get(context, "device_caches", list, [])
    ]
    ranks = [
        Rank(
            get(rank, "rank", int), get(rank, "host", str), get(rank, "device_name", str, ""), rank
        )
        for rank in get(context, "ranks", list, [])
    ]
    rows = grouped(get(document, "benchmarks", list), lambda row: get(row, "run_name", str))
    if not rows:
        raise ValueError("it holds no cases")
    cases = {}
    predicted = context.get("predicted") is True
    for case_name, entries in rows.items():
        try:
            cases[case_name] = to_case(case_name, entries, ranks, predicted)
        except ValueError as error:
            raise ValueError(f"{case_name}: {error}") from None
    misses, undecided = (to_misses(get(context, key, list, [])) for key in ("misses", "undecided"))
    return Run(name, path, context, caches, ranks, cases, misses, undecided)


def to_misses(entries: list[object]) -> list[Miss]:
    def to_miss(entry: Any) -> Miss:
        where = get(entry, "case", str), get(entry, "rank", int), get(entry, "host", str)
        expected, measured = entry.get("expected"), entry.get("measured")
        if (
            not is_number(expected)
            or expected <= 0
            or not (measured is None or is_number(measured))
        ):
            raise ValueError(f"the miss of {where[0]} has a figure that is no number above 0")
        return Miss(*where, expected, measured, get(entry, "text", str, ""))

    return sorted(map(to_miss, entries), key=lambda miss: -miss.factor)


def is_number(value: object) -> bool:
    return isinstance(value, NUMBER) and math.isfinite(value)


def declared(row: Entry) -> tuple[Unit, bool]:
    if "figure_unit" not in row:
        return declaration(get(row, "figure", str))
    scale, better = row.get("figure_scale"), row.get("figure_better")
    if not isinstance(scale, NUMBER) or scale <= 0:
        raise ValueError("'figure_scale' is missing or is not a number above 0")
    if better not in ("higher", "lower"):
        raise ValueError("'figure_better' is neither higher nor lower")
    return Unit(scale, get(row, "figure_unit", str)), better == "higher"


def to_case(name: str, rows: list[Entry], ranks: list[Rank], predicted: bool) -> Case:
    first = rows[0]
    case = Case(name, get(first, "figure", str), *declared(first), get(first, "label", str, ""))
    repetitions = [row for row in rows if row.get("run_type") != "aggregate"]
    aggregates = {get(row, "aggregate_name", str, ""): row for row in rows}
    failed = next((row for row in rows if row.get("error_occurred")), None)
    skipped = next((row for row in rows if row.get("skipped")), None)
    if any(not isinstance(row.get(case.figure, 0), NUMBER) for row in rows):
        raise ValueError(f"{case.figure!r} is not a number")

    if failed:
        case.status, case.message = "failed", get(failed, "error_message", str, "")
    elif skipped:
        case.status, case.message = "skipped", get(skipped, "skip_message", str, "")
    elif repetitions:
        fold_repetitions(case, repetitions)
    elif "mean" in aggregates:
        case.counters = numbers(aggregates["mean"])
        case.repetitions = get(aggregates["mean"], "repetitions", int)
        if case.repetitions > 1:
            case.deviation = aggregates.get("stddev", {}).get(case.figure)
    else:
        raise ValueError("it has neither repetitions nor their mean")
    mark = "predicted" if predicted else "verified"
    if case.status == "passed" and case.counters.get(mark) != 1:
        case.status, case.message, case.counters = "failed", f"it was not {mark}", {}
    if case.status == "passed":
        case.median = aggregates.get("median", case.counters).get(case.figure)
    add_ranks(case, failed or aggregates.get("mean", rows[0]), ranks)
    middle = failed or aggregates.get("median", rows[0])
    case.rank_medians = by_rank(middle, "rank_values", ranks)
    case.rank_waits = by_rank(middle, "rank_core_wait_fraction", ranks)
    case.rank_other_processes = by_rank(middle, "rank_other_processes", ranks)
    case.rank_throttle_reasons = by_rank(middle, "rank_throttle_reasons", ranks)
    return case


def numbers(row: Entry) -> dict[str, float]:
    return {key: value for key, value in row.items() if isinstance(value, NUMBER)}


def fold_repetitions(case: Case, rows: list[Entry]) -> None:
    samples: dict[str, list[float]] = {}
    for row in rows:
        for counter, value in numbers(row).items():
            samples.setdefault(counter, []).append(value)
    case.counters = {name: math.fsum(values) / len(values) for name, values in samples.items()}
    if masks := samples.get("throttle_reasons"):
        case.counters["throttle_reasons"] = reduce(or_, map(int, masks))
    figures = samples.get(case.figure, [])
    case.repetitions = len(figures)
    if len(figures) > 1:
        case.deviation = deviation(figures)
        waits = samples.get("core_wait_fraction", [])
        if len(waits) == len(figures) and min(figures) > 0:
            alone = [value * case.alone(w) for value, w in zip(figures, waits, strict=True)]
            case.spread_alone = deviation(alone) * len(alone) / math.fsum(alone)


def deviation(values: list[float]) -> float:
    mean = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1))


def by_rank(row: Entry, key: str, ranks: list[Rank]) -> list[float | None]:
    values = get(row, key, list, [])
    if values and len(values) != len(ranks):
        raise ValueError(f"it has {len(values)} {key} for {len(ranks)} ranks")
    if not all(value is None or is_number(value) for value in values):
        raise ValueError(f"{key!r} holds something that is no number")
    return values


def add_ranks(case: Case, row: Entry, ranks: list[Rank]) -> None:
    def rank(number: object) -> Rank:
        if not isinstance(number, int) or not 0 <= number < len(ranks):
            raise ValueError(f"the context has no rank {number!r}")
        return ranks[number]

    values = case.rank_values = by_rank(row, "rank_values", ranks)
    case.outliers = [rank(number) for number in get(row, "outliers", list, [])]
    if values:
        sign = 1 if case.higher_is_better else -1
        case.outliers.sort(key=lambda one: sign * (values[one.number] or 0))
    case.rank_problems = [
        RankProblem(
            rank(get(problem, "rank", int)),
            get(problem, "status", str),
            get(problem, "message", str, ""),
        )
        for problem in get(row, "rank_problems", list, [])
    ]
