import json
import os
import re
import subprocess
from pathlib import Path

import pytest

SMALL = "Gather N=1000 K=4 D=16 R=1"


def test_the_table_says_that_it_is_predicted(programs):
    text = programs.run(f"bench-predict gpu.json {SMALL}").stdout
    assert text.startswith(
        "Predicted, not measured, for Synthetic GPU, cuda backend, from gpu.json"
    )
    for heading in "time/pass", "nJ/item", "low", "high", "L2 MB", "bottleneck":
        assert heading in text


def test_only_a_cpus_prediction_is_called_rough(programs):
    assert "is rough" in programs.run(f"bench-predict cpu.json {SMALL}").stdout
    assert "is rough" not in programs.run(f"bench-predict gpu.json {SMALL}").stdout


def test_the_table_gives_the_time_of_one_copy(programs):
    command = "gpu.json Gather matrix=grid.mtx copies=2000 variant=plain --benchmark_time_unit=ns"
    [row] = programs.predict(command)
    assert row["seconds_per_copy"] == pytest.approx(row["seconds_per_pass"] / 2000)
    text = programs.run(f"bench-predict {command}").stdout
    assert "for one copy of the matrix" in text
    counters = "seconds_per_pass", "least_seconds_per_pass", "most_seconds_per_pass"
    shown = [float(number) for number in re.findall(r"([\d.]+) ns", text)]
    assert shown == pytest.approx([1e9 * row[name] / 2000 for name in counters], rel=1e-3)


def test_the_file_is_predicted_and_never_verified(programs):
    programs.run(f"bench-predict gpu.json {SMALL} --benchmark_out=out.json")
    result = programs.load("out.json")
    assert (result["context"]["predicted"], result["context"]["model_file"]) == (True, "gpu.json")
    [row] = result["benchmarks"]
    assert row["predicted"] == 1 and "verified" not in row
    assert row["real_time"] == pytest.approx(1e9 * row["seconds_per_pass"])
    [repeated] = programs.predict("cpu.json Gather N=1000 K=4 D=16 R=7")
    assert repeated["real_time"] == pytest.approx(7e9 * repeated["seconds_per_pass"])
    table = programs.run(f"bench-predict gpu.json {SMALL} --benchmark_format=csv").stdout
    assert "bottleneck" in table.splitlines()[0] and '"launch"' in table


def test_several_models_give_a_table_and_a_file_each(programs):
    (programs.folder / "out").mkdir()
    command = "bench-predict gpu.json cpu.json Stream op=copy,dot --benchmark_out=out/"
    machines = programs.run(command).stdout.partition("Machines")[2]
    assert re.search(r"case +gpu.json +cpu.json\n", machines)
    assert re.search(r"Stream op=dot S=2 variant=tuned +[\d.]+ \([\d.]+\) +1\.250\n", machines)
    for name in "gpu", "cpu":
        assert (
            programs.load(f"out/{name}_predicted.json")["context"]["model_file"] == f"{name}.json"
        )


def test_different_cases_share_no_line_of_the_machines(programs):
    chosen = "--suite=full --benchmark_filter=op:triad/size:(65536|1073741824)/S:2/variant:tuned"
    chosen += "|op:dot/size:268435456/S:1/variant:plain"
    text = programs.run(f"bench-predict gpu.json cpu.json Stream {chosen}").stdout
    lines = text.partition("Machines")[2].splitlines()[2:]
    assert ["-" in line.split() for line in lines] == [False, True, True]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (f"gpu.json {SMALL} variant=spmv", "a library's kernel"),
        ("gpu.json Stream variant=kokkos_kernels", "a library's kernel"),
        ("gpu.json Gather N=100 K=2000 D=4", "rows of up to 1024 entries"),
        (f"cpu.json {SMALL} F=9", "F up to 8"),
        ("cpu.json Scatter matrix=grid.mtx variant=coloured", "colouring"),
        ("gpu.json SpMV matrix=grid.mtx variant=vendor", "a library's kernel"),
        ("gpu.json SpMV side=7 layout=blocks", "no blocks"),
        ("gpu.json Scatter N=1e7 K=64 D=1e7", "window of Scatter"),
        ("gpu.json Stream size=1TiB", "on the model's machine"),
    ],
)
def test_what_is_not_covered_gets_no_number(programs, arguments, cause):
    done = programs.run(f"bench-predict {arguments} --benchmark_format=json", 2)
    assert cause in done.stderr
    for row in json.loads(done.stdout)["benchmarks"]:
        assert row["skipped"] and "seconds_per_pass" not in row


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (SMALL, "give a model first"),
        ("none.json Stream", "none.json"),
        ("gpu.json Latency", "Gather, Scatter"),
        ("gpu.json Stream threads=2", "leave out threads"),
        ("gpu.json --suite=accept", "the machine itself"),
        ("gpu.json Stream --flush-cache", "no option"),
        ("gpu.json cpu.json Stream --benchmark_out=one.json", "FOLDER/"),
        ("gpu.json cpu.json Stream --benchmark_format=json", "FOLDER/"),
        ("gpu.json Stream --benchmark_out=gpu.json", "gpu.json"),
        ("gpu.json Gather matrix=grid.mtx --benchmark_out=grid.mtx", "grid.mtx"),
    ],
)
def test_bad_usage_is_named_and_harms_no_file(programs, arguments, cause):
    before = {path: path.read_bytes() for path in programs.folder.iterdir()}
    assert cause in programs.refusal(arguments)
    assert {path: path.read_bytes() for path in programs.folder.iterdir()} == before


