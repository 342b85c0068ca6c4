"""examples/family/, built against an installed copy as a user would, and then run."""

import json
import shutil
from pathlib import Path

import pytest
from manual import Reader
from nvml_hidden import nvml_hidden  # noqa: F401
from support import CMAKE, LIKE_THE_HARNESS, ONCE, cached, run

SMALL = "Stencil", "side=1,5,33", *ONCE


# A library of kernels in a folder of its own, with flags from every source that CMake has.
KERNELS = """
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -fno-ident")
add_library(kernels STATIC kernels.cpp)
target_link_libraries(kernels PUBLIC memstrata::harness)
target_compile_options(kernels PRIVATE -Wshadow -O1 $<$<CONFIG:Debug>:-fwrapv>)
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
"""
WITH_KERNELS = """
add_subdirectory(kernels)
target_link_libraries(stencil PRIVATE kernels)
target_link_options(stencil PRIVATE -uown_kernel)
"""


def build(installed: Path, folder: Path, *options: str, more: str = "") -> Path:
    """Builds a copy of the example with `more` in its CMakeLists.txt. Returns the program."""
    shutil.copytree(installed / "share/memstrata/examples/family", folder, dirs_exist_ok=True)
    with (folder / "CMakeLists.txt").open("a") as lists:
        lists.write(more)
    same = [f"-D{name}={cached(name)}" for name in LIKE_THE_HARNESS]
    if cached("MEMSTRATA_CHOSEN_BACKEND") == "cuda":
        # Kokkos' nvcc_wrapper splits a path at its spaces.
        (folder / "prefix").symlink_to(installed)
        installed = folder / "prefix"
    # The package must find its libraries with no module loaded.
    unloaded = {"Kokkos_ROOT": "", "CMAKE_PREFIX_PATH": str(installed)}
    run(CMAKE, "-S", folder, "-B", folder / "build", *same, *options, env=unloaded)
    run(CMAKE, "--build", folder / "build", "--config", "Debug")
    (program,) = (
        path for path in folder.glob("build/**/stencil") if "CMakeFiles" not in path.parts
    )
    return program


@pytest.fixture(scope="module")
def stencil(reader: Reader) -> Path:
    """The example, as the manual's commands build it."""
    reader.follow("docs/libraries.md")
    return reader.folder("docs/libraries.md") / "stencil/stencil"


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
    assert len(run(stencil, "Stencil", "--list").stdout.splitlines()) == 4
    assert "Usage: stencil" in run(stencil, "--help").stdout
    assert "x or z" in run(stencil, "Stencil", "inner=y", code=2).stderr
    assert "memory" in run(stencil, "Stencil", "side=100000", code=2).stderr


def test_it_stands_beside_the_limits_of_the_built_in_families(
    stencil: Path, installed: Path, tmp_path: Path
) -> None:
    cases = (
        "Stencil",
        "side=20",
        "inner=x",
        "Bandwidth",
        "level=l2",
        "Stream",
        "op=dot",
        "size=1MiB",
    )
    output = run(stencil, *cases, *ONCE, "--benchmark_out=a.json", cwd=tmp_path).stdout
    own, stream, read = json.loads((tmp_path / "a.json").read_text())["benchmarks"]
    assert stream["verified"] == 1 and "limit_fraction" not in stream
    assert own["limit_level"] == "l2" and "% of limit" in output
    assert own["limit_fraction"] == pytest.approx(
        own["bytes_per_second"] / read["bytes_per_second"]
    )
    if cached("MEMSTRATA_ANALYSIS") == "ON":
        run(installed / "bin/bench-report", "a.json", "-o", "a.html", "--plots=.", cwd=tmp_path)
        assert "Stencil" in (tmp_path / "kernel-roofline.svg").read_text()


def test_it_records_its_own_flags(stencil: Path, tmp_path: Path) -> None:
    context = measure(stencil, tmp_path / "a.json")["context"]
    assert context["build_type"] == "Release"
    assert "-O3 -DNDEBUG" in context["compiler_flags"]
    assert "not optimized" not in context["compiler_flags"]


def test_a_debug_build_records_the_flags_of_each_target(
    stencil: Path, installed: Path, tmp_path: Path
) -> None:
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/CMakeLists.txt").write_text(KERNELS)
    (tmp_path / "kernels/kernels.cpp").write_text(
        '#include <memstrata/harness.hpp>\nextern "C" void own_kernel() {}\n'
    )
    # This generator chooses the configuration only when it builds.
    debug = "-GNinja Multi-Config" if shutil.which("ninja") else "-DCMAKE_BUILD_TYPE=Debug"
    flags = f"-DCMAKE_CXX_FLAGS={cached('CMAKE_CXX_FLAGS')} -fno-common"
    program = build(installed, tmp_path, debug, flags, more=WITH_KERNELS)

    context = measure(program, tmp_path / "debug.json")["context"]
    assert context["build_type"] == "Debug"
    main, kernels = sorted(context["compiler_flags"].split(" | "), key=lambda own: "-O1" in own)
    assert {"-fno-common", "-g"} <= set(main.split()) and main.endswith("(not optimized)")
    assert {"-fno-common", "-g", "-fno-ident", "-O1", "-fwrapv"} <= set(kernels.split())
    assert kernels.endswith("(kernels.cpp: -fno-tree-vectorize)")
    assert not {"-O3", "-Wshadow"} & set(context["compiler_flags"].split())

    assert context["compiler"] == measure(stencil, tmp_path / "release.json")["context"]["compiler"]
    compared = run(installed / "bin/bench-compare", "release.json", "debug.json", cwd=tmp_path)
    assert "build_type" in compared.stdout and "compiler_flags" in compared.stdout


def test_flags_that_cmake_did_not_tell_are_unknown(installed: Path, tmp_path: Path) -> None:
    forget = "cmake_language(DEFER CALL set_property TARGET stencil PROPERTY INCLUDE_DIRECTORIES)"
    program = build(installed, tmp_path, "-DCMAKE_BUILD_TYPE=None", more=forget)
    context = measure(program, tmp_path / "a.json")["context"]
    assert context["build_type"] == "unknown"
    assert context["compiler_flags"] == "unknown (not optimized)"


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
