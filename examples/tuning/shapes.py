"""Draws random cases of each family, as words of bench's command line.

Only the axes that describe a problem are drawn. Those that choose a method, such as `variant`,
`block` or `heap`, keep their defaults, since some of their values are slow on purpose. The one
exception is the heap on CPUs, whose default is Kokkos' pool and not memstrata's own.
"""

import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

Row = dict[str, Any]  # This is one entry of a result's "benchmarks".

KIB, MIB, GIB = 2**10, 2**20, 2**30
LONGEST_ROW = 1024  # Gather cannot check a longer sum of floats.


class Draw(random.Random):
    """A seeded source of sizes. `most_bytes` bounds the data of a case."""

    def __init__(self, seed: str, most_bytes: int, folder: Path, multiprocessors: int = 0) -> None:
        super().__init__(seed)
        self.most_bytes = most_bytes
        self.folder = folder
        self.multiprocessors = multiprocessors  # It is 0 on CPUs.

    def between(self, least: float, most: float) -> int:
        """Returns a number whose logarithm is uniform, so that every scale is as likely."""
        return round(math.exp(self.uniform(math.log(least), math.log(max(least, most)))))

    def size(self) -> int:
        """Returns the bytes of a case, from a thousandth of the most."""
        return self.between(self.most_bytes / 1024, self.most_bytes)


