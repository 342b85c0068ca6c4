"""The files that today's bench writes."""

import os
import shutil
import subprocess

from fleets import run_fleet
from nvml_hidden import nvml_hidden  # noqa: F401


def test_a_folder_of_runs_is_a_fleet(tmp_path):
    def measure(fault, code):
        quick = "--benchmark_min_time=1x --benchmark_min_warmup_time=0 --benchmark_out=results/"
        command = [os.environ["FAULTY_BENCH"], "Faulty", fault, *quick.split()]
        done = subprocess.run(command, capture_output=True, cwd=tmp_path, timeout=600)
        assert done.returncode == code, done.stderr

    (tmp_path / "results").mkdir()
    measure("none", 0)
    (result,) = (tmp_path / "results").iterdir()
    shutil.copy(result, tmp_path / "base.json")
    assert "No suspect among 1 host" in run_fleet(tmp_path, "results", "--expect=base.json").stdout
    measure("wrong", 1)
    assert "it is wrong" in run_fleet(tmp_path, "results", code=3).stdout
