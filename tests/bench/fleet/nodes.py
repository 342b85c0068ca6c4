"""Synthetic runs of the health suite on nodes with two sockets and eight H100s, with their faults.

The rows have the keys that bench writes and that a verdict rests on. The noise follows
measurements: cards differ by up to 5% in DRAM, hosts give a link 39 to 56 GB/s, a GPU's own
metrics repeat within 0.3%, and a copy to the host is now and then up to 22% slower.
"""

import json
import math
import random
from collections import defaultdict
from datetime import timedelta
from functools import cache
from statistics import median
from typing import NamedTuple

from fleets import START, host

MODEL, CPU = "NVIDIA H100 80GB HBM3", "AMD EPYC 9454"
PEAK, PCIE, NVLINK = 3352e9, 63e9, 478e9
GIB = 1 << 30
# On a host without NVLink, these are the paths from each GPU to the next, and their rates.
PCIE_PATHS = [("PCIe switch", 50e9), ("PCIe host bridge", 38e9)] * 4
PCIE_PATHS[3] = PCIE_PATHS[7] = ("PCIe across sockets", 22e9)


class Benchmark(NamedTuple):
    name: str
    part: str
    value: float
    noise: float  # This is the scale of Student's t distribution with four degrees of freedom.
    limit: float = 0


GATHER = "Gather/S:2/N:10000000/K:64/D:256/R:10/U:1/F:1/variant:tuned"
TRIAD = "Stream/op:triad/size:2147483648/S:2/variant:tuned"
H2D = "Transfer/direction:h2d/size:536870912/engine:copy/memory:pinned"
D2H = H2D.replace("h2d", "d2h")
PEER = Benchmark(
    "Transfer/direction:peer/size:268435456/engine:copy/memory:device", "peer_link", 370e9, 0.003
)
ON_GPU = [
    Benchmark(GATHER, "cores", 13445e9, 0.001),
    Benchmark(TRIAD, "gpu_memory", 3067e9, 0.001, PEAK),
    Benchmark(TRIAD.replace("triad", "read"), "gpu_memory", 3107e9, 0.001, PEAK),
    Benchmark("Bandwidth/level:l2/size:16777216/op:read/block:auto", "cores", 8118e9, 0.001),
    Benchmark(
        "Bandwidth/level:dram/size:4294967296/op:read/block:auto", "gpu_memory", 3127e9, 0.001, PEAK
    ),
    Benchmark("Latency/level:l2/size:16777216", "cores", 143.5, 0.001),
    Benchmark("Latency/level:dram/size:268435456", "gpu_memory", 347.6, 0.001),
    Benchmark(H2D, "link", 47e9, 0.015, PCIE),
    Benchmark(D2H, "link", 47e9, 0.04, PCIE),
]
ON_HOST = [
    Benchmark(
        f"Stream/op:{op}/size:2147483648/S:2/variant:tuned/space:host", "socket_memory", rate, 0.005
    )
    for op, rate in (("triad", 690e9), ("read", 740e9))
]


def heavy_tailed(numbers):
    """Draws from Student's t distribution with four degrees of freedom, by its inverse."""
    share = numbers.random() or 0.5
    root = 2 * math.sqrt(share * (1 - share))
    return math.copysign(
        2 * math.sqrt(max(math.cos(math.acos(root) / 3) / root - 1, 0)), share - 0.5
    )


class Gpu:
    def __init__(self, node, slot, numbers, link):
        self.uuid = f"GPU-{node}-{slot}"
        self.throttle_reasons = 0
        # The key is a part or a case.
        self.speed = defaultdict(lambda: 1.0)
        for part, deviation in ("gpu_memory", 0.01), ("cores", 0.005):
            self.speed[part] += deviation * min(max(numbers.gauss(0, 1), -2.5), 2.5)
        self.speed["link"] = link * numbers.gauss(1, 0.01)
        aged = numbers.random() < 0.02
        self.facts = {
            "gpu_memory_bytes": 85017493504,
            "gpu_link_generation": 5,
            "gpu_link_width": 16,
            "gpu_link_max_generation": 5,
            "gpu_link_max_width": 16,
            "gpu_nvlinks": 18,
            "gpu_nvlinks_active": 18,
            "gpu_ecc_corrected": 3 * aged,
            "gpu_ecc_uncorrected": 0,
            "gpu_ecc_corrected_aggregate": 40 * aged,
            "gpu_ecc_uncorrected_aggregate": 1 * aged,
            "gpu_remapped_rows_uncorrected": 1 * aged,
            "gpu_row_remap_pending": False,
            "gpu_row_remap_failed": False,
            "gpu_power_limit_watts": 700.0,
            "gpu_default_power_limit_watts": 700.0,
            "gpu_temperature_celsius": 45,
            "gpu_memory_temperature_celsius": 52,
        }
        self.has_peers = True


