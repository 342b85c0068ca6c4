"""Pairs of a baseline and a run, with the answer that every program must give."""

import json
from typing import NamedTuple

from made_up import RANKS, case, failed, result, skipped

NAME, OTHER = "Mine/n:1", "Mine/n:2"
STEADY = 99.9, 100, 100, 100, 100.1
NOISY = 88, 94, 100, 106, 112
CONTEXT = {"host_name": "node0", "date": "2026-01-01T00:00:00+00:00", "flush_cache": False}
CONTEXT |= {"backend": "openmp", "device_name": "GPU", "threads": 1, "device_memory_bytes": 2e10}
RETRIED = {"case": NAME, "run_name": NAME, "rank": 0, "host": "node0", "expected": 100}
LIMIT = "needs 2 GiB of host memory, and at most 1 GiB is free (ulimit -v allows 2 GiB)"

# Each case of a node has its part, and the share of its limit that a sound part reaches.
PARTS = {
    "Dram": ("gpu_memory", "peak_fraction", 0.92),
    "Host": ("socket_memory", "peak_fraction", 0.8),
    "Link": ("link", "link_fraction", 0.75),
    "Peer": ("peer_link", "link_fraction", 0.8),
}


class Pair(NamedTuple):
    answer: str  # "pass", "cannot tell" or "regression"
    baseline: dict
    run: dict
    tolerance: str | None = "10%"  # None leaves each kind of metric its default.

    def options(self):
        return [f"--tolerance={self.tolerance}"] if self.tolerance else []

    def write(self, folder):
        """Returns the paths of the baseline and of the run."""
        paths = folder / "baseline.json", folder / "run.json"
        for path, document in zip(paths, (self.baseline, self.run), strict=True):
            path.write_text(json.dumps(document))
        return paths


def run_with(rows, **context):
    """A second case is unchanged, and must not carry the first one through."""
    return result(rows, case(OTHER, *STEADY), **CONTEXT | context)


def rates(*values, **fields):
    return run_with(case(NAME, *values, **fields))


def times(*values):
    return rates(*values, figure="latency_ns")


def job(*values):
    return run_with(case(NAME, 100, 100, rank_values=values), ranks=RANKS)


def node(*, gpus=4, slow=None, facts=None, **context):
    """The health suite in one process. `slow` maps (case, GPU) to a share of the usual rate, and
    `facts` maps a GPU to its own keys."""
    usual = {"gpu_name": "GPU", "gpu_ecc_uncorrected": 0, "gpu_row_remap_pending": False}
    usual |= {"gpu_link_generation": 5, "gpu_link_width": 16, "gpu_nvlinks_active": 18}
    usual |= {"gpu_link_max_generation": 5, "gpu_link_max_width": 16, "gpu_memory_bytes": 8e10}
    usual |= {"gpu_power_limit_watts": 700, "gpu_default_power_limit_watts": 700}
    own, *others = (
        usual | {"gpu": gpu, "gpu_uuid": f"GPU-{gpu}"} | (facts or {}).get(gpu, {})
        for gpu in range(gpus)
    )
    rows = []
    for name, (part, counter, share) in PARTS.items():
        for gpu in range(1 if name == "Host" else gpus):
            speed = (slow or {}).get((name, gpu), 1)
            fields = {"family": name, "part": part, "saturates": True, counter: share * speed}
            fields |= {"axes": {"gpu": gpu}, "gpu": gpu} if gpu else {"axes": {}}
            fields |= {"placed": True} if name == "Host" else {}
            if name == "Peer":
                fields |= {"peer": (gpu + 1) % gpus, "path": "NVLink"}
            full_name = f"{name}/gpu:{gpu}" if gpu else name
            rows.append(case(full_name, *(rate * speed for rate in STEADY), **fields))
    host = {
        "backend": "cuda",
        "visible_gpu_count": gpus,
        "host_gpu_count": gpus,
        "host_threads": 64,
    }
    host |= {"host_cpu_count": 64, "host_installed_bytes": 2**40, "other_gpus": others}
    return result(*rows, **CONTEXT | own | host | context)


