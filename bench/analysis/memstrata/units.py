"""Numbers as people read them, in the units of bench's own tables."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from .results import Value


class Unit(NamedTuple):
    scale: float
    symbol: str


UNITS = {
    "flops_per_second": Unit(1e-9, "GFLOP/s"),
    "latency_ns": Unit(1, "ns"),
    "pj_per_byte": Unit(1, "pJ/B"),
    "utilization": Unit(100, "%"),
    "utilization_after_churn": Unit(100, "%"),
}


def is_time(counter: str) -> bool:
    return counter.endswith("_seconds") or counter == "seconds_per_pass"


def unit_of(counter: str) -> Unit:
    if counter in UNITS:
        return UNITS[counter]
    if counter.endswith("bytes_per_second"):
        return Unit(1e-9, "GB/s")
    if counter.endswith("_per_second"):
        return Unit(1e-6, f"M {counter.removesuffix('_per_second')}/s")
    return Unit(1e3, "ms") if is_time(counter) else Unit(1, counter)


def number(value: float, digits: int = 4) -> str:
    if value == 0 or not 1e-7 < abs(value) < 1e12:
        return f"{value:.{digits}g}"
    leading = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:.{max(0, digits - 1 - leading)}f}"


def quantity(value: float, counter: str) -> str:
    unit = unit_of(counter)
    if is_time(counter) and not 1e-3 <= value < 1:
        unit = Unit(1, "s") if value >= 1 else Unit(1e6, "us")
    return f"{number(value * unit.scale)} {unit.symbol}"


def byte_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    if (size / 1024**power) % 0.25 == 0:
        return f"{size / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
    power = min((len(str(int(size))) - 1) // 3, 4)
    return f"{size / 1000**power:.4g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def axis_value(axis: str, value: Value) -> str:
    is_size = axis == "size" or axis.endswith("_size")
    return byte_size(value) if is_size and isinstance(value, int) else str(value)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def first_few(names: Iterable[str], most: int) -> str:
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
