"""Predictions for the small matrices of the validation, against their stored measurements."""

import os
import runpy
import shutil
import statistics
import subprocess
import sys

import pytest
from synthetic_models import DATA, EXAMPLES

judge = runpy.run_path(str(EXAMPLES / "prediction/judge.py"))


@pytest.mark.skipif(os.environ["ANALYSES"] != "1", reason="this build has no NumPy and SciPy")
def test_the_predictions_keep_their_accuracy(programs):
    command = [sys.executable, EXAMPLES / "matrices/make_validation.py", "--small"]
    made = subprocess.run(command, cwd=programs.folder, capture_output=True, text=True, check=True)
    # To be quick, the cards take turns with the matrices, and one order stands for the others.
    selections = [line.replace("order=file,", "order=") for line in made.stdout.splitlines()]
    cases = []
    for card, names in ("h100", ["tetrahedra"]), ("h200", ["shell", "network"]):
        own = " ".join(line for line in selections if any(name in line for name in names))
        shutil.copy(EXAMPLES / f"prediction/{card}.json", programs.folder)
        programs.run(f"bench-predict {card}.json {own} --benchmark_out=predicted.json")
        measured = DATA / f"measured-{card}.json"
        cases += judge["read_comparisons"](programs.folder / "predicted.json", measured)

    assert len(cases) == 44
    errors = [case.error() for case in cases]
    # So few cases vary more than the whole validation, so these limits are looser than its targets.
    assert statistics.median(map(abs, errors)) <= 0.105
    assert judge["percentile"](map(abs, errors), 90) <= 0.3
    assert abs(statistics.median(errors)) <= 0.06
    assert sum(case.in_range for case in cases) >= 0.75 * len(cases)
