"""Finds the shell blocks of the installed manual, and runs them as a reader would."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from mpi_launch import OPEN_MPI
from support import CMAKE, LIKE_THE_HARNESS, SOURCE, cached, run

PAGES = sorted(
    str(path.relative_to(SOURCE))
    for pattern in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/*.md", "examples/*/*.md")
    for path in SOURCE.glob(pattern)
)
ON_GPU = cached("MEMSTRATA_CHOSEN_BACKEND") in ("cuda", "hip")
MESH_PYTHON = os.environ.get("MESH_PYTHON") or "python3"


def has_gmsh() -> bool:
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('gmsh'))"
    return subprocess.run([MESH_PYTHON, "-c", probe], check=False).returncode == 0


# A block names what it needs after its language, as in "sh needs=gpu". Each value tells whether the
# test can meet that need. "build" marks the commands that build or test memstrata itself.
NEEDS = {
    "gpu": lambda: cached("MEMSTRATA_CHOSEN_BACKEND") == "cuda",
    "mpi": lambda: cached("MEMSTRATA_MPI") == "ON",
    "threads": lambda: cached("MEMSTRATA_CHOSEN_BACKEND") == "openmp"
    and len(os.sched_getaffinity(0)) > 1,
    "gmsh": has_gmsh,
    **dict.fromkeys(("build", "numa", "slurm", "spack", "reframe"), lambda: False),
}

# These replace the sizes and times that scaled_down.sh cannot change by adding an argument.
SMALLER = {
    "make_grid.py grid 64": "make_grid.py grid 8",
    "bench $(cat cases.txt)": "bench $(head -n 1 cases.txt)",
    "machine.json $(cat cases.txt)": "examples/prediction/epyc-serial.json "
    "$(head -n 1 cases.txt) copies=1",
    "--duration=10m": "--duration=0.5s",
    "wait=5400": "wait=0",
    "mpirun -n 2 bench Stream op=triad": "mpirun -n 2 bench Stream op=triad size=1MiB ${once[@]}",
    "side=32..256x2 Bandwidth Flops": "side=8..16x2 Bandwidth level=l1 Flops ${once[@]}",
    "build-solver/solver  ": "build-solver/solver side=8 ",
}
# The solver is built without optimization to save time, and must need none of these packages.
SOLVER_OPTIONS = "-DCMAKE_BUILD_TYPE=None " + " ".join(
    f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
    for name in ("benchmark", "fmt", "MPI", "CLI11", "nlohmann_json", "PkgConfig")
)


@dataclass(frozen=True)
class Block:
    place: str
    commands: str
    need: str


def blocks_of(page: str) -> list[Block]:
    text = (SOURCE / page).read_text(encoding="utf-8")
    blocks = []
    for found in re.finditer(r"^ *```(?:sh|bash|shell|console)\b(.*)\n((?s:.*?))```", text, re.M):
        line = text.count("\n", 0, found.start()) + 1
        blocks.append(Block(f"{page}:{line}", found[2], found[1].removeprefix(" needs=")))
    return blocks


def is_run(block: Block) -> bool:
    if block.need and not NEEDS[block.need]():
        return False
    # Each start on a GPU takes about a second. A CPU's build runs the other blocks.
    if ON_GPU and not block.place.startswith("README"):
        return block.need == "gpu" or "cmake " in block.commands
    return True


def needs_analysis(page: str) -> bool:
    commands = "".join(block.commands for block in blocks_of(page) if is_run(block))
    return bool(re.search(r"bench-report|\.html|make_grid", commands))


class Reader:
    """Follows each page once, in a folder of its own that starts with a copy of the examples."""

    def __init__(self, installed: Path, home: Path) -> None:
        self.home = home
        self.prefix = installed
        if cached("MEMSTRATA_CHOSEN_BACKEND") == "cuda":
            # Kokkos' nvcc_wrapper splits a path at its spaces.
            self.prefix = home / "prefix"
            self.prefix.symlink_to(installed)
        # The loader stops at the first file with NVML's name, and this one is empty.
        (home / "libnvidia-ml.so.1").touch()
        self.printed: dict[str, str] = {}

    def folder(self, page: str) -> Path:
        return self.home / page.replace("/", "-")

    def follow(self, page: str) -> str:
        """Runs the page's blocks in order, and returns what they printed."""
        if page not in self.printed:
            folder = self.folder(page)
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(self.prefix / "share/memstrata/examples", folder / "examples")
            blocks = filter(is_run, blocks_of(page))
            self.printed[page] = "".join(self.run_block(block, folder) for block in blocks)
        return self.printed[page]

    def run_block(self, block: Block, folder: Path) -> str:
        self.supply_inputs(block.commands, folder)
        commands = block.commands
        for text, smaller in SMALLER.items():
            commands = commands.replace(text, smaller)
        same = [f"-D{name}={cached(name)}" for name in LIKE_THE_HARNESS]
        options = shlex.join([f"-DCMAKE_PREFIX_PATH={self.prefix}", *same])
        commands = commands.replace("-DCMAKE_PREFIX_PATH=/opt/memstrata", options)
        commands = commands.replace("-B build-solver", f"-B build-solver {SOLVER_OPTIONS}")
        script = f'source "$0"\n{commands}'
        scaled_down = Path(__file__).with_name("scaled_down.sh")
        try:
            done = run("bash", "-ec", script, scaled_down, cwd=folder, env=self.environment(block))
        except AssertionError as error:
            raise AssertionError(f"{block.place}:\n{commands}\n{error}") from None
        return done.stdout + done.stderr

    def environment(self, block: Block) -> dict[str, str]:
        def first_in(name: str, *paths: Path | str) -> dict[str, str]:
            return {name: os.pathsep.join(filter(None, [*map(str, paths), os.environ.get(name)]))}

        environment = {
            "TEST_PYTHON": shutil.which(cached("MEMSTRATA_TEST_PYTHON")) or "python3",
            "XDG_CACHE_HOME": str(self.home / "cache"),
            # The package must find its libraries with no module loaded.
            "Kokkos_ROOT": "",
            "CMAKE_PREFIX_PATH": "",
            **first_in("PATH", self.prefix / "bin", Path(shutil.which(CMAKE)).parent),
        }
        if "cmake " not in block.commands:
            # Advice is withheld if other work on this machine disturbs it.
            environment |= first_in("LD_PRELOAD", os.environ["IDLE_CORES"])
        if block.need != "gpu":
            environment |= first_in("LD_LIBRARY_PATH", self.home)
        if block.need == "mpi":
            environment |= OPEN_MPI
        if block.need == "gmsh":
            environment["MEMSTRATA_PYTHON"] = MESH_PYTHON
        return environment

    def supply_inputs(self, commands: str, folder: Path) -> None:
        """Makes the files that the manual expects its reader to have."""
        if "./my_app" in commands:
            (folder / "my_app").write_text('#!/bin/sh\nexec "$PARTICLES" 10000 3\n')
            (folder / "my_app").chmod(0o755)
        if "wing.msh" in commands:
            shutil.copy(SOURCE / "tests/core/sparse/data/mixed_41_text.msh", folder / "wing.msh")
        if "memstrata-*.tar.gz" in commands:
            # test_files.py shows that CPack's archive holds the same. This one is not compressed.
            run(
                "tar",
                "-chf",
                folder / "memstrata-0.tar.gz",
                "-C",
                self.prefix.parent,
                self.prefix.name,
            )
            shutil.rmtree(folder / "examples")
