"""The health suite as a ReFrame test, with one task per GPU.

reframe -c memstrata_health.py -r -S baseline=base.json -S num_tasks=8 -S num_tasks_per_node=4
"""

import json
import os
import re
import shlex
from pathlib import Path

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import run_before, sanity_function, variable

RESULTS = "health.json"

# A counter's unit in ReFrame's log, and the factor to it.
UNITS = {
    "bytes_per_second": ("GB/s", 1e-9),
    "items_per_second": ("Gitems/s", 1e-9),
    "latency_ns": ("ns", 1.0),
}


@rfm.simple_test
class MemstrataHealth(rfm.RunOnlyRegressionTest):
    #: An earlier health.json; by default the partition's extras["memstrata_baseline"].
    #: With neither, the test checks only what a run shows by itself.
    baseline = variable(str, value="")
    #: By default each kind of metric has its own.
    tolerance = variable(str, value="")

    descr = "Memory bandwidth and latency against the site's baseline"
    valid_systems = ["*"]
    valid_prog_environs = ["*"]
    tags = {"health", "memory"}
    sourcesdir = None
    executable = "bench"
    exclusive_access = True
    time_limit = "10m"
    keep_files = [RESULTS]
    # Not every scheduler tells ReFrame a job's exit code.
    postrun_cmds = ['echo "exit code of bench: $?"']

    @run_before("run")
    def build_command(self) -> None:
        options = ["--suite=health", f"--benchmark_out={RESULTS}"]
        baseline = self.baseline or self.current_partition.extras.get("memstrata_baseline")
        if baseline:
            options.append(f"--expect={os.path.abspath(baseline)}")
        if self.tolerance:
            options.append(f"--tolerance={self.tolerance}")
        # The job runs in the stage folder, and ReFrame pastes these words into a shell script.
        program = os.path.abspath(self.executable) if "/" in self.executable else self.executable
        self.executable = shlex.quote(program)
        self.executable_opts = [shlex.quote(word) for word in options + self.executable_opts]

    @run_before("run")
    def request_resources(self) -> None:
        partition = self.current_partition
        if partition.scheduler.registered_name not in ("slurm", "squeue"):
            return
        # ReFrame drops num_gpus_per_node unless the partition defines this resource.
        if self.num_gpus_per_node and "_rfm_gpu" not in partition.resources:
            self.job.options.append(f"--gpus-per-node={self.num_gpus_per_node}")
        # The ranks also measure the host's memory, so each needs cores of its own.
        cpus = partition.processor.num_cpus
        if cpus and self.num_tasks_per_node and not self.num_cpus_per_task:
            self.num_cpus_per_task = cpus // self.num_tasks_per_node
            self.job.launcher.options.append(f"--cpus-per-task={self.num_cpus_per_task}")

    @sanity_function
    def every_device_is_healthy(self) -> bool:
        output = Path(self.stagedir, sn.evaluate(self.stdout)).read_text()
        errors = Path(self.stagedir, sn.evaluate(self.stderr)).read_text()
        faults = re.findall(r"^bench: (?:suspect|miss): .*", errors, re.M)
        reasons = faults or errors.splitlines()[-10:]
        summary = re.findall(r"^\d+ verified, .*|^exit code of bench: .*", output, re.M)
        # ReFrame formats the message, so braces in it are doubled.
        message = "\n".join(summary + reasons).replace("{", "{{").replace("}", "}}")
        passed = "exit code of bench: 0" in summary and re.match(r"[1-9]", summary[0])
        return sn.assert_true(passed, msg=message or "the job ended before bench did")

    @run_before("performance")
    def log_figures(self) -> None:
        if self.is_dry_run():
            return
        for row in json.loads(Path(self.stagedir, RESULTS).read_text())["benchmarks"]:
            figure = row["figure"]
            if figure in row and (row["repetitions"] == 1 or row.get("aggregate_name") == "median"):
                unit, factor = UNITS.get(figure, (figure, 1.0))
                # In a reference, ReFrame takes a colon for the end of a system's name.
                name = row["run_name"].replace(":", "=")
                value = sn.defer(row[figure] * factor)
                self.perf_variables[name] = sn.make_performance_function(value, unit)
