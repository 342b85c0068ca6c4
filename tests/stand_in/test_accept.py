"""The acceptance test of modelled nodes."""

import pytest

ACCEPT = "--suite=accept --benchmark_repetitions=3"


@pytest.mark.parametrize(
    "settings", ["gpus=1", "gpus=2", "gpus=3", "gpus=8", "gpus=4 has_nvswitch=0 compute_mode=3"]
)
def test_every_part_of_a_sound_node_is_sound(nodes, settings):
    run = nodes.run(settings, ACCEPT)
    assert (run.code, run.stderr) == (0, "")
    gpus = range(run.context["visible_gpu_count"])
    kinds = ["gpu_memory", "link", "peer_link"][: 2 if len(gpus) == 1 else 3]
    assert run.verdicts("sound") == {(kind, gpu) for kind in kinds for gpu in gpus}


def test_every_repetition_runs_on_the_gpu_that_it_names(nodes):
    # A rate tells the GPUs apart, and is too near the others' to be a fault.
    speeds = [0.9, 0.89, 0.88]
    settings = [
        f"{n}@{gpu}={s}" for gpu, s in enumerate(speeds) for n in ("memory_speed", "link_speed")
    ]
    run = nodes.run(" ".join(["gpus=3 noise=0 switch_gbs=200", *settings]), "--suite=accept")
    assert (run.code, run.stderr) == (0, "")
    rows = [row for row in run.rows if "saturates" in row and row["part"] != "peer_link"]
    assert len(rows) == 3 * 3 * 5
    for row in rows:
        share = row.get("link_fraction", row.get("peak_fraction"))
        assert share == pytest.approx(speeds[row["axes"]["gpu"]], rel=1e-3), row["name"]


def test_each_fault_among_eight_gpus_is_named(nodes):
    faults = {
        "memory_speed@0=0.8": {("gpu_memory", 0)},
        "link_speed@1=0.7": {("link", 1)},
        "switch_gbs@2=56 switch_gbs@3=56": {("link", 2), ("link", 3)},
        "nvlink_speed@4=0.65": {("peer_link", 4)},
        "remap_failed@5=1": {("gpu_memory", 5)},
        "throttle_reasons@6=64": {("gpu", 6)},
        "peer_access@7=0": {("peer_link", 7)},
    }
    run = nodes.run(" ".join(["gpus=8", *faults]), ACCEPT)
    assert (run.code, run.verdicts("suspect")) == (3, set().union(*faults.values()))
    for entry in run.context["verdict"]:
        assert entry["gpu_uuid"].startswith(f"GPU-0000000{entry['gpu']}")


@pytest.mark.parametrize(
    ("settings", "code", "suspects"),
    [
        ("gpus=1 memory_speed=0.3", 3, {("gpu_memory", 0)}),
        ("gpus=1 link_speed=0.19", 3, {("link", 0)}),
        ("gpus=2 nvlink_speed=0.3", 3, {("peer_link", 0), ("peer_link", 1)}),
        ("gpus=1 corrupts=1", 1, {("gpu_memory", 0), ("link", 0)}),
        ("gpus=4 nvlinks_down@2=18", 3, {("peer_link", 2)}),
        ("gpus=4 memory_speed=0.6", 2, set()),
        ("gpus=4 nvlinks_down@1=18 nvlinks_down@2=18", 3, {("peer_link", 1), ("peer_link", 2)}),
        ("gpus=3 context_error@2=214", 1, {("gpu_memory", 2), ("link", 2), ("peer_link", 2)}),
        ("gpus=3 sticky_error@2=214", 1, {("gpu_memory", 2), ("link", 2), ("peer_link", 2)}),
        ("gpus=2 cuda_error=802", 3, {("host", None)}),
    ],
)
def test_a_fault_of_a_small_node_is_named(nodes, settings, code, suspects):
    run = nodes.run(settings, ACCEPT)
    assert (run.code, run.verdicts("suspect")) == (code, suspects), run.context["verdict"]


def test_a_slot_that_is_narrow_in_the_baseline_too_is_sound(nodes):
    first = nodes.run("gpus=3 link_width@1=8", ACCEPT)
    assert (first.code, first.verdicts("suspect")) == (3, {("link", 1)})
    second = nodes.run("gpus=3 host=1 link_width@1=8", f"{ACCEPT} --expect={first.path}")
    assert second.code == 0, second.stderr


def test_other_work_on_one_gpu_leaves_the_others_judged(nodes):
    run = nodes.run("gpus=4 other_processes@2=1", ACCEPT)
    assert (run.code, {gpu for _, gpu in run.verdicts("cannot tell")}) == (2, {2})
