"""Runs bench-profile beside a stand-in for bench, whose rates and faults a test chooses."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(os.environ["TOOLS"])
CALLS = sys.executable, "-S", str(Path(__file__).with_name("calls.py"))
DECLARED = "event:memstrata: bytes=1e9 flops=1e6"

# It notes each run with its environment, and whether another was running.
BENCH = """#!/bin/sh
cd "$(dirname "$0")/.."
case "$*" in *--info*) exec cat bench.json; esac
mkdir running || echo overlap >> runs
echo "run $OMPI_COMM_WORLD_SIZE$KOKKOS_TOOLS_LIBS" >> runs
test -e slow && sleep 0.3
rmdir running
test -e broken && echo "bench: no device" >&2 && exit 2
for word; do case $word in *limits_stamp=*) stamp=${word##*=}; esac; done
sed "s/STAMP/$stamp/" bench.json
"""


def limits(dram=20e9, threads=1, **changes):
    """Returns a result with the limits of a host, whose cache holds 1 MB."""

    def read(level, rate, **more):
        axes = {"level": level, "size": 1, "op": "read"} | more.pop("axes", {})
        name = "/".join(["Bandwidth", *(f"{axis}:{value}" for axis, value in axes.items())])
        row = {"run_name": name, "family": "Bandwidth", "part": "cores", "axes": axes}
        row |= {"figure": "bytes_per_second", "bytes_per_second": rate, "verified": 1}
        return row | {"dram_bytes_per_second": rate} if level == "dram" else row

    rows = [read("l2", 100e9), read("dram", dram) | changes.pop("dram_row", {})]
    if threads > 1:
        rows.append(read("dram", 15e9, axes={"threads": 1}) | {"placed": True})
    context = {"memstrata_format": 1, "backend": "openmp", "threads": threads}
    context |= {"device_name": "CPU", "host_cpu": "CPU", "host_cpu_count": 8, "date": "2026-01-01"}
    context |= {"device_caches": [{"level": 2, "bytes": 10**6, "instances": 8}]}
    return {"context": context | {"limits_stamp": "STAMP"} | changes, "benchmarks": rows}


class Profiler:
    def __init__(self, folder):
        self.folder = folder
        self.program = folder / "bin/bench-profile"
        (folder / "bin").mkdir()
        (folder / "tmp").mkdir()
        shutil.copy(TOOLS / "bench-profile", self.program)
        (folder / "lib").symlink_to(TOOLS.parent / "lib")
        (folder / "bin/bench").write_text(BENCH)
        (folder / "bin/bench").chmod(0o755)
        self.set_bench(limits())
        self.environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        self.environment |= {"TMPDIR": str(folder / "tmp"), "MEMSTRATA_PROFILE_CUPTI": "none"}

    def set_bench(self, result):
        (self.folder / "bench.json").write_text(json.dumps(result))

    def start(self, *words, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [self.program, *words],
            cwd=self.folder,
            env=self.environment | (env or {}),
            text=True,
            **pipes | options,
        )

    def run(self, *words, code=0, given="", **options):
        """Returns standard output, and standard error with its lines joined."""
        process = self.start(*words, **options)
        output, self.errors = process.communicate(given, timeout=600)
        assert process.returncode == code, self.errors
        assert not list((self.folder / "tmp").glob(".bench-profile*"))
        return output, " ".join(self.errors.split())

    def bench_runs(self):
        runs = self.folder / "runs"
        return runs.read_text().split() if runs.exists() else []

    def read(self, name="p.json"):
        return json.loads((self.folder / name).read_text())

    def rows(self, name="p.json"):
        rows = self.read(name)["benchmarks"]
        return {row["axes"]["label"]: row for row in rows if "label" in row["axes"]}