@cache
def row_start(name, part, saturates, gpu=None, peer=None, path=None):
    """Returns the text of a row, up to the value of its metric."""
    name += "" if gpu is None else f"/gpu:{gpu}"
    family, *pairs = name.split("/")
    axes = {
        key: int(text) if text.isdecimal() else text for key, text in (p.split(":") for p in pairs)
    }
    figure, unit, scale, better = ("bytes_per_second", "GB/s", 1e-9, "higher")
    if family == "Latency":
        figure, unit, scale, better = ("latency_ns", "ns", 1, "lower")
    row = {"run_name": name, "family": family, "axes": axes, "part": part, "verified": 1}
    row |= {"figure": figure, "figure_unit": unit, "figure_scale": scale, "figure_better": better}
    optional = {"gpu": gpu or None, "peer": peer, "path": path, "saturates": saturates or None}
    optional["placed"] = part == "socket_memory" or None
    optional["free_axes"] = {"size": "cache"} if axes.get("level") == "l2" else None
    row |= {key: value for key, value in optional.items() if value is not None}
    return f'{json.dumps(row)[:-1]}, "{figure}": '


class Node:
    """Its lasting traits. A fault changes them, and `run` measures them with noise."""

    def __init__(self, number, numbers, nvlink=True, quiet=False):
        self.number, self.numbers, self.nvlink, self.quiet = number, numbers, nvlink, quiet
        link = 1 if quiet else numbers.uniform(39, 56) / 47
        self.gpus = [Gpu(number, slot, numbers, link) for slot in range(8)]
        for gpu in self.gpus:
            gpu.speed |= dict.fromkeys(gpu.speed if quiet else [], 1.0)
            gpu.facts |= {} if nvlink else {"gpu_nvlinks_active": 0}
        self.memory_speed = [1 if quiet else numbers.gauss(1, 0.005)] * 2
        self.facts = {"host_installed_bytes": 1536 * GIB, "host_cpu_count": 192}
        self.context = {"memstrata_version": "0.1.1", "memstrata_commit": "bbbbbbb"}
        self.threads = self.allowed_cpus = 192
        self.cases_finished = None
        self.retried = None  # This GPU's first triad is slow, and passes when measured again.

    def measure(self, benchmark, speed):
        noise = 0.001 if self.quiet else benchmark.noise
        speed *= math.exp(noise * heavy_tailed(self.numbers))
        if "d2h" in benchmark.name and not self.quiet and self.numbers.random() < 0.05:
            speed *= self.numbers.uniform(0.78, 0.9)
        if benchmark.name.startswith("Latency"):
            return benchmark.value / speed
        return min(benchmark.value * speed, 0.97 * benchmark.limit or math.inf)

    def copies_to_peers(self):
        """Returns for each GPU with peers the next of them, the kind of path and the rate."""
        ring = [number for number, gpu in enumerate(self.gpus) if gpu.has_peers]
        copies = {}
        for own, peer in zip(ring, ring[1:] + ring[:1], strict=True):
            path, rate = ("NVLink", PEER.value) if self.nvlink else PCIE_PATHS[own]
            benchmark = PEER._replace(value=rate, noise=PEER.noise if self.nvlink else 0.015)
            speed = min(self.gpus[end].speed["peer_link"] for end in (own, peer))
            copies[own] = peer, path, self.measure(benchmark, speed)
        return copies if len(ring) > 1 else {}

    def values_of(self, benchmark):
        values = [
            self.measure(benchmark, gpu.speed[benchmark.part] * gpu.speed[benchmark.name])
            for gpu in self.gpus
        ]
        if benchmark.name == TRIAD and self.retried is not None:
            values[self.retried] *= 0.6
        return values

    def share_of_limit(self, benchmark, value, width=16):
        if benchmark.part == "link":
            return f', "link_fraction": {value / (PCIE * width / 16):.4f}'
        return f', "peak_fraction": {value / PEAK:.4f}' if benchmark.limit else ""

    def row_of_gpu(self, benchmark, number, value, axis):
        gpu = self.gpus[number]
        mask = gpu.throttle_reasons
        return (
            row_start(benchmark.name, benchmark.part, benchmark.limit > 0, axis)
            + f'{value:.6g}, "throttled": {int(mask > 0)}, "throttle_reasons": {mask}'
            + self.share_of_limit(benchmark, value, gpu.facts["gpu_link_width"])
        )

    def rows_of_one_process(self):
        rows = []
        for benchmark in ON_GPU:
            values = enumerate(self.values_of(benchmark))
            if benchmark.part != "link":
                rows += [self.row_of_gpu(benchmark, n, value, n or None) for n, value in values]
                continue
            # Every link is measured with a smaller copy, and the first GPU's also with a large one.
            rows.append(self.row_of_gpu(benchmark, 0, self.values_of(benchmark)[0], None))
            small = benchmark._replace(name=benchmark.name.replace("536870912", "67108864"))
            rows += [self.row_of_gpu(small, n, value, n) for n, value in values]
        for number, (peer, path, rate) in self.copies_to_peers().items():
            start = row_start(PEER.name, PEER.part, self.nvlink, number or None, peer, path)
            rows.append(
                f"{start}{rate:.6g}" + f', "link_fraction": {rate / NVLINK:.4f}' * self.nvlink
            )
        for benchmark in ON_HOST:
            value = self.measure(benchmark, min(self.memory_speed))
            rows.append(f"{row_start(benchmark.name, benchmark.part, False)}{value:.6g}")
        return rows

    def rows_of_job(self):
        def row(benchmark, values, more=""):
            middle = median(value for value in values if value)
            start = row_start(benchmark.name, benchmark.part, benchmark.limit > 0)
            texts = ", ".join(f"{value:.6g}" if value else "null" for value in values)
            share = self.share_of_limit(benchmark, middle)
            return f'{start}{middle:.6g}, "rank_values": [{texts}]{share}{more}'

        ranks = range(len(self.gpus))
        masks = [gpu.throttle_reasons for gpu in self.gpus]
        throttled = f', "throttled": 1, "rank_throttle_reasons": {masks}'
        throttled = throttled if any(masks) else ', "throttled": 0'
        rows = [row(benchmark, self.values_of(benchmark), throttled) for benchmark in ON_GPU]
        if copies := self.copies_to_peers():
            skips = [{"rank": rank, "status": "skipped"} for rank in ranks if rank not in copies]
            rates = [copies[rank][2] if rank in copies else None for rank in ranks]
            rows.append(row(PEER, rates, f', "rank_problems": {json.dumps(skips)}'))
        for benchmark in ON_HOST:
            # Four ranks share a socket, and not quite fairly.
            totals = [self.measure(benchmark, speed) / 8 for speed in self.memory_speed]
            unfair = 0 if self.quiet else 0.01
            rows.append(
                row(benchmark, [totals[r // 4] * self.numbers.gauss(1, unfair) for r in ranks])
            )
        return rows

    def run(self, week, mpi=False):
        """Returns the text of a result, of one process or of one rank for each GPU."""
        name, count = host(self.number), len(self.gpus)
        of_host = self.facts | {
            "visible_gpu_count": count,
            "host_gpu_count": count,
            "host_cpu": CPU,
        }
        linked = [number for number, gpu in enumerate(self.gpus) if gpu.has_peers]
        described = [
            {"gpu": number, "gpu_peers": [n for n in linked if n != number and gpu.has_peers]}
            | gpu.facts
            for number, gpu in enumerate(self.gpus)
        ]
        context = {"memstrata_format": 1, "backend": "cuda", "host_name": name} | of_host
        context["date"] = (START + timedelta(weeks=week, seconds=self.number)).isoformat()
        context |= {"complete": self.cases_finished is None} | self.context
        if "cuda_error" in context:
            return json.dumps({"context": context | {"visible_gpu_count": 0}, "benchmarks": []})
        context |= {"device_name": MODEL, "device_uuid": self.gpus[0].uuid} | described[0]
        context["host_threads"] = self.threads // (8 if mpi else 1)
        context["binding"] = {"cpus": f"0-{self.allowed_cpus - 1}", "sockets": [0, 1]}
        if mpi:
            share = self.allowed_cpus // 8
            context["ranks"] = [
                {"rank": rank, "host": name, "device_name": MODEL, "device_uuid": gpu.uuid}
                | {"cpus": f"{rank * share}-{rank * share + share - 1}", "sockets": [rank // 4]}
                | of_host
                | described[rank]
                for rank, gpu in enumerate(self.gpus)
            ]
        else:
            context["other_gpus"] = [
                {"gpu_name": MODEL, "gpu_uuid": gpu.uuid} | facts
                for gpu, facts in zip(self.gpus[1:], described[1:], strict=True)
            ]
        if self.retried is not None:
            case = TRIAD if mpi or self.retried == 0 else f"{TRIAD}/gpu:{self.retried}"
            again = ON_GPU[1].value * self.gpus[self.retried].speed["gpu_memory"]
            retry = {"run_name": case, "rank": self.retried * mpi, "measured_again": again}
            context["passed_on_retry"] = [retry]
        rows = (self.rows_of_job() if mpi else self.rows_of_one_process())[: self.cases_finished]
        return f'{{"context": {json.dumps(context)}, "benchmarks": [{"}, ".join(rows)}}}]}}'


def sound_nodes(count, seed=1, **options):
    numbers = random.Random(seed)
    return [Node(number, numbers, **options) for number in range(count)]
