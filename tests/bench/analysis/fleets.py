"""Fleets whose faults a test chooses."""

import json
import random
from datetime import datetime, timedelta, timezone

from made_up import RATE, case, result

from memstrata.fleet.judging import judge
from memstrata.fleet.readings import Fleet
from memstrata.reading import to_run
from memstrata.tolerances import Tolerances

START = datetime(2026, 1, 5, 3, tzinfo=timezone.utc)
H2D, DRAM, L2 = "Transfer/direction:h2d", "Bandwidth/level:dram", "Bandwidth/level:l2"
# The health suite: each case's part and figure.
HEALTH = {
    H2D: ("link", 45e9),
    "Transfer/direction:d2h": ("link", 47e9),
    DRAM: ("memory", 3100e9),
    "Latency/level:dram": ("memory", 330),
    "Stream/op:triad": ("memory", 3060e9),
    "Stream/op:read": ("memory", 3150e9),
    L2: ("cores", 5500e9),
    "Latency/level:l2": ("cores", 130),
    "Gather/D:256": ("cores", 13e12),
}


def day(week):
    return (START + timedelta(weeks=week)).date().isoformat()


def host(node):
    return f"node{node:03}"


def slow(node, part, speed, gpu=None, since=0):
    """A fault of one part or case. `speed` can be a function of the week."""

    def fault(own, own_gpu, week, name):
        hit = own == node and gpu in (None, own_gpu) and part in (name, HEALTH[name][0])
        return (speed(week) if callable(speed) else speed) if hit and week >= since else 1

    return fault


def document(nodes, gpus, week, figure, **context):
    """One process if there is one GPU in all, else one job."""
    ranks = [
        {"host": host(node), "device_name": "GPU", "device_uuid": f"GPU-{node}-{gpu}"}
        for node in nodes
        for gpu in range(gpus)
    ]
    rows = []
    for name in HEALTH:
        values = [figure(node, gpu, week, name) for node in nodes for gpu in range(gpus)]
        fields = {"figure": "latency_ns" if name.startswith("Latency") else RATE}
        if len(ranks) > 1:
            fields["rank_values"] = values
        rows.append(case(name, sorted(values)[len(values) // 2], **fields))
    date = START + timedelta(weeks=week, seconds=nodes[0])
    known = {"date": date.isoformat(), "host_name": ranks[0]["host"], "driver_version": "580"}
    known["device_uuid"] = ranks[0]["device_uuid"]
    if len(ranks) > 1:
        known["ranks"] = [{"rank": number} | rank for number, rank in enumerate(ranks)]
    return result(*rows, **known | context)


def documents(nodes, *faults, gpus=1, weeks=1, seed=1, noise=0.01, one_job=False):
    """Week by week, and node by node. `noise` can be a function of the case's name."""
    numbers = random.Random(seed)

    def figure(node, gpu, week, name):
        speed = numbers.gauss(1, noise(name) if callable(noise) else noise)
        for fault in faults:
            speed *= fault(node, gpu, week, name)
        return HEALTH[name][1] * (1 / speed if name.startswith("Latency") else speed)

    jobs = [range(nodes)] if one_job else [[node] for node in range(nodes)]
    return [document(job, gpus, week, figure) for week in range(weeks) for job in jobs]


def verdict_on(results, tolerances=(), baseline=None, **options):
    fleet = Fleet()
    for one in results:
        fleet.add(to_run(one, None, ""))
    fleet.join_stray_groups()
    baselines = [to_run(baseline, None, "")] if baseline else []
    return judge(fleet, Tolerances(list(tolerances)), baselines, **options)


def write(folder, results):
    folder.mkdir(parents=True, exist_ok=True)
    for number, one in enumerate(results):
        (folder / f"{number}.json").write_text(json.dumps(one))
    return folder


def parts(verdict):
    return {one.device.host: one.part.name for one in verdict.suspects}


def row_of(document, name):
    return next(row for row in document["benchmarks"] if row["name"] == name)
