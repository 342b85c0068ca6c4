"""The least time that a case can take, by the rates that bench measures on the same machine."""

import collections
import math
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from own_rates import OWN_RATES, count, own_floor
from shapes import KIB, MIB, Row

OWN_RATE = "own rate"


def rate_cases(is_gpu: bool, most_bytes: int) -> list[str]:
    """Returns the words that select the cases from which `Rates` is made."""
    # A GPU's L1 keeps nothing from one kernel to the next, so its streams start at L2.
    words = f"""
        Bandwidth size={16 * MIB if is_gpu else 16 * KIB}..{most_bytes} op=read,write
        Bandwidth level=l1 Flops
        Random op=load size=16KiB..{most_bytes} {"" if is_gpu else "pages=any"}
        Gather N=64 K=1 D=1 R=1,100 variant=plain"""
    if is_gpu:
        words += " Transfer direction=h2d,d2h size=8,256MiB"
    return words.split()


def at_size(curve: dict[int, float], size: float) -> float:
    """Returns the rate at the next smaller size that was measured, which errs on the fast side."""
    return curve[max((known for known in curve if known <= size), default=min(curve))]


class Rates:
    """What a machine reached in the cases of `rate_cases` and `reference_cases`."""

    def __init__(self, context: Row, rows: list[Row], most_bytes: int) -> None:
        def curve(family: str, key: str, counter: str, **axes: str) -> dict[Any, float]:
            found = {
                row["axes"][key]: float(row[counter])
                for row in rows
                if row["family"] == family and axes.items() <= row["axes"].items()
            }
            if not found:
                raise ValueError(f"no case of {family} gave a rate")
            return found

        self.rows = rows
        self.most_bytes = most_bytes
        self.is_gpu = "device_warp_width" in context
        self.granule: int = context["device_line_bytes"] // (4 if self.is_gpu else 1)
        self.l1_bytes: int = context["device_caches"][0]["bytes"]
        self.vector_bytes: int = 0 if self.is_gpu else context["device_vector_bytes"]
        self.read = curve("Bandwidth", "size", "bytes_per_second", level="any", op="read")
        self.write = curve("Bandwidth", "size", "bytes_per_second", level="any", op="write")
        self.l1 = curve("Bandwidth", "level", "bytes_per_second")["l1"]
        self.flops = curve("Flops", "S", "flops_per_second")
        self.random = curve("Random", "size", "items_per_second", op="load")
        launches = curve("Gather", "R", "seconds_per_pass")
        self.launch, self.fence = launches[100], max(launches[1] - launches[100], 0)
        self.copy_seconds = {
            direction: curve("Transfer", "size", "seconds_per_pass", direction=direction)
            for direction in (("h2d", "d2h") if self.is_gpu else ())
        }

    def copy(self, direction: str, size: int) -> float:
        """Returns the seconds of a copy over the host link: its latency, and its bytes."""
        seconds = self.copy_seconds[direction]
        return seconds[8] + seconds[256 * MIB] * size / (256 * MIB)


@dataclass
class Demand:
    """What one pass must do. `read` and `written` count each byte once, in whole granules."""

    read: float = 0
    written: float = 0
    resident: float = 0  # The data that the passes share, if it is not `read` plus `written`.
    scattered: float = 0  # This many loads are at random places, within `reach` bytes.
    reach: float = 0
    item_bytes: int = 8


def indexed(row: Row, rates: Rates) -> Demand:
    axes = row["axes"]
    scalar = 4 * axes["S"]
    fields = 2 if row["family"] == "Gather" else 1
    if "matrix" in axes:
        rows, entries = (axes["copies"] * row[f"matrix_{of}"] for of in ("rows", "entries"))
        width = min(4 * row["index_distance_mean"], row["matrix_rows"])
    else:
        rows, entries, width = axes["N"], axes["N"] * axes["K"], axes["D"]
    values = scalar * entries if row["family"] == "SpMV" else 0
    # A layout with 16-bit indices moves less than the formula, and its row says how much.
    moved = count(row, "dram_bytes") or 4 * entries + values + (fields + 1) * scalar * rows
    return Demand(
        read=moved - scalar * rows,
        written=scalar * rows,
        # A core can copy a beside b, and then loads both at once.
        scattered=fields * entries if rates.is_gpu else entries,
        reach=fields * scalar * width,
        item_bytes=fields * scalar,
    )


