"""Which device a figure is of, which others are like it, and how it was set up."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..contexts import to_text
from ..errors import printable
from ..results import Rank, Run, text_of
from ..units import counted

# One program runs on every rank, so the context tells these of all; the others, of rank 0's host.
BUILD_SETTINGS = "memstrata_version", "kokkos_version", "compiler", "compiler_flags", "build_type"
HOST_SETTINGS = (
    "driver_version",
    "host_huge_pages",
    "cpu_scaling_enabled",
    "device_clock_hz",
    "device_memory_clock_hz",
)
OFF_IF_ABSENT = "kokkos_tool_loaded", "runtime_variables"
VISIBLE_GPUS = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
)

Settings = tuple[tuple[str, str], ...]


class Device(NamedTuple):
    """A GPU, or the CPUs that one process ran on."""

    host: str
    name: str
    has_uuid: bool  # as its name. Other names can change with the way that bench is started


class Kind(NamedTuple):
    """Devices of one kind should give the same figures.

    The size of memory is no part of it, or a node that lost a DIMM would be a kind of its own.
    """

    model: str
    backend: str
    on_gpu: bool
    host_cpu: str
    threads: int
    ranks_per_host: int
    flushed: bool

    def __str__(self) -> str:
        words = [self.model or "no device", f"{self.backend} backend"]
        if self.host_cpu and self.host_cpu != self.model:
            words.insert(1, f"beside {self.host_cpu}")
        if self.threads:
            words.append(counted(self.threads, "thread"))
        if self.ranks_per_host > 1:
            words.append(f"{self.ranks_per_host} ranks a host")
        return ", ".join(words + ["caches flushed"] * self.flushed)


class Process(NamedTuple):
    device: Device
    kind: Kind
    settings: Settings


def model_of(run: Run) -> str:
    return run.text("gpu_name") or run.text("device_name")


def ranks_per_host(run: Run) -> int:
    return sum(rank.host == run.ranks[0].host for rank in run.ranks) or 1


def alone(run: Run) -> Rank:
    binding = run.context.get("binding")
    facts = dict(binding) if isinstance(binding, dict) else {}
    facts["device_uuid"] = run.text("gpu_uuid") or run.text("device_uuid")
    words = run.context.get("command_line")
    line = " ".join(map(str, words)) if isinstance(words, list) else ""
    chosen = re.findall(r" --(?:device|kokkos-device-id)[= ](\d+)", line) or ["0"]
    visible = [f"{name}={facts[name]}" for name in VISIBLE_GPUS if name in facts]
    facts["gpu"] = " of ".join([f"device {chosen[-1]}", *visible])
    return Rank(0, run.text("host_name"), model_of(run), facts)


def place_of(rank: Rank, on_gpu: bool) -> str:
    """Empty if the file does not tell."""
    uuid = text_of(rank.facts, "device_uuid")
    if on_gpu:
        return uuid or text_of(rank.facts, "gpu")
    sockets, cpus = rank.facts.get("sockets"), text_of(rank.facts, "cpus")
    where = f"CPUs {cpus}" if cpus else ""
    if isinstance(sockets, list) and sockets:
        where = f"socket{'s' * (len(sockets) > 1)} {' '.join(map(str, sockets))}"
    return ", ".join(filter(None, [where, uuid]))


def processes(run: Run, short_hosts: bool) -> Iterator[Process]:
    """One for each rank, in order."""
    ranks = run.ranks or [alone(run)]
    places = [(rank.host, printable(place_of(rank, run.on_gpu))) for rank in ranks]
    sharers, per_host = Counter(places), Counter(rank.host for rank in ranks)
    build = {key: run.context[key] for key in BUILD_SETTINGS if key in run.context}
    first = {key: run.context[key] for key in HOST_SETTINGS if key in run.context}
    first |= {key: run.context.get(key, "none") for key in OFF_IF_ABSENT}
    threads = 0 if run.on_gpu else int(run.number("threads"))
    if threads:
        build["threads"] = threads
    flushed = run.context.get("flush_cache") is True
    seen: Counter[str] = Counter()
    for rank, (host, place) in zip(ranks, places, strict=True):
        if sharers[host, place] > 1:
            place = ", ".join(filter(None, [place, f"local rank {seen[host]}"]))
        seen[host] += 1
        own = {key: rank.facts[key] for key in HOST_SETTINGS if key in rank.facts}
        settings = build | (first if host == ranks[0].host else {}) | own
        has_uuid = place != "" and place == text_of(rank.facts, "device_uuid")
        cpu = text_of(rank.facts, "host_cpu") or run.text("host_cpu")
        yield Process(
            Device(host.partition(".")[0] if short_hosts else host, place, has_uuid),
            Kind(
                rank.device, run.text("backend"), run.on_gpu, cpu, threads, per_host[host], flushed
            ),
            tuple((key, printable(to_text(key, value))) for key, value in settings.items()),
        )
