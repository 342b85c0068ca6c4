"""examples/heap/kokkos, built against an installed copy as a user would, and then run."""

from pathlib import Path

from support import CMAKE, cached, run


def test_the_kokkos_example_runs_on_the_default_backend(installed: Path, tmp_path: Path) -> None:
    # Kokkos' nvcc_wrapper splits a path at its spaces.
    (tmp_path / "prefix").symlink_to(installed)
    same = "CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS", "CMAKE_EXE_LINKER_FLAGS", "Kokkos_DIR"
    run(
        CMAKE,
        *("-S", tmp_path / "prefix/share/memstrata/examples/heap/kokkos", "-B", tmp_path / "build"),
        *(f"-D{name}={cached(name)}" for name in same),
        env={"CMAKE_PREFIX_PATH": str(tmp_path / "prefix")},
    )
    run(CMAKE, "--build", tmp_path / "build")
    # A quarter of the 65,536 points each has 0, 4, 12 and 28 neighbours.
    output = run(tmp_path / "build/neighbours").stdout
    assert output.endswith(": 720896 neighbours in 65536 blocks, then 0 blocks\n")
