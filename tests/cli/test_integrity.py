"""Integrity on real memory. Its patterns' faults are simulated in tests/kernels/."""

import subprocess

import pytest


@pytest.mark.parametrize("place", ["", "space=host", "threads=1"])
def test_each_pattern_makes_all_of_its_passes(bench, place):
    rows = bench.verified(f"Integrity size=1000000 wait=0 passes=5 {place}")
    size = 999424
    transfers = {
        row["axes"]["pattern"]: row["bytes_per_second"] * row["seconds_per_pass"] / size
        for row in rows
    }
    assert transfers.pop("address_walk") < 0.01
    assert transfers == pytest.approx(
        {
            "own_address": 4,
            "ones_and_zeros": 2 * 6,
            "walking_8bit": 16 * 6,
            "random_word": 2 * 6,
            "block_move": 64 + 2,
            "walking_32bit": 32 * 6,
            "random_data": 2 * 6,
            "modulo_20": 20 * 4,
            "retention": 4,
            "stress": 2 * 5 + 2,
        }
    )
    assert {(row["tested_bytes"], row["wrong_words"]) for row in rows} == {(size, 0)}


def test_memory_that_cannot_be_had_is_not_tested(bench):
    assert "not tested: needs" in bench("Integrity own_address size=1000TiB", code=2).stderr


def test_all_of_an_idle_gpu_is_tested(bench, context):
    if context["backend"] != "cuda" or context["device_free_bytes"] < 40e9:
        pytest.skip("needs a large CUDA GPU")
    (row,) = bench.verified("Integrity own_address")
    assert row["tested_fraction"] > 0.95


def test_a_shared_gpu_is_tested_only_at_a_chosen_size(bench, context):
    if context["backend"] != "cuda":
        pytest.skip("needs a CUDA GPU")
    command = bench.command("Integrity retention 1MiB wait=600")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as neighbour:
        try:
            assert neighbour.stdout.readline()  # It names its GPU once it has started CUDA.
            (row,) = bench.verified("Integrity own_address 1MiB")
            if not row.get("other_processes"):
                pytest.skip("NVML hides other processes here")
            refusal = bench("Integrity own_address", code=2).stderr
            assert "not tested: another process uses the GPU" in refusal
        finally:
            neighbour.kill()
