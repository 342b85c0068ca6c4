"""Counts the faults that bench-fleet misses in synthetic fleets, and the sound nodes it accuses.

PYTHONPATH=tests/bench/analysis BENCH_FLEET=build/bin/bench-fleet \
  python3 tests/bench/fleet/trial.py --first-seed=1000 --fleets=100
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fleets import host, run_fleet
from nodes import GATHER, GIB, TRIAD, sound_nodes

WEEKS = 3


def change(facts=(), speeds=(), **members):
    """Returns a fault that sets a GPU's facts and members, and scales the speed of its parts."""

    def plant(node, gpu):
        gpu.facts.update(facts)
        vars(gpu).update(members)
        for part, factor in dict(speeds).items():
            gpu.speed[part] *= factor

    return plant


def on_every_gpu(plant):
    return lambda node, gpu: [plant(node, each) for each in node.gpus]


def links_at_12(node, gpu):
    gpu.speed["link"] = 12 / 47


def more_errors(node, gpu):
    gpu.facts["gpu_ecc_uncorrected_aggregate"] += 1
    gpu.facts["gpu_remapped_rows_uncorrected"] += 1


def lost_channel(node, gpu):
    node.memory_speed = [node.memory_speed[0], node.memory_speed[1] * 11 / 12]


def smt_off(node, gpu):
    node.facts["host_cpu_count"] = node.threads = node.allowed_cpus = 96


def ends_early(node, gpu):
    node.cases_finished = 1


def lost_nvlinks(node, gpu):
    if node.nvlink:
        change({"gpu_nvlinks_active": 16}, {"peer_link": 16 / 18})(node, gpu)
    else:
        change(speeds={"peer_link": 0.5})(node, gpu)


class Fault(NamedTuple):
    part: str
    plant: Callable
    of_gpu: bool = True  # It must be named on its GPU, and that part on no other.
    weeks: tuple = tuple(range(WEEKS))  # It begins in one of these.
    needs_history: bool = False


SLOWER = {"cores": 0.8, "gpu_memory": 0.9}
FAULTS = {
    "peer links slow both ways": Fault("peer_link", change(speeds={"peer_link": 0.5})),
    "two NVLinks down": Fault("peer_link", lost_nvlinks),
    "lost peer access": Fault("peer_link", change(has_peers=False)),
    "thermal throttling": Fault("cooling", change(speeds=SLOWER, throttle_reasons=0x20)),
    "capped at 300 W": Fault("cooling_or_power", change({"gpu_power_limit_watts": 300.0})),
    "30% of its peak": Fault("gpu_memory", change(speeds={"gpu_memory": 0.33})),
    "8% of GPU memory's rate": Fault("gpu_memory", change(speeds={"gpu_memory": 0.92})),
    "all links at 12 GB/s": Fault("link", on_every_gpu(links_at_12), False),
    "a link of x8": Fault("link", change({"gpu_link_width": 8}, {"link": 0.5})),
    "uncorrected errors": Fault("gpu_memory", change({"gpu_ecc_uncorrected": 2})),
    "a count that rose": Fault("gpu_memory", more_errors, True, (WEEKS - 1,), True),
    "a flood of corrected errors": Fault("gpu_memory", change({"gpu_ecc_corrected": 50_000})),
    "a failed remap": Fault("gpu_memory", change({"gpu_row_remap_failed": True})),
    "a pending remap": Fault("gpu_memory", change({"gpu_row_remap_pending": True})),
    "less GPU memory": Fault("gpu_memory", change({"gpu_memory_bytes": 64 * GIB})),
    "a lost GPU": Fault("missing_gpu", lambda node, gpu: node.gpus.remove(gpu), False),
    "a lost DIMM": Fault(
        "host", lambda node, gpu: node.facts.update(host_installed_bytes=1472 * GIB), False
    ),
    "SMT off": Fault("host", smt_off, False),
    "a lost channel": Fault("socket_memory", lost_channel, False),
    "runs that end early": Fault("early_end", ends_early, False, (0,), True),
    "CUDA cannot start": Fault(
        "host",
        lambda node, gpu: node.context.update(cuda_error="system not yet initialized"),
        False,
    ),
}
HALF_SLOW = "half of the fleet at half speed"


def run_release(node, version, speed):
    node.context |= {"memstrata_version": version, "memstrata_commit": version}
    on_every_gpu(change(speeds={GATHER: speed, TRIAD: speed}))(node, None)


def in_cpuset(node):
    node.threads = node.allowed_cpus = 32
    node.memory_speed = [0.4, 0.4]


def build_site(seed, count):
    """Returns a fleet's nodes and that of its baseline. Sites differ in ways that are no fault."""
    nodes = sound_nodes(count + 1, seed, nvlink=seed % 3 != 0)
    for node in nodes:
        if seed % 4 == 1:
            change({"gpu_link_width": 8}, {"link": 0.5})(node, node.gpus[3])
        if seed % 5 == 2:
            on_every_gpu(change({"gpu_power_limit_watts": 450.0}))(node, None)
    return nodes[:-1], nodes[-1]