def changed(document, name, **fields):
    rows = document["benchmarks"]
    return document | {"benchmarks": [r | fields if r["run_name"] == name else r for r in rows]}


def own_gpu_only(document, **context):
    """What ee11f49 measured, or what one GPU of several does."""
    rows = [r for r in document["benchmarks"] if "gpu" not in r and r["family"] != "Peer"]
    return {"context": document["context"] | {"other_gpus": []} | context, "benchmarks": rows}


def all_gpus(name, speed):
    return {(name, gpu): speed for gpu in range(4)}


def peer_job(*values):
    ranks = [{"rank": n, "host": "node0", "device_name": "GPU"} for n in range(4)]
    fields = {"family": "Peer", "axes": {}, "part": "peer_link", "rank_values": values}
    return result(case("Peer", 75, 75, **fields), ranks=ranks, **CONTEXT | {"backend": "cuda"})


NARROW = {2: {"gpu_link_width": 8}}
CAPPED = {gpu: {"gpu_power_limit_watts": 400} for gpu in range(4)}
HOT = changed(node(), "Dram/gpu:2", throttled=1, throttle_reasons=0x40)

# bench cannot replay a node's GPUs, so the stand-in for the driver shows it these faults.
NODES = {
    "a sound node": Pair("pass", node(), node(), None),
    "other cards": Pair("pass", node(), node(slow=all_gpus("Dram", 0.98)), None),
    "one card of the slower kind": Pair("pass", node(), node(slow={("Dram", 1): 0.952}), None),
    "a noisy link": Pair("pass", node(), node(slow={("Link", 1): 0.85}), None),
    "a GPU lost a channel": Pair("regression", node(), node(slow={("Dram", 3): 0.92}), None),
    "the host lost a channel": Pair("regression", node(), node(slow={("Host", 0): 0.92}), None),
    "a wide tolerance": Pair("pass", node(), node(slow={("Host", 0): 0.92})),
    "a baseline of one GPU": Pair("pass", own_gpu_only(node()), node(), None),
    "a slow GPU beyond the baseline": Pair(
        "regression", own_gpu_only(node()), node(slow={("Dram", 3): 0.92}), None
    ),
    "uncorrected errors": Pair("regression", node(), node(facts={2: {"gpu_ecc_uncorrected": 1}})),
    "a pending remap": Pair("regression", node(), node(facts={0: {"gpu_row_remap_pending": True}})),
    "as hot as the baseline": Pair("regression", HOT, HOT),
    "at the power cap": Pair(
        "pass", node(), changed(node(), "Dram", throttled=1, throttle_reasons=0x4)
    ),
    "capped": Pair("regression", node(), node(facts=CAPPED)),
    "capped like the baseline": Pair("pass", node(facts=CAPPED), node(facts=CAPPED)),
    "a narrow link": Pair("regression", node(), node(facts=NARROW)),
    "a link narrow by design": Pair("pass", node(facts=NARROW), node(facts=NARROW)),
    "a lost NVLink": Pair("regression", node(), node(facts={1: {"gpu_nvlinks_active": 17}})),
    "as far below the peak as the baseline": Pair(
        "regression", node(slow=all_gpus("Dram", 0.3)), node(slow=all_gpus("Dram", 0.3))
    ),
    "a lost GPU": Pair("regression", node(), node(gpus=3)),
    "a job with fewer GPUs": Pair("cannot tell", node(), node(gpus=3, host_gpu_count=4)),
    "a lost DIMM": Pair("regression", node(), node(host_installed_bytes=2**40 - 2**35)),
    "lost CPUs": Pair("regression", node(), node(host_cpu_count=32, host_threads=32)),
    "a job with fewer cores": Pair("cannot tell", node(), node(host_threads=32)),
    "CUDA cannot start": Pair(
        "regression", node(), node(cuda_error="system not yet initialized") | {"benchmarks": []}
    ),
    "ranks on unequal paths": Pair("pass", peer_job(100, 50, 100, 50), peer_job(100, 50, 100, 50)),
    "a rank's near path is slow": Pair(
        "regression", peer_job(100, 50, 100, 50), peer_job(100, 50, 75, 50)
    ),
}

