"""Every program gives the same answer on the same pair of files."""

import os
import subprocess
from pathlib import Path

import pytest
from shared_cases import NODES, PAIRS

ANSWERS = {0: "pass", 2: "cannot tell", 3: "regression"}
COMMANDS = {
    "bench-compare": lambda baseline, run: [baseline, run, "--fail-on-regression"],
    "bench-fleet": lambda baseline, run: [run, f"--expect={baseline}"],
}


@pytest.mark.parametrize("program", COMMANDS)
@pytest.mark.parametrize("name", PAIRS | NODES)
def test_the_answer_is_the_right_one(tmp_path, program, name):
    pair = (PAIRS | NODES)[name]
    command = [Path(os.environ["TOOLS"], program), *COMMANDS[program](*pair.write(tmp_path))]
    done = subprocess.run([*command, *pair.options()], capture_output=True, text=True, timeout=600)
    assert ANSWERS.get(done.returncode) == pair.answer, done.stdout + done.stderr
    # Bad input gives exit code 2 as well, but no table.
    assert done.stdout, done.stderr