def write_week(folder, nodes, week, mpi):
    folder.mkdir(parents=True)
    for node in nodes:
        (folder / f"{node.number}.json").write_text(node.run(week, mpi))


def write_faulty_fleet(folder, seed, count, mpi):
    """Writes a folder for each week, and baseline.json. Returns each fault's host and GPU."""
    nodes, model = build_site(seed, count)
    numbers = random.Random(f"faults {seed}")
    chosen = numbers.sample(nodes, len(FAULTS) + 8)
    old, upgraded, confined, retried = chosen[-8:-5], chosen[-5:-3], chosen[-3:-2], chosen[-2:]
    plans = [
        (name, node, numbers.choice(node.gpus[:3] + node.gpus[4:]), numbers.choice(fault.weeks))
        for (name, fault), node in zip(FAULTS.items(), chosen, strict=False)
    ]
    for node in old:
        run_release(node, "0.0.9", 0.85)
    for node in upgraded:
        run_release(node, "0.0.8", 1.1)
    for week in range(WEEKS):
        for name, node, gpu, first_week in plans:
            if week == first_week:
                FAULTS[name].plant(node, gpu)
        if week == WEEKS - 1:
            for node in upgraded:
                run_release(node, "0.1.1", 1 / 1.1)
                node.context = dict(model.context)
            for node in confined:
                in_cpuset(node)
            for node in retried:
                node.retried = numbers.randrange(8)
            # A new driver costs every link 12%.
            for node in nodes if seed % 2 == 0 else []:
                on_every_gpu(change(speeds={"link": 0.88}))(node, None)
        write_week(folder / str(week), nodes, week, mpi)
    (folder / "baseline.json").write_text(model.run(-1, mpi))
    return {name: (host(node.number), gpu.uuid) for name, node, gpu, _ in plans}


def suspects_in(folder, *arguments):
    return json.loads(run_fleet(folder, *arguments, "--format=json", code=None).stdout)["suspects"]


def is_named(fault, place, suspects):
    devices = {s["device"] for s in suspects if (s["host"], s["part"]) == (place[0], fault.part)}
    return devices == {place[1]} if fault.of_gpu else bool(devices)


def try_half_slow(folder, seed, count, mpi):
    """Returns the slow hosts, and the suspects without and with a baseline."""
    nodes, _ = build_site(seed, count)
    for node in nodes[::2]:
        on_every_gpu(change(speeds={"gpu_memory": 0.5}))(node, None)
    write_week(folder / "half", nodes, 0, mpi)
    found = [suspects_in(folder, "half", *expect) for expect in ([], ["--expect=baseline.json"])]
    return {host(node.number) for node in nodes[::2]}, found


def try_fleet(seed, count, mpi):
    """Yields each way of judging, with the faults missed and the sound hosts accused."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        places = write_faulty_fleet(folder, seed, count, mpi)
        slow_hosts, found_in_half = try_half_slow(folder, seed, count, mpi)
        for expect, in_half in zip([[], ["--expect=baseline.json"]], found_in_half, strict=True):
            for weeks in range(WEEKS), [WEEKS - 1]:
                suspects = suspects_in(folder, *weeks, *expect)
                missed = [
                    name
                    for name, fault in FAULTS.items()
                    if (len(weeks) > 1 or not fault.needs_history)
                    and not is_named(fault, places[name], suspects)
                ]
                accused = {s["host"] for s in suspects} - {place[0] for place in places.values()}
                if len(weeks) == 1:
                    named = {s["host"] for s in in_half if s["part"] == "gpu_memory"}
                    missed += [HALF_SLOW] * bool(slow_hosts - named)
                    accused |= {s["host"] for s in in_half} - slow_hosts
                shape = "eight ranks" if mpi else "one process"
                way = f"{shape}, {len(weeks)} week(s), {'a' if expect else 'no'} baseline"
                yield way, missed, sorted(accused)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--fleets", type=int, default=10)
    parser.add_argument("--nodes", type=int, default=200)
    options = parser.parse_args()
    misses, alarms = {}, Counter()
    for seed in range(options.first_seed, options.first_seed + options.fleets):
        for mpi in False, True:
            for way, missed, accused in try_fleet(seed, options.nodes, mpi):
                misses.setdefault(way, Counter()).update(missed)
                alarms[way] += bool(accused)
                if missed or accused:
                    print(f"seed {seed}, {way}: missed {missed}, accused {accused[:5]}", flush=True)
    for way, missed in misses.items():
        print(f"{way}: {alarms[way]} fleets accuse a sound node; faults missed: {dict(missed)}")


if __name__ == "__main__":
    main()