def test_the_smallest_cases_are_predicted(programs):
    programs.write_grid("one.mtx", 1)
    matrix = "matrix=one.mtx copies=1 R=1 layout=csr,sell,tiles components=1,3"
    window = "N=1 K=1 R=1"
    cases = f"Gather {window} S=1,4 Gather {matrix} Scatter {matrix} Scatter {window} Stream size=8"
    cases += " SpMV matrix=one.mtx copies=1 SpMV side=1 variant=plain"
    for model in "gpu", "cpu":
        for row in programs.predict(f"{model}.json {cases}"):
            assert 0 < row["seconds_per_pass"] < 1e-4, row["name"]


def test_the_analysis_shows_a_prediction_but_judges_nothing_by_it(programs):
    programs.run(f"bench-predict gpu.json {SMALL} --benchmark_out=guess.json")
    measured = programs.load("guess.json")
    del measured["context"]["predicted"]
    [row] = measured["benchmarks"]
    row["verified"] = row.pop("predicted")
    row["bytes_per_second"] /= 2
    programs.save("real.json", measured)

    text = programs.run("bench-compare real.json guess.json").stdout
    assert "guess (predicted)" in text and re.search(r"2\.00\b.*predicted", text)
    programs.run("bench-report real.json guess.json -o page.html")
    page = (programs.folder / "page.html").read_text(encoding="utf-8")
    assert "1 predicted," in page and page.count("1 verified,") == 1
    programs.run("bench-predict gpu.json Stream --benchmark_out=alone.json")
    programs.run("bench-report alone.json -o alone.html --plots plots")
    plots = [path.read_text(encoding="utf-8") for path in programs.folder.glob("plots/*.svg")]
    assert plots and all("predicted" in plot for plot in plots)
    for command in (
        "bench-compare guess.json real.json --fail-on-regression",
        "bench-compare real.json guess.json --fail-on-regression",
        "bench-fleet real.json --expect=guess.json",
        "bench-fleet guess.json",
    ):
        assert "guess.json is a prediction" in programs.run(command, 2).stderr


def test_a_synthetic_matrix_beyond_this_machines_memory_is_skipped(programs):
    limited = ["prlimit", f"--data={4 << 30}", Path(os.environ["TOOLS"], "bench-predict")]
    if subprocess.run([*limited, "--version"], capture_output=True, check=False).returncode != 0:
        pytest.skip("a sanitized build cannot run under a limit on memory")
    command = [*limited, "gpu.json", "SpMV", "side=4,350", "--benchmark_format=json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=programs.folder, check=False)
    assert done.returncode == 2 and "of memory here" in done.stderr
    assert [row.get("predicted") for row in json.loads(done.stdout)["benchmarks"]] == [1, None]


@pytest.mark.parametrize("suite", ["quick", "standard", "full", "health"])
def test_every_suite_of_the_help_can_be_planned_for_a_gpu(programs, suite):
    names = programs.run(f"bench-predict gpu.json --suite={suite} --benchmark_list_tests").stdout
    assert "Stream/op:triad" in names and "space:" not in names
