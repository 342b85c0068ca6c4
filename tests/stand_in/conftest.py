import itertools
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from mpi_launch import mpi_command, mpi_environment

QUICK = "--benchmark_min_time=1x --benchmark_min_warmup_time=0 --benchmark_filter=Transfer"


def topology(gibibytes=64, cores=4):
    """One NUMA node, so that the cases do not depend on the machine that runs the tests."""
    return f"pack:1 [numa(memory={gibibytes << 30})] l3:1(size=33554432) core:{cores} pu:1"


@dataclass
class Run:
    path: Path
    code: int
    stderr: str

    def __post_init__(self):
        assert self.path.exists(), self.stderr
        document = json.loads(self.path.read_text())
        self.context = document["context"]
        self.rows = [row for row in document["benchmarks"] if row["run_type"] == "iteration"]

    def suspects(self):
        """Returns the parts that standard error accuses, each with its host."""
        line = r"^bench: suspect: (.*?)(?: \(GPU-[^)]*\))? on (node\d+): "
        return {" on ".join(found) for found in re.findall(line, self.stderr, re.MULTILINE)}

    def verdicts(self, word):
        """Returns the kind and the GPU of each part that has this verdict."""
        entries = self.context["verdict"]
        return {(entry["kind"], entry.get("gpu")) for entry in entries if entry["verdict"] == word}


class Nodes:
    """Runs bench on nodes of the stand-in. node.cpp lists their settings."""

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()

    def _command(self, settings, line, out, variables):
        variables = {
            "STAND_IN": settings,
            "STAND_IN_FOLDER": out.with_suffix(".contexts"),
            "LD_PRELOAD": os.environ["STAND_IN_LIBRARY"],
            "HWLOC_SYNTHETIC": topology(),
        } | variables
        words = [f"{name}={value}" for name, value in variables.items()]
        quick = [] if "--suite=soak" in line else QUICK.split()
        program = [os.environ["BENCH"], *quick, *line.split(), f"--benchmark_out={out}"]
        return ["env", "-u", "CUDA_VISIBLE_DEVICES", *words, *program]

    def _run(self, command, out):
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=300, env=mpi_environment()
        )
        return Run(out, done.returncode, done.stderr)

    def _new_file(self):
        return self.folder / f"{next(self.numbers)}.json"

    def run(self, settings, line, out=None, launcher=(), **variables):
        out = out or self._new_file()
        return self._run([*launcher, *self._command(settings, line, out, variables)], out)

    def interrupt(self, settings, line, host):
        """Sends Ctrl-C once the run has saved its first results."""
        out = self._new_file()
        command = self._command(settings, line, out, {"HWLOC_SYNTHETIC": host})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as process:
            while process.poll() is None and not out.exists():
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            _, stderr = process.communicate(timeout=300)
        return Run(out, process.returncode, stderr)

    def job(self, ranks, line):
        """Starts an MPI rank for each of these settings."""
        if not os.environ["MPIEXEC"]:
            pytest.skip("this build has no MPI")
        out = self._new_file()
        return self._run(mpi_command([self._command(rank, line, out, {}) for rank in ranks]), out)


@pytest.fixture(scope="session")
def nodes(tmp_path_factory):
    if len(list(Path("/proc/driver/nvidia/gpus").glob("*"))) > 1:
        pytest.skip("the real GPUs of this host would count as those of the modelled one")
    return Nodes(tmp_path_factory.mktemp("nodes"))


@pytest.fixture(scope="session")
def baseline(nodes):
    """A health check of a sound node with eight GPUs."""
    return nodes.run("gpus=8 host=99", "--suite=health --benchmark_repetitions=3")
