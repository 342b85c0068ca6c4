"""tidy.py CLANG_BIN BUILD [FILE...]: runs clang-tidy on each file, by default every .cpp in git.

Each file is checked alone, since some checks look only at the main file. Most of that time would go
into parsing the same libraries again, so similar files share a precompiled header. It holds only
library headers that every one of those files includes anyway, and so hides no missing #include.
The plugin own_code.cpp then keeps clang-tidy from walking through those headers.
"""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Files that include the same ones of these share a precompiled header.
COSTLY = {"Kokkos_Core.hpp", "fmt/format.h", "gmock/gmock.h", "gtest/gtest.h", "nlohmann/json.hpp"}
COSTLY |= {"functional", "map", "string"}

# Debian's C++ library is used, whose headers call a deprecated function.
FLAGS = ["--no-default-config", "--target=x86_64-linux-gnu", "--gcc-toolchain=/usr"]
FLAGS += ["-Wno-deprecated-declarations"]


@functools.cache
def library_headers(file: Path) -> frozenset[str]:
    """Returns the <headers> that a file includes, directly or through the project's headers."""
    text = re.sub(r"^#if.*?^#endif", "", file.read_text(), flags=re.M | re.S)
    own = (ROOT / name for name in re.findall(r'^#include "(.*)"', text, re.M))
    headers = frozenset(re.findall(r"^#include <(?!memstrata)(.*)>", text, re.M))
    return headers.union(*(library_headers(header) for header in own if header.exists()))


def compile_flags(build: Path) -> dict[Path, list[str]]:
    """Returns each file's flags. CMake ends a command with -o OBJECT -c FILE."""
    entries = json.loads((build / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): shlex.split(entry["command"])[1:-4] for entry in entries}


def similar_files(files: list[Path], flags: dict[Path, list[str]]) -> list[list[Path]]:
    """Groups the files by their costly headers and by the flags that change the language."""
    groups = defaultdict(list)
    for file in files:
        language = [flag for flag in flags[file] if re.match("-(f|m|O|std|pthread)", flag)]
        groups[library_headers(file) & COSTLY, *language].append(file)
    return sorted(groups.values(), key=len, reverse=True)


def precompile(clang: Path, files: list[Path], flags: list[str], header: Path) -> list[str]:
    """Precompiles the library headers that all files include. Returns the flags that use them."""
    shared = frozenset.intersection(*map(library_headers, files))
    if len(files) < 3 or not shared:
        return []
    header.write_text("".join(f"#include <{name}>\n" for name in sorted(shared)))
    command = [
        "--driver-mode=g++",
        *FLAGS,
        *flags,
        "-fpch-instantiate-templates",
        "-o",
        f"{header}.pch",
        str(header),
    ]
    subprocess.run([clang, *command], check=True)
    return ["-include-pch", f"{header}.pch"]


def compile_plugin(tools: Path, plugin: Path) -> None:
    options = ["-std=c++17", "-fPIC", "-shared", "-isystem", str(tools.parent / "include")]
    subprocess.run(["g++", *options, "-o", plugin, ROOT / ".ci/own_code.cpp"], check=True)


def is_clean(tidy: list[str], file: Path, flags: list[str]) -> bool:
    extra = [f"--extra-arg={flag}" for flag in FLAGS + flags]
    done = subprocess.run([*tidy, *extra, file], capture_output=True)
    if done.returncode != 0:
        sys.stdout.buffer.write(done.stdout + done.stderr)
    return done.returncode == 0


def main(tools: Path, build: Path, names: list[str]) -> int:
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp", ":!.ci"], cwd=ROOT, text=True)
    files = [ROOT / name for name in names or tracked.splitlines()]
    flags = compile_flags(build)
    # This build has no command for some files, and clang-tidy then takes that of a similar one.
    groups = similar_files([file for file in files if file in flags], flags)
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        plugin = Path(folder, "own_code.so")
        compiled = pool.submit(compile_plugin, tools, plugin)
        headers = [
            pool.submit(
                precompile, tools / "clang", group, flags[group[0]], Path(folder, f"{n}.hpp")
            )
            for n, group in enumerate(groups)
        ]
        use = {file: headers[n].result() for n, group in enumerate(groups) for file in group}
        compiled.result()
        tidy = [str(tools / "clang-tidy"), "-p", str(build), "--quiet", f"--load={plugin}"]
        checks = [pool.submit(is_clean, tidy, file, use.get(file, [])) for file in files]
        failures = sum(not check.result() for check in checks)
    print(f"clang-tidy checked {len(files)} files, and {failures} failed")
    return 1 if failures or not files else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
