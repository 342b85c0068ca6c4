"""A variant, a level or a heap has one colour, whatever the plot and whatever else was measured."""

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..results import Value
from .canvas import COLOURS, DASHES, FILLS, GREY, MARKERS

VARIANTS = "plain", "tuned", "paired", "spmv", "kokkos_kernels"
HEAPS = "memstrata", "cuda", "kokkos", "system"
# From Paul Tol's muted scheme, since a roofline shows levels and variants together.
LEVELS = {
    "dram": "#882255",
    "l2": "#44AA99",
    "l1": "#332288",
    "l3": "#999933",
    "any": GREY,
    "shared": "#AA4499",
    "host": "#117733",
}


class Look(NamedTuple):
    colour: str
    marker: str
    dash: Any
    fill: Any


def look(axis: str, word: Value) -> Look:
    known: dict[str, tuple[Value, ...]] = {"variant": VARIANTS, "heap": HEAPS, "level": (*LEVELS,)}
    words = known[axis]
    # A word of a user's own family gets one of the remaining places, and always the same.
    spare = len(words) + zlib.crc32(str(word).encode()) % (len(COLOURS) - len(words))
    place = words.index(word) if word in words else spare
    colour = LEVELS.get(str(word), COLOURS[place]) if axis == "level" else COLOURS[place]
    return Look(colour, MARKERS[place], DASHES[place], FILLS[place])


def look_of(axes: Mapping[str, Value]) -> Look | None:
    axis = next((axis for axis in ("variant", "level", "heap") if axis in axes), None)
    return look(axis, axes[axis]) if axis else None
