#!/usr/bin/env python3
"""Times random cases of bench's families, and lists those farthest from this machine's limits."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from floors import OWN_RATE, Rates, floor, rate_cases
from own_rates import reference_cases
from shapes import FAMILIES, GIB, MIB, NEED_A_GPU, Draw, Row

# A case is good if it runs at this share of its floor's speed.
GOOD_SHARE = 0.6
WORST_LISTED = 20
# Of a round trip only the copies count, and of a soak only the memory's load.
TIMED_PARTS = {"MemoryType": "movement_seconds", "Soak": "memory_seconds"}


@dataclass
class Judged:
    family: str
    words: str
    measured: float
    floor: float
    bound: str
    unit: str = "µs"

    @property
    def share(self) -> float:
        return self.floor / self.measured


def run(bench: str, words: list[str], folder: Path, repetitions: int) -> tuple[Row, list[Row]]:
    """Returns the context, and the fastest repetition of each case."""
    options = "--benchmark_format=json --benchmark_min_time=0.005s"
    options += f" --benchmark_min_warmup_time=0.005s --benchmark_repetitions={repetitions}"
    command = [bench, *options.split(), *words]
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE, cwd=folder)
    if done.returncode != 0:
        raise ValueError(f"{bench} ended with exit code {done.returncode}")
    try:
        result = json.loads(done.stdout)
        rows = [row for row in result["benchmarks"] if row["run_type"] == "iteration"]
        rows.sort(key=lambda row: -row["seconds_per_pass"])
        return result["context"], list({row["run_name"]: row for row in rows}.values())
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{bench} printed no result of memstrata's bench") from None


def judge(row: Row, rates: Rates) -> Judged:
    words = " ".join(f"{axis}={value}" for axis, value in row["axes"].items())
    if "utilization" in row:
        # These cases measure memory. A perfect heap would be no larger than the blocks it gave.
        heap = row["axes"]["heap_size"] / MIB
        used = min(row["utilization"], row.get("utilization_after_churn", 1))
        return Judged(row["family"], words, heap, used * heap, "capacity", "MiB")
    seconds = row[TIMED_PARTS.get(row["family"], "seconds_per_pass")]
    least, bound = floor(row, rates)
    return Judged(row["family"], words, 1e6 * seconds, 1e6 * least, bound)


def report(cases: list[Judged]) -> str:
    lines = [f"{'share':>6} {'measured':>9} {'floor':>9} {'':<3}  {'bound by':<13} case"]
    for case in sorted(cases, key=lambda case: case.share)[:WORST_LISTED]:
        times = f"{case.measured:9.1f} {case.floor:9.1f} {case.unit:<3}"
        lines.append(f"{case.share:6.0%} {times}  {case.bound:<13} {case.family} {case.words}")
    lines += ["", f"{'':<12} {'cases':>6} {'good':>6} {'least':>6} {'median':>6} {'most':>6}"]
    groups = {name: [case for case in cases if case.family == name] for name in FAMILIES}
    groups["by hardware"] = [case for case in cases if case.bound != OWN_RATE]
    for name, group in (groups | {"all": cases}).items():
        if shares := [case.share for case in group]:
            good = sum(share >= GOOD_SHARE for share in shares)
            spread = f"{min(shares):6.0%} {statistics.median(shares):6.0%} {max(shares):6.0%}"
            lines.append(f"{name:<12} {len(shares):6} {good:6} {spread}")
    lines.append(f"A good case runs at {GOOD_SHARE:.0%} or more of its floor's speed.")
    return "\n".join(lines)


def sweep(args: argparse.Namespace, folder: Path) -> list[Judged]:
    context, _ = run(args.bench, ["Stream", "op=read", "size=4KiB"], folder, 1)
    is_gpu = "device_warp_width" in context
    # One interruption of a core can spoil so short a timing, and a GPU has none.
    repetitions = 1 if is_gpu else 3
    most_bytes = args.most_mib * MIB or (2 * GIB if is_gpu else GIB)
    families = args.family or [name for name in FAMILIES if is_gpu or name not in NEED_A_GPU]
    rows = []
    for name in families:
        draw = Draw(f"{args.seed} {name}", most_bytes, folder, context["device_units"] * is_gpu)
        words = " ".join(f"{name} {FAMILIES[name](draw)}" for _ in range(args.cases)).split()
        rows += run(args.bench, words, folder, repetitions)[1]
    # Flops has no floor on a device whose peak is unknown.
    rows = [row for row in rows if row["family"] != "Flops" or "peak_fraction" in row]
    words = rate_cases(is_gpu, most_bytes) + reference_cases(rows, most_bytes)
    rates = Rates(*run(args.bench, words, folder, repetitions), most_bytes)
    return [judge(row, rates) for row in rows]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", help="the path of the program bench")
    parser.add_argument("seed", type=int, nargs="?", default=1, help="of the cases; default 1")
    parser.add_argument("--cases", type=positive, default=20, help="of each family; default 20")
    parser.add_argument("--family", action="append", choices=FAMILIES, help="default: all")
    parser.add_argument(
        "--most-mib",
        type=positive,
        default=0,
        help="the data of the largest case; default 2048 on a GPU and 1024 on CPUs",
    )
    args = parser.parse_args()
    found = shutil.which(args.bench) or parser.error(f"{args.bench} is no program that can be run")
    # bench runs in the folder of the matrices, so a relative path would not find it.
    args.bench = str(Path(found).absolute())
    try:
        with tempfile.TemporaryDirectory() as folder:
            print(report(sweep(args, Path(folder))))
    except (OSError, ValueError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        parser.exit(130)


if __name__ == "__main__":
    main()
