"""The real GPU, shown as two."""

import json
import os
import subprocess


def test_accept_verifies_kernels_and_copies_on_both_gpus():
    words = "--suite=accept --benchmark_min_time=1x --benchmark_format=json"
    selected = "--benchmark_filter=^Stream/op:triad(?!.*node)|^Transfer/direction:(h2d|peer)"
    done = subprocess.run(
        [os.environ["BENCH"], *words.split(), selected],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"LD_PRELOAD": os.environ["TWIN"]},
    )
    # The two share their memory and their link, so only a failed case would mean anything.
    assert done.returncode in (0, 2, 3) and done.stdout, done.stderr
    document = json.loads(done.stdout)
    rows = [row for row in document["benchmarks"] if row["run_type"] == "iteration"]
    assert [row for row in rows if row.get("verified") != 1] == []
    measured = {(row["family"], row.get("gpu", 0)) for row in rows}
    assert measured == {(family, gpu) for family in ("Stream", "Transfer") for gpu in (0, 1)}
    assert [other["gpu"] for other in document["context"]["other_gpus"]] == [1]