def streamed(row: Row, _: Rates) -> Demand:
    written_share = {"read": 0, "dot": 0, "write": 1, "add": 1 / 3, "triad": 1 / 3}
    op = row["axes"].get("op", "add" if row["family"] == "VectorAdd" else "copy")
    moved = count(row, "bytes")
    written = moved * written_share.get(op, 1 / 2)
    laps = row["family"] in ("Bandwidth", "Integrity")
    return Demand(moved - written, written, resident=row["axes"]["size"] if laps else 0)


def soaked(row: Row, _: Rates) -> Demand:
    half = row["memory_rate"] * row["memory_seconds"] / 2
    return Demand(half, half, resident=row["axes"]["size"])


def patterned(row: Row, rates: Rates) -> Demand:
    axes = row["axes"]
    indices = [int(index) for index in row["label"].split(",")]
    sample = min(axes["count"], 8 * max(indices) // axes["delta"] + 64)
    words = {axes["delta"] * step + index for step in range(sample) for index in indices}
    granules = collections.Counter(8 * word // rates.granule for word in words)
    scale = rates.granule * axes["count"] / sample
    if axes["kernel"] == "gather":
        return Demand(read=scale * len(granules))
    # A granule that is written in part must be read first.
    partial = sum(8 * used < rates.granule for used in granules.values())
    return Demand(scale * partial, scale * len(granules), resident=scale * len(granules))


DEMANDS: dict[str, Callable[[Row, Rates], Demand]] = {
    "Gather": indexed,
    "Scatter": indexed,
    "SpMV": indexed,
    "Pattern": patterned,
    "Stream": streamed,
    "VectorAdd": streamed,
    "Bandwidth": streamed,
    "Integrity": streamed,
    "Soak": soaked,
    "Transfer": lambda row, _: Demand(row["axes"]["size"], row["axes"]["size"]),
}


def bank_conflicts(items: int, item_bytes: int) -> float:
    """Returns the mean cycles in which shared memory serves 128 bytes of random items."""
    lanes = 128 // min(item_bytes, 16)
    draw = random.Random(0)
    loads = ({draw.randrange(items) for _ in range(lanes)} for _ in range(200))
    return statistics.mean(
        max(collections.Counter(item % lanes for item in load).values()) for load in loads
    )


def scattered_seconds(row: Row, demand: Demand, rates: Rates) -> float:
    if demand.reach > rates.l1_bytes:
        return demand.scattered / at_size(rates.random, demand.reach)
    if rates.is_gpu:
        conflicts = bank_conflicts(math.ceil(demand.reach / demand.item_bytes), demand.item_bytes)
        return float(demand.scattered * 4 * row["axes"]["S"] * conflicts / rates.l1)
    # An item takes a core as long as a vector does, and one more load brings four 16-bit indices.
    return 1.25 * demand.scattered * rates.vector_bytes / rates.l1


def floor(row: Row, rates: Rates) -> tuple[float, str]:
    """Returns the least seconds of a pass, and the name of what takes most of them."""
    axes = row["axes"]
    if axes.get("direction") in rates.copy_seconds:
        return rates.copy(axes["direction"], axes["size"]), "link"
    if row["family"] == "MemoryType":
        copies = 2 * rates.copy("h2d", axes["size"]) + rates.copy("d2h", axes["size"])
        return copies + 3 * rates.fence, "link"  # The host waits after each copy.
    if row["family"] in OWN_RATES:
        return own_floor(row, rates.rows, rates.most_bytes, rates.launch + rates.fence), OWN_RATE
    if row["family"] == "Flops":
        return row["seconds_per_pass"] * row["peak_fraction"], "peak"
    demand = DEMANDS[row["family"]](row, rates)
    resident = demand.resident or demand.read + demand.written
    # Gather counts a complex multiply-add as one, and it takes four real ones.
    flops = count(row, "flops") * (4 if axes.get("S") == 4 else 1)
    times = {
        "memory": demand.read / at_size(rates.read, resident)
        + demand.written / at_size(rates.write, resident),
        "L1": count(row, "bytes") / rates.l1,
        "arithmetic": flops / rates.flops[min(axes.get("S", 1), 2)],
        "random loads": scattered_seconds(row, demand, rates) if demand.scattered else 0,
    }
    launch = rates.launch + rates.fence / axes.get("R", axes.get("nruns", 1))
    bound = max(times, key=lambda name: times[name])
    return launch + times[bound], bound if times[bound] > launch else "launch"
