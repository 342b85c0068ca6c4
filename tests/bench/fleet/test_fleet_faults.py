"""Faults that a file records of its own hardware."""

import pytest
from fleets import documents, host, parts, run_fleet, slow, verdict_on, write

CLEAN = {"gpu_ecc_uncorrected": 0, "gpu_row_remap_pending": False, "gpu_row_remap_failed": False}
SLOW = "a copy gave 20 GB/s, and comparable parts 40 GB/s (-50% in speed)"


def named(verdict):
    return [(suspect.host, suspect.device, suspect.part) for suspect in verdict.suspects]


def other_gpus(*uuids, **last):
    gpus = [{"gpu": gpu, "gpu_uuid": uuid} | CLEAN for gpu, uuid in enumerate(uuids, 1)]
    gpus[-1] |= last
    return {"other_gpus": gpus}


@pytest.mark.parametrize("gpus", [1, 4])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"gpu_ecc_uncorrected": 12}, "uncorrected ECC errors since the driver was loaded: 12"),
        ({"gpu_row_remap_failed": True}, "a row remap failed"),
        ({"gpu_row_remap_pending": True}, "a row remap is pending"),
    ],
)
def test_memory_errors_make_a_suspect_until_a_run_finds_none(fault, message, gpus):
    results = documents(6, gpus=gpus, weeks=2, noise=0.002)
    results[3]["context"] |= CLEAN | fault
    verdict = verdict_on(results)
    assert named(verdict) == [(host(3), "GPU-3-0", "gpu_memory")]
    (finding,) = verdict.suspects[0].findings
    assert (finding.test, finding.message.split(";")[0]) == ("recorded", message)
    results[9]["context"] |= CLEAN | {"gpu_ecc_corrected": 3}
    assert verdict_on(results).code == verdict_on(results[::-1]).code == 0


def test_errors_go_before_a_loss_and_need_no_group(tmp_path):
    results = documents(6, slow(3, "link", 0.5))
    results[3]["context"]["gpu_ecc_uncorrected"] = 1
    assert named(verdict_on(results)) == [(host(3), "GPU-3-0", "gpu_memory")]
    alone = verdict_on(results[3:4])
    assert (parts(alone), alone.undecided) == ({host(3): "gpu_memory"}, [])
    for format in "text", "csv":
        done = run_fleet(write(tmp_path, results), ".", "--format", format, code=3)
        assert "uncorrected ECC errors since the driver was loaded: 1;" in done.stdout


@pytest.mark.parametrize("later", ["GPU-b", "GPU-new"])
def test_errors_of_another_gpu_go_under_its_uuid_until_it_is_reset_or_replaced(later):
    results = documents(6, weeks=2, noise=0.002)
    results[3]["context"] |= CLEAN | other_gpus("GPU-a", "GPU-b", gpu_row_remap_failed=True)
    results[9]["context"] |= CLEAN
    assert named(verdict_on(results)) == [(host(3), "GPU-b", "gpu_memory")]
    results[9]["context"] |= other_gpus("GPU-a", later)
    assert verdict_on(results).code == 0


@pytest.mark.parametrize(
    ("words", "device", "part"),
    [
        ("the GPU's memory", "GPU-3-0", "gpu_memory"),
        ("the memory of GPU 0", "GPU-3-0", "gpu_memory"),
        ("the link of GPU 1 to the host", "GPU-a", "link"),
        ("the paths from GPU 2", "GPU-b", "peer_link"),
        ("the memory of node 1", "", "socket_memory"),
        ("the cores of node 1", "", "cores"),
    ],
)
def test_a_released_files_own_verdict_holds_until_its_cases_run_again(words, device, part):
    results = documents(6, weeks=2, noise=0.002)
    entry = {"part": words, "verdict": "suspect", "reasons": [SLOW]}
    results[3]["context"] |= other_gpus("GPU-a", "GPU-b") | {"verdict": [entry]}
    assert verdict_on(results).code == 0
    results[9]["benchmarks"].pop()
    verdict = verdict_on(results)
    assert named(verdict) == [(host(3), device, part)]
    assert verdict.suspects[0].findings[0].message == f"{words}: {SLOW}"
    results[9]["context"] |= other_gpus("GPU-a", "GPU-b")
    results[9]["context"]["verdict"] = [entry | {"verdict": "sound"}]
    assert verdict_on(results).suspects == []
