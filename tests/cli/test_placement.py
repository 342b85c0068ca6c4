"""The host's threads and NUMA nodes, and the accept suite."""

import json
import os

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401


@pytest.fixture
def two_nodes():
    """hwloc then takes the second CPU for a node that Linux does not have."""
    if not {0, 1} <= os.sched_getaffinity(0) or os.path.exists("/sys/devices/system/node/node1"):
        pytest.skip("needs CPUs 0 and 1, and a single NUMA node")
    shape = "pack:2 [numa] l2:1(size=262144) l1d:1(size=16384) core:1 pu:1"
    return {"HWLOC_SYNTHETIC": shape, "HWLOC_THISSYSTEM": "1"}


def test_every_family_runs_on_chosen_threads(bench):
    line = "Stream size=1MiB {0} Bandwidth size=1MiB op=read,write,copy {0} Latency size=1MiB {0}"
    for place in "space=host", "threads=1", "cpu_node=0":
        assert len(bench.verified(line.format(place))) == 11


@pytest.mark.parametrize("axis", ["threads=1,60000", "cpu_node=0,999", "memory_node=999"])
def test_a_node_or_count_that_is_not_there_exits_2(bench, axis):
    assert axis.split("=")[0] + " takes" in bench(f"Bandwidth l1 {axis}", code=2).stderr


def test_pages_that_lie_elsewhere_give_no_figure(bench, two_nodes):
    done = bench("Stream copy 1MiB cpu_node=0 memory_node=1", env=two_nodes, code=2)
    assert "NUMA node" in done.stderr
    assert "time/pass" not in done.stdout and "0 verified" in done.stdout


def test_a_load_is_read_beside_the_chase(bench):
    if bench.document("Stream copy 4KiB cpu_node=0")["benchmarks"][0]["name"].count("threads:1/"):
        assert "two threads" in bench("Latency size=1MiB space=host load=50", code=2).stderr
        return
    idle, loaded = bench.verified(
        "Latency size=1MiB space=host load=0,100 --benchmark_min_time=0.1"
    )
    assert idle["load_bytes_per_second"] == 0 < loaded["load_bytes_per_second"]


@pytest.mark.usefixtures("huge_pages")
def test_the_hosts_peak_can_be_given(bench):
    (row,) = bench.verified("Bandwidth dram space=host --host-peak=5000GB/s")
    assert row["peak_fraction"] == pytest.approx(row["bytes_per_second"] / 5e12)
    assert "of GB/s" in bench("--host-peak=5000GiB", code=2).stderr


def test_a_verdict_with_nothing_to_compare_is_no_pass(bench, context, tmp_path):
    if "host_nodes" in context:
        pytest.skip("needs a single NUMA node")
    line = "--suite=accept --benchmark_filter=level:l1/ --benchmark_min_time=1x"
    saved = tmp_path / "accept.json"
    done = bench(line, f"--benchmark_out={saved}", code=2)
    assert "not judged" in done.stdout.split("Verdict")[1]
    document = json.loads(saved.read_text())
    (cores,) = (entry for entry in document["context"]["verdict"] if "cores" in entry["part"])
    assert cores["verdict"] == "not judged"
    assert document["benchmarks"][0]["repetitions"] == 5

    for rate, verdict, code in (1, "sound", 0), (1e30, "suspect", 3):
        for row in document["benchmarks"]:
            row["bytes_per_second"] = 0 if row.get("aggregate_name") == "cv" else rate
        saved.write_text(json.dumps(document))
        found = bench.document(line, f"--expect={saved}", code=code)
        (cores,) = (entry for entry in found["context"]["verdict"] if "cores" in entry["part"])
        assert "and the baseline" in cores["reasons"][0]
        assert cores["verdict"] == verdict


def test_a_part_that_was_not_measured_is_no_pass(bench):
    line = "--suite=accept --benchmark_filter=level:l1/|^Latency/level:dram/.*cpu_node"
    no_caches = {"HWLOC_SYNTHETIC": "pack:1 core:2 pu:1", "HWLOC_THISSYSTEM": "1"}
    done = bench(line, "--benchmark_min_time=1x", env=no_caches, code=2)
    assert "not measured" in done.stdout.split("Verdict")[1]
    assert "could not measure some part" in done.stderr
