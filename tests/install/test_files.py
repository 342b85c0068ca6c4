"""What is installed. Nothing here starts bench, so nothing needs a GPU."""

import re
from pathlib import Path

import pytest
from support import BUILD, CMAKE, SOURCE, cached, run

HOST_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
find_package(memstrata ${wanted} REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE memstrata::heap)
"""

HOST_PROGRAM = """
#include <cstdio>
#include <memstrata/host_heap.hpp>

int main() {
  const memstrata::HostHeap heap(16 << 20);
  void* const block = heap.get().malloc(100);
  std::printf("%zu", heap.census().live_blocks);
  heap.get().free(block);
  std::printf(" %zu", heap.census().live_blocks);
}
"""


def files(folder: Path) -> set[Path]:
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


def configure(project: Path, build: Path, prefix: Path, *options: str, code: int = 0) -> str:
    command = CMAKE, "-S", project, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"
    return run(*command, *options, code=code).stderr


@pytest.fixture
def host_project(tmp_path: Path) -> Path:
    (tmp_path / "CMakeLists.txt").write_text(HOST_PROJECT)
    (tmp_path / "user.cpp").write_text(HOST_PROGRAM)
    return tmp_path


def test_the_archive_holds_what_is_installed(installed: Path, unpacked: Path) -> None:
    assert Path("bin/bench") in files(unpacked)
    assert files(unpacked) == files(installed)
    assert (unpacked / "bin/bench").read_bytes() == (installed / "bin/bench").read_bytes()


@pytest.mark.parametrize(
    ("source", "destination"),
    [
        ("docs", "share/memstrata/docs"),
        ("examples", "share/memstrata/examples"),
    ],
)
def test_folders_are_installed_whole(installed: Path, source: str, destination: str) -> None:
    assert files(installed / destination) == files(SOURCE / source) != set()


def test_the_changelog_is_installed_beside_the_readme(installed: Path) -> None:
    for name in "README.md", "CHANGELOG.md":
        assert (installed / "share/memstrata" / name).read_bytes() == (SOURCE / name).read_bytes()


def test_the_public_headers_are_installed_whole_and_alone(installed: Path) -> None:
    public = {path for path in files(installed / "include") if "detail" not in path.parts}
    folders = "allocator/include", "bench/include", "core/sparse/include"
    assert public == set().union(*(files(SOURCE / folder) for folder in folders))


def test_no_text_names_the_source_the_build_or_the_prefix(installed: Path) -> None:
    texts = [*installed.glob("share/cmake/memstrata/*"), *installed.glob("bin/bench-report")]
    assert texts
    for path in texts:
        # The harness names its Kokkos, which ./run may have built there.
        text = path.read_text().replace(f"{BUILD}/kokkos-openmp/", "")
        for folder in SOURCE, BUILD, installed.parent:
            assert f"{folder}/" not in text, path


def test_bench_seeks_libraries_neither_in_the_build_nor_among_stubs(prefix: Path) -> None:
    dynamic = run("readelf", "--dynamic", prefix / "bin/bench").stdout
    assert "libc.so" in dynamic
    for search_path in re.findall(r"\((?:RPATH|RUNPATH)\).*\[(.*)\]", dynamic):
        for folder in map(Path, search_path.split(":")):
            assert not folder.is_relative_to(BUILD)
            # CUDA's stub of libcuda would be loaded in place of the driver.
            assert folder.name != "stubs"


def test_a_project_uses_the_heap_without_kokkos_or_cuda(prefix: Path, host_project: Path) -> None:
    build = host_project / "build"
    configure(host_project, build, prefix, f"-Dwanted={cached('CMAKE_PROJECT_VERSION')}")
    run(CMAKE, "--build", build)
    assert run(build / "user").stdout == "1 0"
    assert not re.search("Kokkos|CUDA|MPI_|benchmark", (build / "CMakeCache.txt").read_text())


def test_another_version_of_the_heap_is_refused(installed: Path, host_project: Path) -> None:
    errors = configure(host_project, host_project / "build", installed, "-Dwanted=99", code=1)
    assert f"version: {cached('CMAKE_PROJECT_VERSION')}" in errors


@pytest.mark.skipif(not cached("CMAKE_CUDA_ARCHITECTURES"), reason="this build has no CUDA")
def test_the_installed_cuda_example_builds(installed: Path, tmp_path: Path) -> None:
    compiler = cached("CMAKE_CUDA_COMPILER") or cached("CUDAToolkit_NVCC_EXECUTABLE")
    example = installed / "share/memstrata/examples/heap"
    configure(example, tmp_path, installed, f"-DCMAKE_CUDA_COMPILER={compiler}")
    run(CMAKE, "--build", tmp_path)
    assert (tmp_path / "lists").is_file()


@pytest.mark.parametrize(
    "program", ["bench-compare", "bench-fleet", "bench-predict", "bench-profile"]
)
def test_reading_results_needs_neither_kokkos_nor_a_driver(prefix: Path, program: str) -> None:
    dynamic = run("readelf", "--dynamic", prefix / "bin" / program).stdout
    needed = " ".join(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic))
    assert "libc.so" in needed
    assert not re.search(r"kokkos|libcuda\.|amdhip|libmpi", needed)