PAIRS = {
    "unchanged": Pair("pass", rates(*STEADY), rates(*STEADY)),
    "one repetition": Pair("pass", rates(*STEADY), rates(97)),
    "faster": Pair("pass", rates(*STEADY), rates(200)),
    "moderate noise": Pair("pass", rates(94, 97, 100, 103, 106), rates(97)),
    "one slow repetition": Pair("pass", rates(*STEADY), rates(40, 99, 100, 100, 101)),
    "within the edge": Pair("pass", rates(*STEADY), rates(91)),
    "beyond the edge": Pair("regression", rates(*STEADY), rates(90.5)),
    "a time within the edge": Pair("pass", times(*STEADY), times(109.5)),
    "a time beyond the edge": Pair("regression", times(*STEADY), times(110.5)),
    "a small tolerance": Pair("regression", rates(*STEADY), rates(99), "0.5%"),
    "a loss within the noise": Pair("cannot tell", rates(*NOISY), rates(77)),
    "a loss beyond the noise": Pair("regression", rates(*NOISY), rates(60)),
    "noise that could hide a loss": Pair("cannot tell", rates(60, 80, 100, 120, 140), rates(100)),
    "every repetition far below": Pair("regression", rates(50, 51, 49, 50), rates(4, 22, 5)),
    "waiting explains it": Pair("cannot tell", rates(*STEADY), rates(50, core_wait_fraction=0.5)),
    "waiting explains a part": Pair(
        "regression", rates(*STEADY), rates(50, core_wait_fraction=0.2)
    ),
    "a disturbed baseline": Pair("cannot tell", rates(*STEADY, core_wait_fraction=0.5), rates(100)),
    "a baseline at half the clock": Pair(
        "cannot tell",
        rates(*STEADY, throttled=1, running_clock_hz=1e9),
        rates(120, running_clock_hz=2e9),
    ),
    "a baseline at nearly the full clock": Pair(
        "pass",
        rates(*STEADY, throttled=1, running_clock_hz=1.92e9),
        rates(100, running_clock_hz=1.98e9),
    ),
    "above the peak": Pair("cannot tell", rates(*STEADY), rates(200, above_peak=1)),
    "failed": Pair("regression", rates(*STEADY), run_with(failed(NAME))),
    "skipped": Pair("regression", rates(*STEADY), run_with(skipped(NAME))),
    "skipped under a limit": Pair("cannot tell", rates(*STEADY), run_with(skipped(NAME, LIMIT))),
    "missing": Pair("regression", rates(*STEADY), run_with([])),
    "another size": Pair("regression", rates(*STEADY), run_with(case("Mine/n:3", 100))),
    "another size under a limit": Pair(
        "cannot tell",
        rates(*STEADY),
        run_with(case("Mine/n:3", 100), memory_limited=True, device_memory_bytes=1e9),
    ),
    "other threads": Pair("cannot tell", rates(*STEADY), run_with(case(NAME, 100), threads=2)),
    "a flushed baseline": Pair(
        "cannot tell", run_with(case(NAME, *STEADY), flush_cache=True), rates(100)
    ),
    "a debug baseline": Pair(
        "cannot tell", run_with(case(NAME, *STEADY), build_type="Debug"), rates(100)
    ),
    "a baseline under a tool": Pair(
        "cannot tell", run_with(case(NAME, *STEADY), kokkos_tool_loaded=True), rates(100)
    ),
    "a retry passed": Pair(
        "pass",
        rates(*STEADY),
        run_with(case(NAME, 25), passed_on_retry=[RETRIED | {"measured_again": 99}]),
    ),
    "a retry left it open": Pair(
        "cannot tell",
        rates(*STEADY),
        run_with(case(NAME, 25), undecided=[RETRIED | {"measured": 60}]),
    ),
    "interrupted": Pair("cannot tell", rates(*STEADY), run_with(case(NAME, 100), complete=False)),
    "sound ranks": Pair("pass", rates(*STEADY), job(100, 99, 101, 100)),
    "one slow rank": Pair("regression", rates(*STEADY), job(100, 100, 100, 85)),
}
