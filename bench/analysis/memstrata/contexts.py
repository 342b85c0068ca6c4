"""What the contexts of runs say, and where they differ."""

import json
from collections.abc import Sequence

from .errors import printable
from .results import Run
from .units import byte_size, counted, first_few, number, quantity, rate_unit

# These change from run to run on one machine, or repeat another key.
INCIDENTAL = {
    "advice",
    "caches",
    "command_line",
    "date",
    "device_free_bytes",
    "energy_trace",
    "executable",
    "load_avg",
    "measured_again",
    "misses",
    "undecided",
}
ABSENT = "(absent)"
MOST_NAMES = 4


def to_text(key: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        if key.endswith("_bytes"):
            return byte_size(value)
        if key.endswith("_hz"):
            return f"{number(value / 1e6)} MHz"
        if key.endswith("_bytes_per_second"):
            return quantity(value, rate_unit(key))
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        return " ".join(value)
    return json.dumps(value, ensure_ascii=False)


def facts(run: Run) -> dict[str, str]:
    found = {}
    for key, value in run.context.items():
        if key == "advice" and run.recommendation:
            found[key] = run.recommendation
        elif isinstance(value, dict):
            found.update({f"{key}.{part}": to_text(part, one) for part, one in value.items()})
        elif key in ("misses", "undecided") and isinstance(value, list):
            found[key] = str(len(value))
        elif key == "verdict" and run.verdicts:
            found[key] = counted(sum(one.verdict == "suspect" for one in run.verdicts), "suspect")
        elif key == "host_nodes" and isinstance(value, list):
            found[key] = str(len(value))
        elif key != "caches":
            found[key] = to_text(key, value)
    if run.caches:
        found["device_caches"] = ", ".join(
            f"L{cache.level} {cache.instances} x {byte_size(cache.size)}" for cache in run.caches
        )
    if run.ranks:
        hosts = first_few(dict.fromkeys(rank.host for rank in run.ranks), MOST_NAMES)
        devices = first_few(dict.fromkeys(rank.device for rank in run.ranks), MOST_NAMES)
        found["ranks"] = f"{counted(len(run.ranks), 'rank')} on {hosts} ({devices})"
    return {printable(key): printable(text) for key, text in found.items()}


def side_by_side(runs: Sequence[Run]) -> list[list[str]]:
    """Rows of a key and each run's value."""
    columns = [facts(run) for run in runs]
    keys = dict.fromkeys(key for column in columns for key in column)
    return [[key, *(column.get(key, ABSENT) for column in columns)] for key in keys]


def not_in_all(lists: Sequence[Sequence[str]]) -> list[str]:
    common = set(lists[0]).intersection(*lists[1:])
    rest = [dict.fromkeys(name for name in names if name not in common) for names in lists]
    return [printable(first_few(names, MOST_NAMES)) or "(none)" for names in rest]


def differences(runs: Sequence[Run]) -> list[list[str]]:
    rows = side_by_side(runs)
    if all(run.ranks for run in runs):
        hosts = not_in_all([[rank.host for rank in run.ranks] for run in runs])
        devices = not_in_all([[rank.device for rank in run.ranks] for run in runs])
        rows += [["hosts not in all", *hosts], ["devices not in all", *devices]]
    return [row for row in rows if row[0] not in INCIDENTAL and len(set(row[1:])) > 1]
