"""Writes the synthetic fleet of this folder. No value in it was measured.

Usage: python3 make_fleet.py FOLDER

Twelve hosts with one GPU each run a health check as one MPI job, on six Mondays. From the fourth,
the PCIe link of synthetic07 runs at half its rate. The GPU memory of synthetic11 is always 9% slow.
"""

import json
import random
import statistics
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

HOSTS = [f"synthetic{number:02}" for number in range(1, 13)]
WEEKS = 6
START = datetime(2026, 1, 5, 3, tzinfo=timezone.utc)
DEVICE = "Synthetic GPU"
NOISE = 0.005
# Each case has a family, its axes, the part that it exercises, and a healthy host's bytes a second.
CASES: list[tuple[str, dict[str, str], str, float]] = [
    ("Stream", {"op": "triad"}, "gpu_memory", 3000e9),
    ("Bandwidth", {"level": "l2"}, "cores", 8000e9),
    ("Bandwidth", {"level": "dram"}, "gpu_memory", 3200e9),
    ("Transfer", {"direction": "h2d"}, "link", 50e9),
    ("Transfer", {"direction": "d2h"}, "link", 52e9),
]


def relative_speed(host: str, part: str, week: int) -> float:
    if (host, part) == ("synthetic07", "link") and week >= 3:
        return 0.5
    return 0.91 if (host, part) == ("synthetic11", "gpu_memory") else 1


def weekly_result(week: int) -> dict[str, Any]:
    noise = random.Random(week)
    rows = []
    for family, axes, part, healthy in CASES:
        name = "/".join([family, *(f"{axis}:{value}" for axis, value in axes.items())])
        rates = [healthy * relative_speed(host, part, week) for host in HOSTS]
        rates = [round(rate * noise.gauss(1, NOISE), -7) for rate in rates]
        rows.append(
            {"name": name, "run_name": name, "run_type": "iteration", "verified": 1}
            | {"family": family, "axes": axes, "part": part, "figure": "bytes_per_second"}
            | {"figure_unit": "GB/s", "figure_scale": 1e-9, "figure_better": "higher"}
            | {"bytes_per_second": statistics.median(rates), "rank_values": rates}
        )
    ranks = [
        {"rank": rank, "host": host, "device_name": DEVICE, "device_uuid": f"GPU-{rank + 1:08}"}
        for rank, host in enumerate(HOSTS)
    ]
    context = {
        "memstrata_format": 1,
        "date": (START + timedelta(weeks=week)).isoformat(),
        "host_name": HOSTS[0],
        "backend": "cuda",
        "device_name": DEVICE,
        "complete": True,
        "ranks": ranks,
    }
    return {"context": context, "benchmarks": rows}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for week in range(WEEKS):
        text = json.dumps(weekly_result(week)) + "\n"
        Path(sys.argv[1], f"synthetic-week{week + 1}.json").write_text(text)
