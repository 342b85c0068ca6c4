"""What a case is for, apart from the sizes, pages and layout that its device chose.

Two cases of one role do the same work for each byte, so their rates can stand in a ratio.
"""

import re
from collections.abc import Hashable

from .matching import without_file_names
from .results import Case, Run

# The axes that only say how often the pass is repeated.
REPEATS = {"Gather": ("R",), "Pattern": ("nruns",), "Scatter": ("R",)}
# The axes that only say how much data there is. Within the caches, that decides the rate.
AMOUNTS = {
    "Bandwidth": ("size",),
    "Energy": ("size",),
    "Gather": ("N", "copies"),
    "Latency": ("size",),
    "Pattern": ("count",),
    "Random": ("size",),
    "Scatter": ("N", "copies"),
    "Stream": ("size",),
    "VectorAdd": ("millions",),
}
# The axes that say how a device does the work, and the words for a difference in each.
CHOICES = {"pages": "other pages", "layout": "another layout"}
# Their figure is of one load or one byte, so it is as little a matter of size as a rate.
PER_ACCESS = "Energy", "Latency"
BEYOND_CACHE = 4  # times the last cache, as in bench
# bench sizes global_gather so that its window is at least three times the last cache.
WINDOW_BEYOND_CACHE = 2
# A cache serves its share of a random table. bench's own is at least so many times the last.
TABLE_BEYOND_CACHE = 8
LEAST_LINE_BYTES = 64
WORD_BYTES = 8


def exceeds_caches(run: Run, size: int, times: int) -> bool:
    return bool(run.caches) and size >= times * run.caches[-1].size * run.caches[-1].instances


def is_global(case: Case) -> bool:
    """Its window is all of its entities, however many those are."""
    has_window = case.family in ("Gather", "Scatter") and "D" in case.axes
    return has_window and case.axes["D"] == case.axes.get("N")


def pattern_beyond_caches(run: Run, case: Case) -> bool:
    """Only where no word is used twice, since otherwise the count changes the reuse."""
    indices = case.axes.get("pattern", case.axes.get("pattern-gather", ""))
    uniform = re.fullmatch(r"uniform:(\d{1,18}):(\d{1,18}):nr", str(indices))
    if not uniform or case.axes.keys() & {"file", "pattern-size", "boundary"}:
        return False
    if case.axes.get("kernel") not in ("gather", "scatter"):
        return bool(case.reading("dram_bytes_per_second"))
    # bench counts the words, and with a stride each of them takes up more of a cache.
    length, stride = map(int, uniform.groups())
    held = case.number("count") * length * min(WORD_BYTES * stride, LEAST_LINE_BYTES)
    return exceeds_caches(run, held, BEYOND_CACHE)


def beyond_caches(run: Run, case: Case) -> bool:
    if case.family == "Pattern":
        return pattern_beyond_caches(run, case)
    if case.family == "Random":
        return exceeds_caches(run, case.number("size"), TABLE_BEYOND_CACHE)
    if case.family in PER_ACCESS:
        return case.axes.get("level") == "dram"
    if case.family == "Bandwidth" and case.axes.get("level") != "dram":
        return False
    # The indices alone can exceed the caches, while the arrays that they point into fit.
    window = (2 if case.family == "Gather" else 1) * 4 * case.number("S") * case.number("D")
    if is_global(case) and not exceeds_caches(run, window, WINDOW_BEYOND_CACHE):
        return False
    return bool(case.reading("dram_bytes_per_second"))


def without(case: Case, *axes: str) -> Hashable | None:
    """None for the time or the energy of a pass, which can grow with the size."""
    if not case.value or not (case.figure.endswith("_per_second") or case.family in PER_ACCESS):
        return None
    parts = without_file_names(case.name).split("/")
    if case.family == "Random":
        # A GPU's name has no pages. Its driver's are large, so a CPU's huge ones are their like.
        parts = [part for part in parts if part != "pages:huge"]
    kept = tuple(part for part in parts if part.partition(":")[0] not in axes)
    return kept, case.label, case.figure


def same_pass(_run: Run, case: Case, *free: str) -> Hashable | None:
    if case.family not in (*REPEATS, "Random"):
        return None
    return without(case, *REPEATS.get(case.family, ()), *free)


def same_work_in_memory(run: Run, case: Case, *free: str) -> Hashable | None:
    if case.family not in AMOUNTS or "shrunk_into_cache" in case.flags:
        return None
    axes = *AMOUNTS[case.family], *REPEATS.get(case.family, ()), *["D"] * is_global(case)
    return without(case, *axes, *free) if beyond_caches(run, case) else None


def chose_layout(run: Run, case: Case) -> bool:
    """Whether the device did. A case's name has the layout either way, so the command must tell."""
    command = run.context.get("command_line")
    return (
        (case.family, case.axes.get("variant")) == ("Scatter", "tuned")
        and "matrix" not in case.axes
        and isinstance(command, list)
        and not any(re.match(r"layout=|scatter/.*layout:", str(word).lower()) for word in command)
    )


def same_pass_in_own_layout(run: Run, case: Case) -> Hashable | None:
    return same_pass(run, case, "layout") if chose_layout(run, case) else None


def same_work_in_own_layout(run: Run, case: Case) -> Hashable | None:
    return same_work_in_memory(run, case, "layout") if chose_layout(run, case) else None


def amount(case: Case) -> list[int]:
    """Of several cases of one role, the largest is the least helped by the caches."""
    axes = *AMOUNTS.get(case.family, ()), *REPEATS.get(case.family, ())
    return [case.number(axis) for axis in axes]


ROLES = same_pass, same_work_in_memory, same_pass_in_own_layout, same_work_in_own_layout
