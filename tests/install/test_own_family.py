"""examples/family/, built against an installed copy as a user would, and then run."""

import json
import shutil
from pathlib import Path

import pytest
from support import CMAKE, ONCE, cached, run

SMALL = "Stencil", "side=1,5,33", *ONCE
LIKE_THE_HARNESS = "CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS", "CMAKE_EXE_LINKER_FLAGS"


@pytest.fixture(scope="module")
def stencil(installed: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    project = tmp_path_factory.mktemp("own") / "project"
    shutil.copytree(installed / "share/memstrata/examples/family", project)
    options = [f"-D{name}={cached(name)}" for name in LIKE_THE_HARNESS]
    if cached("MEMSTRATA_CHOSEN_BACKEND") == "cuda":
        # Kokkos' nvcc_wrapper splits a path at its spaces.
        (project.parent / "prefix").symlink_to(installed)
        installed = project.parent / "prefix"
    # The package must find its libraries with no module loaded.
    unloaded = {"Kokkos_ROOT": "", "CMAKE_PREFIX_PATH": str(installed)}
    run(CMAKE, "-S", project, "-B", project / "build", *options, env=unloaded)
    run(CMAKE, "--build", project / "build")
    return project / "build/stencil"


def measure(stencil: Path, path: Path, *options: str) -> dict:
    run(stencil, *SMALL, *options, f"--benchmark_out={path}")
    return json.loads(path.read_text())


def test_the_example_is_one_short_file(installed: Path) -> None:
    example = installed / "share/memstrata/examples/family"
    assert {path.name for path in example.iterdir()} == {"CMakeLists.txt", "stencil.cpp"}
    assert len((example / "stencil.cpp").read_text().splitlines()) <= 80


def test_it_is_swept_verified_and_shown_in_its_own_unit(stencil: Path, tmp_path: Path) -> None:
    results = measure(stencil, tmp_path / "a.json")
    assert results["context"]["backend"] == cached("MEMSTRATA_CHOSEN_BACKEND")
    assert [(row["name"], row["verified"]) for row in results["benchmarks"]] == [
        (f"Stencil/side:{side}/inner:{inner}", 1) for side in (1, 5, 33) for inner in "xz"
    ]
    assert "M points/s" in run(stencil, *SMALL).stdout
    assert len(run(stencil, "--list").stdout.splitlines()) == 4
    assert "Usage: stencil" in run(stencil, "--help").stdout
    assert "x or z" in run(stencil, "Stencil", "inner=y", code=2).stderr
    assert "memory" in run(stencil, "Stencil", "side=100000", code=2).stderr


def test_it_is_checked_against_a_baseline(stencil: Path, tmp_path: Path) -> None:
    baseline = tmp_path / "a.json"
    results = measure(stencil, baseline)
    for rate, code in (1e-3, 0), (1e30, 3):
        for row in results["benchmarks"]:
            row["items_per_second"] = rate
        baseline.write_text(json.dumps(results))
        run(stencil, *SMALL, f"--expect={baseline}", code=code)


@pytest.mark.skipif(cached("MEMSTRATA_ANALYSIS") != "ON", reason="this build has no analysis")
def test_it_is_compared_and_reported(stencil: Path, installed: Path, tmp_path: Path) -> None:
    files = tmp_path / "a.json", tmp_path / "b.json"
    for path in files:
        measure(stencil, path, "--benchmark_repetitions=2")
    assert "M points/s" in run(installed / "bin/bench-compare", *files).stdout
    run(installed / "bin/bench-report", *files, "-o", "page.html", "--plots", "plots", cwd=tmp_path)
    assert "M points/s" in (tmp_path / "page.html").read_text()
    assert "stencil-cases" in {path.stem for path in (tmp_path / "plots").iterdir()}


@pytest.mark.skipif(cached("MEMSTRATA_MPI") not in ("ON", "TRUE"), reason="this build has no MPI")
def test_it_runs_as_one_job(stencil: Path) -> None:
    allowed = {f"OMPI_ALLOW_RUN_AS_ROOT{suffix}": "1" for suffix in ("", "_CONFIRM")}
    allowed |= {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo"}
    allowed |= {"OMPI_MCA_rmaps_base_oversubscribe": "1"}
    allowed |= {"PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
    job = run(cached("MPIEXEC_EXECUTABLE"), "-n", "2", stencil, *SMALL, env=allowed)
    assert "2 ranks" in job.stdout and "6 verified" in job.stdout
