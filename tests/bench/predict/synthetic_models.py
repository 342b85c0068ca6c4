"""Machines with round rates, in the form in which bench --suite=model writes them."""

from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
DATA = Path(__file__).with_name("data")
KIB, MIB, GIB = 2**10, 2**20, 2**30
IDLE_WATTS, BUSY_WATTS = 100, 300
LAUNCH = 1e-5
QUEUED_LAUNCH = 2e-6
# Each level has its capacity, its bytes a second in a stream, and its random accesses a second.
GPU_LEVELS = {"l1": (128 * KIB, 3e13, 1e12), "l2": (16 * MIB, 8e12, 1e11), "dram": (0, 2e12, 2e10)}
CPU_LEVELS = {
    "l1": (32 * KIB, 2e11, 2e9),
    "l2": (MIB, 1e11, 1e9),
    "l3": (32 * MIB, 5e10, 5e8),
    "dram": (0, 2e10, 1e8),
}
GPU_LEVEL_SIZES = {"l1": 32 * KIB, "l2": 8 * MIB, "dram": 4 * GIB}
COMMON = {"memstrata_format": 1, "complete": True, "kokkos_kernels": True, "date": "2026-01-01"}
COMMON |= {"memstrata_suite": "model"}
COMMON |= {"device_memory_bytes": 64 * GIB, "device_free_bytes": 64 * GIB}


def row(name, **counters):
    """The first counter is the case's metric."""
    metric = {"figure": next(iter(counters)), "figure_unit": "", "figure_scale": 1}
    metric["figure_better"] = "lower" if name.startswith("Latency") else "higher"
    timing = {"iterations": 1, "real_time": 1.0, "cpu_time": 1.0, "time_unit": "ns"}
    head = {"name": name, "run_name": name, "run_type": "iteration", "verified": 1}
    return head | timing | metric | counters


def cpu_level_sizes(threads):
    l3 = max(min(2 * threads, threads + 16) * MIB, min(16 * threads, 32 + threads) * MIB // 2)
    return {"l1": 16 * KIB * threads, "l2": 256 * KIB * threads, "l3": l3, "dram": 512 * MIB}


def random_seconds(levels, size):
    seconds = held = 0
    for capacity, _, rate in levels.values():
        part = min(capacity or size, size) - held
        seconds += part / size / rate
        held += part
    return seconds


def rows(threads=None):
    """These are a GPU's rows, or with `threads` a CPU's."""
    on_gpu = threads is None
    levels = GPU_LEVELS if on_gpu else CPU_LEVELS
    watts = {"watts": BUSY_WATTS} if on_gpu else {}
    sizes = GPU_LEVEL_SIZES if on_gpu else cpu_level_sizes(threads)
    chases = (sizes if on_gpu else cpu_level_sizes(1)) | {"dram": 256 * MIB}
    dram = levels["dram"][1]
    found = [row(f"Flops/S:{S}", flops_per_second=2000 * dram / S, **watts) for S in (1, 2)]
    name = "Stream/op:write/size:4096/S:2/variant:plain"
    found.append(row(name, bytes_per_second=4096 / LAUNCH, seconds_per_pass=LAUNCH))
    for S, variant in (1 if on_gpu else 2, "plain"), (2, "tuned"):
        name = f"Stream/op:write/size:{sizes['dram'] // 2}/S:{S}/variant:{variant}"
        found.append(row(name, bytes_per_second=dram, items_per_second=dram))
    for level, (_, rate, _) in levels.items():
        for op in "read", "write":
            name = f"Bandwidth/level:{level}/size:{sizes[level]}/op:{op}/block:auto"
            found.append(row(name, bytes_per_second=rate))
        found.append(row(f"Latency/level:{level}/size:{chases[level]}", latency_ns=1))
        if watts:
            found.append(row(f"Energy/level:{level}/data:random", **watts, idle_watts=IDLE_WATTS))
    for size in (4 * KIB << doublings for doublings in range(19)):
        seconds = random_seconds(levels, size)
        for op, each in ("load", seconds), ("update", seconds), ("atomic_double", 4 * seconds):
            name = f"Random/op:{op}/size:{size}" + ("" if on_gpu else "/pages:any/tables:own")
            if size * (threads or 1) <= GIB:
                found.append(row(name, items_per_second=1 / each, **watts))
    return found


def later_gpu_rows():
    """The released models lack these."""
    passes = "Gather/S:1/N:{}/K:1/D:1/R:100/U:1/F:1/variant:plain"
    # The second leaves a gap between launches that is as long as enqueuing one.
    found = [
        row(passes.format(threads), seconds_per_pass=seconds + LAUNCH / 100)
        for threads, seconds in [(32, QUEUED_LAUNCH), (819200, 2 * QUEUED_LAUNCH)]
    ]
    found.append(row(f"Latency/level:any/size:{24 * MIB}", latency_ns=1))
    name = f"Stream/op:triad/size:{2 * GIB}/S:2/variant:tuned"
    found.append(row(name, bytes_per_second=GPU_LEVELS["dram"][1]))
    for size in 20, 22, 24, 26, 28, 32:
        name = f"Bandwidth/level:any/size:{size * MIB}/op:read/block:auto"
        found.append(row(name, bytes_per_second=GPU_LEVELS["dram"][1]))
    for load in 25, 50, 75, 90:
        found.append(row(f"Latency/level:dram/size:{256 * MIB}/load:{load}", latency_ns=1))
    return found


def caches(*sizes):
    return [
        {"level": level, "bytes": size, "instances": instances}
        for level, (size, instances) in enumerate(sizes, 1)
    ]


def gpu(**context):
    facts = {"backend": "cuda", "device_name": "Synthetic GPU", "device_units": 100}
    facts |= {"threads": 204800, "device_warp_width": 32, "device_team_size": 1024}
    facts |= {"device_line_bytes": 128, "host_memory_bytes": 256 * GIB}
    facts |= {"device_sector_bytes": 32, "device_team_scratch_bytes": 40_872}
    facts["device_caches"] = caches((228 * KIB, 100), (32 * MIB, 1))
    benchmarks = rows() + later_gpu_rows()
    return {"context": COMMON | facts | context, "benchmarks": benchmarks}


def cpu(threads=1, **context):
    facts = {"backend": "serial" if threads == 1 else "openmp", "device_name": "Synthetic CPU"}
    facts |= {"threads": threads, "device_units": threads, "device_line_bytes": 64}
    facts |= {"device_vector_bytes": 32, "host_cache_bytes": 32 * MIB}
    facts["device_caches"] = caches((32 * KIB, threads), (MIB, threads), (32 * MIB, 1))
    benchmarks = rows(threads)
    return {"context": COMMON | facts | context, "benchmarks": benchmarks}
