"""Which Kokkos ./run chooses, and what it says. Scripts replace CMake and the downloads."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1]

# It finds the OpenMP Kokkos if Kokkos_ROOT names one, and otherwise Debian's Serial one.
CMAKE = r"""
[[ $1 == --build ]] && echo "cmake: building" >&2 && exit
found=${Kokkos_ROOT:+openmp}
if [[ $2 == */probe ]]; then
  echo >"$4/missing" && echo >"$4/optional" && echo "${found:-serial}" >"$4/toolchain"
  [[ -n $found || $* == *BACKEND=serial* ]] || touch "$4/lacks_openmp"
else
  mkdir -p "$4/bin" && touch "$4/cmake_install.cmake"
  echo "MEMSTRATA_CHOSEN_BACKEND:INTERNAL=${found:-serial}" >"$4/CMakeCache.txt"
  echo "echo ${found:-serial}" >"$4/bin/bench" && chmod +x "$4/bin/bench"
fi
"""
SCRIPTS = {
    "tools/cmake": CMAKE,
    "tools/apt-get": "exit 1",
    "tools/sudo": "exit 1",
    "tools/xz": "",
    "tools/nvidia-smi": '[[ -n ${GPU-} ]] && echo "GPU 0"',
    "cmake/build-debian-kokkos": '[[ -z ${OFFLINE-} ]] && mkdir -p "$1" && touch "$1/complete"',
}


@pytest.fixture
def run(tmp_path):
    for name, text in SCRIPTS.items():
        script = tmp_path / name
        script.parent.mkdir(exist_ok=True)
        script.write_text(f"#!/usr/bin/env bash\n{text}\n")
        script.chmod(0o755)
    for name in "run", "cmake/cuda-kokkos-advice.txt":
        shutil.copy(SOURCE / name, tmp_path / name)

    def start(**variables):
        variables |= {"PATH": f"{tmp_path}/tools:{os.environ['PATH']}", "CXX": "true"}
        return subprocess.run([tmp_path / "run"], env=variables, capture_output=True, text=True)

    return start


def test_all_cores_are_the_default_and_one_can_be_asked_for(run, tmp_path):
    assert run(MEMSTRATA_BACKEND="serial").stdout == "serial\n"
    assert not (tmp_path / "build/kokkos-openmp").exists()
    done = run()
    assert done.stdout == "openmp\n" and "GPU" not in done.stderr
    assert run().stdout == "openmp\n"


def test_serial_is_a_fallback_only_for_the_default(run):
    done = run(OFFLINE="1")
    assert done.stdout == "serial\n" and "falling back to the Serial backend" in done.stderr
    assert run(OFFLINE="1", MEMSTRATA_BACKEND="openmp").returncode == 2
    assert run(MEMSTRATA_BACKEND="openmp").stdout == "openmp\n"


def test_a_gpu_gets_its_advice_once_and_before_any_build(run):
    said = run(GPU="1").stderr
    assert said.count("Kokkos_ENABLE_CUDA") == 1
    assert said.index("Kokkos_ENABLE_CUDA") < said.index("building")
    again = run(GPU="1").stderr
    assert "has a GPU" in again and "Kokkos_ENABLE_CUDA" not in again
    assert "has a GPU" not in run(GPU="1", MEMSTRATA_BACKEND="openmp").stderr
