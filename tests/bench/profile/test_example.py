"""examples/profile/, with the real Kokkos and the real bench.

Whether a fault is worth a sentence depends on times, so example_test.cpp models those of a CPU.
"""

import os

import pytest
from profiling import TOOLS, Profiler

ON_GPU = os.environ["BACKEND"] in ("cuda", "hip", "sycl")
# The check of a copy of up to 1 MiB has no deadline.
PARTICLES, STEPS = 8_000_000 if ON_GPU else 100_000, 40 if ON_GPU else 6


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    profiler = Profiler(tmp_path_factory.mktemp("example"))
    profiler.program = TOOLS / "bench-profile"
    del profiler.environment["MEMSTRATA_PROFILE_CUPTI"]
    output, _ = profiler.run("-o", "p.json", os.environ["PARTICLES"], str(PARTICLES), str(STEPS))
    assert output.startswith("mean square speed") and "deprecated" not in profiler.errors
    return profiler


def finding_on(profiled, label):
    return " ".join(text for text in profiled.read()["context"]["findings"] if label in text)


def test_the_strided_kernel_has_its_declared_bytes(profiled):
    row = profiled.rows()["weigh"]
    assert (row["calls"], row["axes"]["regions"]) == (STEPS, "step")
    assert row["bytes_per_second"] * row["seconds"] == pytest.approx(24 * PARTICLES * STEPS)
    assert row["limit_bytes_per_second"] > 0


def test_the_needless_copy_is_found(profiled):
    (row,) = (row for label, row in profiled.rows().items() if label.startswith("stiffness <- "))
    assert (row["needless"], row["bytes"]) == (1, 8 * PARTICLES * STEPS)


@pytest.mark.skipif(not ON_GPU, reason="example_test.cpp does this for a CPU")
def test_both_faults_are_named(profiled):
    assert "strided" in finding_on(profiled, '"step/weigh"')
    assert "looks needless" in finding_on(profiled, "step/stiffness <- ")


def test_the_peak_of_memory_is_that_of_the_arrays(profiled):
    peaks = [row["peak_bytes"] for row in profiled.read()["benchmarks"] if "peak_bytes" in row]
    assert max(peaks) == pytest.approx(8 * PARTICLES * (12 if ON_GPU else 13), rel=0.02)


@pytest.mark.skipif(os.environ["BACKEND"] != "cuda", reason="only CUDA has counters")
def test_counters_show_what_the_stride_wastes(profiled):
    rows = profiled.rows()
    if not rows["weigh"]["samples"]:
        pytest.skip(" ".join(profiled.read()["context"]["caveats"]))
    assert rows["weigh"]["traffic_ratio"] > 2 and "traffic_ratio" not in rows["move"]
    assert rows["move"]["dram_bytes_per_second"] == pytest.approx(
        rows["move"]["bytes_per_second"], rel=0.25
    )
    assert "times the bytes that it declares" in finding_on(profiled, '"step/weigh"')
