"""The scripts in examples/prediction and examples/tuning."""

import importlib.util
import json
import subprocess
import sys

import pytest
from synthetic_models import EXAMPLES

JUDGE = "prediction/judge.py"
SHAPES = "tuning/sweep.py"
PREDICTED = {"run_name": "Stream/op:copy", "predicted": 1, "seconds_per_pass": 3}
PREDICTED |= {"least_seconds_per_pass": 1, "most_seconds_per_pass": 4}
MEASURED = {"run_name": "Stream/op:copy", "verified": 1, "seconds_per_pass": 2}


def result(*rows):
    return json.dumps({"benchmarks": rows})


@pytest.fixture
def script(tmp_path):
    (tmp_path / "predicted.json").write_text(result(PREDICTED))
    (tmp_path / "measured.json").write_text(result(MEASURED), encoding="utf-16")

    def run(name, arguments, code=0):
        command = [sys.executable, EXAMPLES / name, *arguments.split()]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run


def test_the_judge_gives_the_error_and_replaces_its_own_table(script, tmp_path):
    for _ in range(2):
        assert "median error 50.0%" in script(JUDGE, "predicted.json measured.json --table=e.csv")
    assert (tmp_path / "e.csv").read_text().splitlines()[1] == "Stream/op:copy,2,3,0.500,1,"


@pytest.mark.skipif(not importlib.util.find_spec("matplotlib"), reason="there is no Matplotlib")
@pytest.mark.parametrize("name", ["e.png", "e.svg", "e.PDF"])
def test_the_judge_replaces_its_own_plot_and_no_other_file(script, tmp_path, name):
    for _ in range(2):
        script(JUDGE, f"predicted.json measured.json --plot={name}")
    (tmp_path / name).write_text("a photograph")
    assert "will not replace" in script(JUDGE, f"predicted.json measured.json --plot={name}", 2)
    assert (tmp_path / name).read_text() == "a photograph"


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "no JSON"),
        ("name,iterations\n", "no JSON"),
        pytest.param("[" * 100_000, "no JSON", id="nested"),
        ("[]", "no list of benchmarks"),
        (result(3), "no list of benchmarks"),
        (result({"verified": 1}), "run_name"),
        (result(MEASURED | {"seconds_per_pass": 0}), "seconds_per_pass"),
        (result(MEASURED | {"seconds_per_pass": "2"}), "seconds_per_pass"),
        (result(MEASURED | {"joules": None}), "joules"),
        (result(PREDICTED), "no case"),
    ],
)
def test_the_judge_names_what_is_wrong_with_a_file(script, tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    assert cause in script(JUDGE, "predicted.json bad.json", 2)


@pytest.mark.parametrize(
    "name, arguments, cause",
    [
        (JUDGE, "predicted.json none.json", "none.json"),
        (JUDGE, "predicted.json .", "directory"),
        (JUDGE, "predicted.json measured.json --table=measured.json", "will not replace"),
        (JUDGE, "predicted.json measured.json --table=none/e.csv", "none/e.csv"),
        (JUDGE, "predicted.json measured.json --plot=e.doc", ".png"),
        (SHAPES, "./none", "./none"),
        (SHAPES, "./measured.json", "measured.json"),
        (SHAPES, "true", "printed no result"),
        (SHAPES, "false", "exit code 1"),
        (SHAPES, "true first", "seed"),
    ],
)
def test_bad_arguments_are_named(script, name, arguments, cause):
    assert cause in script(name, arguments, 2)
