"""Numbers as people read them, in the units of bench's own tables."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Unit(NamedTuple):
    scale: float  # A counter times this is in the unit.
    symbol: str


SECONDS = Unit(1, "s")


def rate_unit(counter: str) -> Unit:
    """Returns the unit of a counter that ends in _per_second."""
    for ending, symbol in ("bytes_per_second", "GB/s"), ("flops_per_second", "GFLOP/s"):
        if counter.endswith(ending):
            return Unit(1e-9, symbol)
    return Unit(1e-6, f"M {counter.removesuffix('_per_second')}/s")


def number(value: float, digits: int = 4) -> str:
    if value == 0 or not 1e-7 < abs(value) < 1e12:
        return f"{value:.{digits}g}"
    leading = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:.{max(0, digits - 1 - leading)}f}"


def rounded(value: float) -> str:
    """Returns at least three digits for a sentence, such as 0.351, 7.42 and 13,941."""
    return f"{value:,.0f}" if 100 <= value < 1e12 else number(value, 3)


def quantity(value: float, unit: Unit, digits: Callable[[float], str] = number) -> str:
    if unit == SECONDS and value < 1:
        unit = Unit(1e3, "ms") if value >= 1e-3 else Unit(1e6, "us")
    return f"{digits(value * unit.scale)} {unit.symbol}"


def quantities_apart(first: float, second: float, unit: Unit) -> tuple[str, str]:
    """Returns both with the digits of a sentence, or with up to two more if they then differ."""
    formats: list[Callable[[float], str]] = [rounded, number, lambda value: number(value, 5)]
    texts = [(quantity(first, unit, how), quantity(second, unit, how)) for how in formats]
    return next((pair for pair in texts if pair[0] != pair[1]), texts[0])


def byte_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    if (size / 1024**power) % 0.25 == 0:
        return f"{size / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
    power = min((len(str(int(size))) - 1) // 3, 4)
    return f"{size / 1000**power:.4g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def first_few(names: Iterable[str], most: int) -> str:
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