def window(draw: Draw, scalars: list[int]) -> str:
    scalar, indices = draw.choice(scalars), draw.between(1, 128)
    entities = max(1, draw.size() // (4 * indices + 12 * scalar))
    return f"S={scalar} N={entities} K={indices} D={draw.between(1, entities)} R=10"


def matrix(draw: Draw) -> str:
    """Writes a band matrix whose rows are equally long, vary, or follow a power law."""
    mean = draw.between(2, 80)
    rows = draw.between(1000, 300_000 / mean)
    band = draw.between(4 * mean, rows)
    length: Callable[[], int] = draw.choice(
        [
            lambda: mean,
            lambda: draw.randint(mean // 2, mean + mean // 2),
            lambda: round(mean / 2 * draw.paretovariate(2)),
        ]
    )
    lines = []
    for row in range(rows):
        count = min(length(), rows, LONGEST_ROW)
        width = min(max(band, count), rows)
        first = min(max(row - width // 2, 0), rows - width) + 1
        lines += [
            f"{row + 1} {column}\n" for column in draw.sample(range(first, first + width), count)
        ]
    path = draw.folder / f"band{band}_mean{mean}_rows{rows}.mtx"
    banner = "%%MatrixMarket matrix coordinate pattern general"
    path.write_text(f"{banner}\n{rows} {rows} {len(lines)}\n{''.join(lines)}")
    copies = max(1, draw.size() // (12 * len(lines)))
    return f"matrix={path.name} copies={copies} S={draw.choice([1, 2])}"


def gather(draw: Draw) -> str:
    if draw.random() < 0.25:
        return f"{matrix(draw)} R=10"
    return (
        f"{window(draw, [1, 2, 4])} U={draw.choice([1, 1, 2, 4, 8])} F={draw.choice([1, 1, 2, 16])}"
    )


def scatter(draw: Draw) -> str:
    return f"{matrix(draw)} R=10" if draw.random() < 0.25 else window(draw, [1, 2])


def stream(draw: Draw) -> str:
    op = draw.choice(["copy", "mul", "add", "triad", "dot", "read", "write"])
    return f"op={op} size={draw.size() // 16 * 8} S={draw.choice([1, 2])}"


def bandwidth(draw: Draw) -> str:
    return f"size={draw.size()} op={draw.choice(['read', 'write', 'copy'])}"


def pattern(draw: Draw) -> str:
    length, stride = draw.between(2, 512), draw.choice([1, 1, 1, 2, 3, 8, 24])
    span = length * stride
    chosen = draw.sample(range(span), length) if draw.random() < 0.3 else range(0, span, stride)
    indices = ",".join(map(str, chosen))
    kernel = draw.choice(["gather", "scatter"])
    # Scatters that overlap would race, so only a gather's repetitions may.
    delta = draw.between(1, span) if kernel == "gather" and draw.random() < 0.5 else span
    count = max(1, draw.size() // (8 * max(delta, length)))
    # The label keeps the indices for the floor, since the name of a long pattern is a digest.
    return f"kernel={kernel} pattern={indices} name={indices} delta={delta} count={count} nruns=10"


def integrity(draw: Draw) -> str:
    """A set that fits a cache is left out, since the test then spends its time evicting it."""
    return f"pattern=stress passes=4 size={draw.between(draw.most_bytes / 2, draw.most_bytes)}"


def transfer(draw: Draw) -> str:
    direction, engine = draw.choice(["h2d", "d2h", "d2d"]), draw.choice(["copy", "kernel"])
    return f"direction={direction} size={draw.size() // 4} engine={engine}"


def own_heap(draw: Draw) -> str:
    return "heap=memstrata" if draw.multiprocessors else "heap=memstrata on=cpu"


def blocks(draw: Draw) -> str:
    size = draw.between(16, 4 * KIB)
    threads = draw.between(2**12, min(2**20, draw.most_bytes / 8 / size))
    return f"size={size} threads={threads} {own_heap(draw)}"


def random_table(draw: Draw) -> str:
    op = draw.choice(["load", "update", "atomic", "atomic_double"])
    size = 2 ** int(math.log2(draw.between(32 * KIB, draw.most_bytes / 2)))
    return f"op={op} size={size}{'' if draw.multiprocessors else ' pages=any'}"


def buffer(draw: Draw) -> str:
    apis = ["cuda_malloc", "pool", "managed", "kokkos"] if draw.multiprocessors else ["kokkos"]
    return f"api={draw.choice(apis)} size={draw.size() // 16}"


def filled_heap(draw: Draw) -> str:
    """A CPU takes long to fill a heap, so its heaps are small."""
    size = draw.between(256 * MIB, GIB) if draw.multiprocessors else draw.between(8 * MIB, 16 * MIB)
    return f"heap_size={size // MIB}MiB {own_heap(draw)}"


def drift(draw: Draw) -> str:
    shares = f"fill={draw.between(2, 30)} keep={draw.choice([0, 1, 1, 2, 5])}"
    return f"size={draw.between(16, 256)} steps={draw.randint(1, 6)} {shares} {filled_heap(draw)}"


def most_vertices(most_bytes: int) -> int:
    return max(most_bytes // (4 * KIB), KIB)


def graph(draw: Draw) -> str:
    return f"vertices={draw.between(KIB, most_vertices(draw.most_bytes))} {own_heap(draw)}"


def service(draw: Draw) -> str:
    mode = draw.choice(["direct", "thread", "warp", "block"])
    split = f"app_sms={draw.multiprocessors // 2} manager_sms={draw.multiprocessors // 4}"
    return f"mode={mode} size={draw.between(16, KIB)} rounds={draw.between(20, 200)} {split}"


FAMILIES: dict[str, Callable[[Draw], str]] = {
    "Gather": gather,
    "Scatter": scatter,
    "SpMV": matrix,
    "Pattern": pattern,
    "Stream": stream,
    "VectorAdd": lambda draw: f"millions={max(1, draw.size() // 12_000_000)}",
    "Bandwidth": bandwidth,
    "Integrity": integrity,
    "Transfer": transfer,
    "MemoryType": lambda draw: f"type=pinned workload=add size={draw.size() // 16}",
    "Alloc": blocks,
    "AllocChurn": blocks,
    "AllocWrite": blocks,
    "AllocWork": blocks,
    "AllocFill": lambda draw: f"size={draw.between(16, 4 * KIB)} {filled_heap(draw)}",
    "AllocDrift": drift,
    "AllocGraph": graph,
    "AllocService": service,
    "BufferAlloc": buffer,
    "Latency": lambda draw: f"size={draw.between(16 * KIB, draw.most_bytes / 8)}",
    "Random": random_table,
    "Flops": lambda draw: f"S={draw.choice([1, 2])}",
    "Soak": lambda draw: f"size={draw.between(draw.most_bytes / 4, draw.most_bytes)} period=10",
}
NEED_A_GPU = {"Transfer", "MemoryType", "AllocService"}
