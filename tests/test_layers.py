"""Each folder includes only those that CONTRIBUTING.md allows it."""

import re
from functools import cache
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1]
SUFFIXES = {".hpp", ".cpp", ".cuh", ".cu"}

CORE = ["core"]
JUDGE = ["core/base", "core/machine/gpu_health.hpp", "bench/judge"]
# One run passes through these folders in this order, and each may use those before it.
FLOW = ["bench/cli", "bench/plan", "bench/measure", "bench/results", "bench/report", "bench/run"]
HARNESS = [*CORE, *JUDGE, *FLOW]
MODE = [*HARNESS, "bench/modes.hpp"]
# These headers plan a family's cases, and need none of its kernels.
PLANS = [
    "kernels/common",
    "kernels/gather/outline.hpp",
    "kernels/gather/csr/plan.hpp",
    "kernels/gather/window/cpu_plan.hpp",
    "kernels/gather/window/gpu_plan.hpp",
    "kernels/scatter/assembly.hpp",
    "kernels/scatter/outline.hpp",
    "kernels/spmv/axes.hpp",
    "kernels/spmv/outline.hpp",
    "kernels/stream/outline.hpp",
    "kernels/stream/plan.hpp",
]
FAMILIES = [
    f"kernels/{path.name}"
    for path in sorted((SOURCE / "kernels").iterdir())
    if (path.is_dir() or path.suffix in SUFFIXES) and path.name != "common"
]

# Every part may also include its own files. A file belongs to the longest part that holds it.
ALLOWED = {
    "core/base": [],
    "core/machine": ["core/base"],
    "core/family": ["core/base", "core/machine"],
    "core/cuda": ["core/base", "core/machine", "core/family"],
    "core/kokkos": ["core/base", "core/machine", "core/family", "core/cuda"],
    "core/sparse": ["core/base", "core/machine", "core/kokkos"],
    "kernels/common": CORE,
    **{family: [*CORE, "kernels/common"] for family in FAMILIES},
    "allocator": [*CORE, "memstrata"],
    "allocator/include": ["memstrata"],
    **{folder: [*CORE, *JUDGE, *FLOW[:place]] for place, folder in enumerate(FLOW)},
    "bench/judge": JUDGE,
    "bench/analysis": JUDGE,
    "bench/compare": JUDGE,
    "bench/fleet": JUDGE,
    "bench/profile": [*JUDGE, "bench/measure/mpi/world.hpp"],
    "bench/profile/tool": [],
    "bench/expect": HARNESS,
    "bench/accept": [*MODE, "bench/expect"],
    "bench/soak": [*MODE, "bench/accept", "kernels/common", "kernels/soak/family.hpp"],
    "bench/advise": [*MODE, *PLANS],
    "bench/predict": [*MODE, *PLANS, "bench/advise"],
    "bench/discover": [*MODE, "kernels/common"],
    "bench/predict/model": [*CORE, *PLANS],
    "bench/include": [
        *CORE,
        "bench/program.hpp",
        "bench/results/build_info.hpp",
        "bench/run/thread_binding.hpp",
    ],
}
# These parts may not reach those headers, even through other headers.
KOKKOS = ["Kokkos"]
UNREACHABLE = {
    **{part: KOKKOS for part in ["core/base", "core/machine", "core/family", *FLOW]},
    **{part: KOKKOS for part in ["bench/advise", "bench/predict", "bench/predict/model"]},
    **{part: [*KOKKOS, "core/family"] for part, uses in ALLOWED.items() if uses == JUDGE},
    "core/sparse": ["core/family"],
}


def is_within(path, part):
    return path == part or path.startswith(f"{part}/")


@cache
def files_by_part():
    """The files directly in bench/ join the parts into programs, and so belong to none."""
    files = {}
    for top in "core", "kernels", "allocator", "bench":
        for path in (SOURCE / top).rglob("*"):
            if path.suffix in SUFFIXES and path.parent != SOURCE / "bench":
                name = path.relative_to(SOURCE).as_posix()
                part = max((p for p in ALLOWED if is_within(name, p)), key=len, default=None)
                files.setdefault(part, []).append(name)
    return files


@cache
def includes_of(name):
    """Returns the project's own headers that a file includes, and Kokkos'."""
    if not (SOURCE / name).is_file():
        return []
    return re.findall(r'#include (?:"|<(?=Kokkos))([^">]*)', (SOURCE / name).read_text())


def reached_from(name):
    reached, unread = set(), [name]
    while unread:
        new = set(includes_of(unread.pop())) - reached
        reached |= new
        unread += new
    return reached


def test_every_folder_has_a_rule():
    assert None not in files_by_part(), files_by_part()[None]


@pytest.mark.parametrize("part", ALLOWED)
def test_includes_go_one_way(part):
    allowed = [part, *ALLOWED[part]]
    assert [
        (name, header)
        for name in files_by_part()[part]
        for header in includes_of(name)
        if not header.startswith("Kokkos") and not any(is_within(header, a) for a in allowed)
    ] == []


@pytest.mark.parametrize("part", UNREACHABLE)
def test_what_a_part_must_do_without_is_not_reached_through_other_headers(part):
    assert [
        (name, header)
        for name in files_by_part()[part]
        for header in reached_from(name)
        if header.startswith(tuple(UNREACHABLE[part]))
    ] == []


def test_the_modules_of_the_sparse_library_go_one_way():
    """A format may store the result of a reordering. Otherwise they share only matrix.hpp.

    The public interface, and spmv/ behind it, build on the modules.
    """
    for name in files_by_part()["core/sparse"]:
        module = name.rpartition("/")[0]
        allowed = {"core/sparse", module}
        if module == "core/sparse/format":
            allowed.add("core/sparse/reorder")
        if module == "core/sparse/spmv":
            allowed |= {"core/sparse/format", "core/sparse/io", "core/sparse/reorder"}
        if module == "core/sparse/include/memstrata":
            allowed.add("core/sparse/spmv")
        used = {h.rpartition("/")[0] for h in includes_of(name) if is_within(h, "core/sparse")}
        assert used <= allowed, name


def test_no_file_includes_a_source_file():
    for top in "core", "kernels", "allocator", "bench", "tests":
        for path in (SOURCE / top).rglob("*"):
            if path.suffix in SUFFIXES:
                assert not [h for h in includes_of(path) if h.endswith((".cpp", ".cu"))], path
