"""Floors for the families that no rate of the hardware bounds closely, or that measure those rates.

Such a case is set beside other cases of its own family, which are called its references.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from shapes import Row, most_vertices

Axes = dict[str, int | str]


def count(row: Row, counter: str) -> float:
    """Returns how many of the counter's units one pass has."""
    return float(row.get(f"{counter}_per_second", 0) * row["seconds_per_pass"])


def kept(row: Row, *names: str) -> Axes:
    return {name: row["axes"][name] for name in names if name in row["axes"]}


def round_size(row: Row, _: int) -> list[Axes]:
    """The reference has the default threads, and the next smaller power of two as its size."""
    size = 2 ** int(math.log2(row["axes"]["size"]))
    return [kept(row, "heap", "on", "mode", "app_sms", "manager_sms") | {"size": size}]


def neighbouring_sizes(row: Row, _: int) -> list[Axes]:
    """The references have the nearest powers of two on either side, and never the size itself."""
    power = math.log2(row["axes"]["size"])
    sizes = 2 ** (math.ceil(power) - 1), 2 ** (math.floor(power) + 1)
    return [kept(row, "op", "pages", "api") | {"size": size} for size in sizes]


def extreme_graphs(row: Row, most_bytes: int) -> list[Axes]:
    sizes = 64, most_vertices(most_bytes)
    return [kept(row, "heap", "on") | {"vertices": size} for size in sizes]


def at_rate(counter: str) -> Callable[[Row, list[Row], float], float]:
    def seconds(row: Row, references: list[Row], launch: float) -> float:
        return launch + count(row, counter) / float(references[0][f"{counter}_per_second"])

    return seconds


def interpolated(row: Row, references: list[Row], _: float) -> float:
    """The rate lies on the straight line between the references, on logarithmic axes."""
    below, above = references
    size, least, most = (case["axes"]["size"] for case in (row, below, above))
    weight = math.log(size / least) / math.log(most / least)
    rate = below["items_per_second"] ** (1 - weight) * above["items_per_second"] ** weight
    return count(row, "items") / float(rate)


def by_vertices(row: Row, references: list[Row], _: float) -> float:
    """The smallest graph gives the time of the launches, and the largest that of a vertex."""
    small, large = references
    share = row["axes"]["vertices"] / large["axes"]["vertices"]
    return float((1 - share) * small["seconds_per_pass"] + share * large["seconds_per_pass"])


@dataclass
class OwnRate:
    # This takes a row and the bytes of the largest case, and gives the axes of the references.
    references: Callable[[Row, int], list[Axes]]
    # This takes a row, the rows of its references, and the seconds of a launch.
    seconds: Callable[[Row, list[Row], float], float]


OWN_RATES = {
    "Alloc": OwnRate(round_size, at_rate("pairs")),
    "AllocChurn": OwnRate(round_size, at_rate("pairs")),
    "AllocWrite": OwnRate(round_size, at_rate("heap_bytes")),
    "AllocWork": OwnRate(round_size, at_rate("heap_bytes")),
    "AllocService": OwnRate(round_size, at_rate("requests")),
    "AllocGraph": OwnRate(extreme_graphs, by_vertices),
    "BufferAlloc": OwnRate(neighbouring_sizes, interpolated),
    "Latency": OwnRate(neighbouring_sizes, interpolated),
    "Random": OwnRate(neighbouring_sizes, interpolated),
}


def reference_cases(rows: list[Row], most_bytes: int) -> list[str]:
    """Returns the words that select the references of these rows, each once."""
    cases = dict.fromkeys(
        (row["family"], *(f"{name}={value}" for name, value in axes.items()))
        for row in rows
        if row["family"] in OWN_RATES
        for axes in OWN_RATES[row["family"]].references(row, most_bytes)
    )
    return [word for case in cases for word in case]


def own_floor(row: Row, measured: list[Row], most_bytes: int, launch: float) -> float:
    """Returns the seconds of a pass at the rates of its references, which are among `measured`."""

    def find(axes: Axes) -> Row:
        for other in measured:
            if other["family"] == row["family"] and axes.items() <= other["axes"].items():
                return other
        raise ValueError(f"no case of {row['family']} with {axes} gave a rate")

    rule = OWN_RATES[row["family"]]
    return rule.seconds(row, [find(axes) for axes in rule.references(row, most_bytes)], launch)
