"""What bench-predict may replace, and what its files and models may tell."""

import json
import shutil

import pytest
import synthetic_models
from synthetic_models import EXAMPLES

SMALL = "Stream op=copy size=1MiB"
STARTS = {"json": '{\n  "context"', "csv": "name,iterations,", "txt": "Predicted, not measured"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "other",
    [
        "prediction/h100.json",
        "results/h100.json",
        "matrices/triangles.mtx",
        "prediction/judge.py",
    ],
)
@pytest.mark.parametrize(
    "arguments, target",
    [
        ("gpu.json {} --benchmark_out=kept.json", "kept.json"),
        ("gpu.json {} --benchmark_out=kept.csv", "kept.csv"),
        ("gpu.json cpu.json {} --benchmark_out=./", "cpu_predicted.json"),
    ],
)
def test_a_file_of_another_kind_is_never_replaced(programs, other, arguments, target):
    shutil.copy(EXAMPLES / other, programs.folder / target)
    before = contents(programs.folder)
    done = programs.run(f"bench-predict {arguments.format(SMALL)}", 2)
    assert target in done.stderr and "not a prediction" in done.stderr
    assert done.stdout == "" and contents(programs.folder) == before


def test_the_ending_chooses_the_format_and_an_earlier_prediction_is_replaced(programs):
    for ending, start in [*STARTS.items(), ("CSV", STARTS["csv"])]:
        path = programs.folder / f"out.{ending}"
        for op in "copy", "triad":
            programs.run(f"bench-predict gpu.json Stream op={op} --benchmark_out={path.name}")
            assert path.read_text().startswith(start) and op in path.read_text()
    programs.run(
        f"bench-predict gpu.json {SMALL} --benchmark_out=out.csv --benchmark_out_format=json"
    )
    assert programs.load("out.csv")["context"]["predicted"]


def test_several_models_get_the_ending_of_their_format(programs):
    programs.run(
        f"bench-predict gpu.json cpu.json {SMALL} --benchmark_out=./ --benchmark_out_format=csv"
    )
    for name in "gpu", "cpu":
        assert (programs.folder / f"{name}_predicted.csv").read_text().startswith(STARTS["csv"])


@pytest.mark.parametrize("ending", STARTS)
def test_a_prediction_names_no_host_card_or_folder(programs, ending):
    model = synthetic_models.cpu(
        host_name="secret-node",
        executable="/home/secret/bench",
        command_line=["/home/secret/bench", "--suite=model"],
        device_uuid="GPU-secret",
        other_gpus=[{"gpu": 1, "gpu_name": "Other", "gpu_uuid": "GPU-secret"}],
        binding={"cpus": "0-3", "CUDA_VISIBLE_DEVICES": "GPU-secret"},
        runtime_variables={"LD_PRELOAD": "/home/secret/tool.so"},
        compiler_flags="-O3 -I/home/secret/include -march=native",
        energy_trace="/home/secret/traces",
        key_of_a_later_version="secret",
    )
    (programs.folder / "secret").mkdir()
    programs.save("secret/model.json", model)
    programs.write_grid("secret/mesh.mtx", 12)
    # This matrix has a row that is too long for the model, so its cases get a message.
    head = "%%MatrixMarket matrix coordinate pattern general\n"
    (programs.folder / "secret/wide.mtx").write_text(
        head + "2 2000 2000\n" + "".join(f"1 {j + 1}\n" for j in range(2000))
    )
    cases = " ".join(
        f"{family} matrix=secret/{name}.mtx R=1"
        for family in ("Gather", "Scatter")
        for name in ("mesh", "wide")
    )
    command = f"bench-predict secret/model.json {cases} --benchmark_out=out.{ending}"
    printed = programs.run(command, 2).stdout
    written = (programs.folder / f"out.{ending}").read_text()
    assert "mesh.mtx@" in written and "wide.mtx@" in written
    for private in "secret", str(programs.folder), "bin/bench-predict":
        assert private not in printed + written
    if ending == "json":
        context = json.loads(written)["context"]
        assert (context["model_file"], context["binding"]) == ("model.json", {"cpus": "0-3"})
        assert context["compiler_flags"] == "-O3 -march=native"


def test_models_of_one_name_are_told_apart_without_their_folders(programs):
    for folder in "secret1", "secret2":
        (programs.folder / folder).mkdir()
        programs.save(f"{folder}/model.json", synthetic_models.gpu())
    text = programs.run(f"bench-predict secret1/model.json secret2/model.json {SMALL}").stdout
    assert "model.json (1)  model.json (2)" in text and "secret" not in text


def test_the_example_models_name_no_host_or_card():
    models = list(EXAMPLES.glob("prediction/*.json"))
    assert models
    for path in models:
        text = path.read_text()
        assert not any(key in text for key in ("host_name", "uuid", "command_line", "executable"))
