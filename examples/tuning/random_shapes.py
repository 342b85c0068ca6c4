#!/usr/bin/env python3
"""Is Gather's tuned kernel ever slower than its plain one on this machine?

usage: random_shapes.py BENCH [SEED]
"""

import json
import math
import random
import subprocess
import sys

SHAPES = 50
MOST_INDICES = 10**9


def draw_shape(draw: random.Random) -> list[str]:
    def between(least: int, most: int) -> int:
        return round(math.exp(draw.uniform(math.log(least), math.log(most))))

    indices = between(1, 128)
    entities = between(10**5, min(5 * 10**7, MOST_INDICES // indices))
    return [
        f"S={draw.choice([1, 2, 4])}",
        f"N={entities}",
        f"K={indices}",
        f"D={between(1, entities)}",
        f"U={draw.choice([1, 1, 2, 8])}",
        f"F={draw.choice([1, 1, 2, 16])}",
    ]


def main(bench: str, seed: str = "1") -> None:
    draw = random.Random(int(seed))
    shapes = [draw_shape(draw) for _ in range(SHAPES)]
    command = [bench, "--benchmark_format=json", "--benchmark_repetitions=5"]
    # So that a clock that falls as the chip warms favours neither variant.
    command += ["--benchmark_enable_random_interleaving=true"]
    command += ["--benchmark_min_time=0.02s", "--benchmark_min_warmup_time=0.02s"]
    for shape in shapes:
        command += ["Gather", *shape, "R=10", "variant=plain,tuned"]
    results = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    medians = [row for row in results["benchmarks"] if row.get("aggregate_name") == "median"]

    ratios = []
    print(f"{'shape':<48} {'plain ms':>9} {'tuned ms':>9} {'ratio':>6}")
    for shape, plain, tuned in zip(shapes, medians[::2], medians[1::2], strict=True):
        before, after = (1e3 * row["seconds_per_pass"] for row in (plain, tuned))
        ratios.append(after / before)
        print(f"{' '.join(shape):<48} {before:9.4f} {after:9.4f} {ratios[-1]:6.3f}")
    print(f"tuned takes {min(ratios):.3f} to {max(ratios):.3f} of plain's time")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
