"""Finds the results in folders, and reads those that can be read."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError, printable
from ..reading import read_measured
from .readings import DAY, LONG_AGO, Fleet, day_of, time_of

OWN_KEY = "memstrata_fleet_format"


def is_own_output(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return OWN_KEY.encode() in file.read(64)
    return False


def walk(folder: Path, seen: set[str], left_out: list[str]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        left_out.append(printable(f"cannot read {error.filename}: {error.strerror}"))

    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(n for n in folders if not n.startswith("."))
        if real in seen:
            continue
        seen.add(real)
        for name in sorted(names):
            if name.lower().endswith((".json", ".json.gz")) and not name.startswith("."):
                path = Path(parent, name)
                # Reading a pipe could wait for ever.
                if os.path.exists(path) and not path.is_file():
                    left_out.append(printable(f"{path} is no regular file"))
                elif not is_own_output(path):
                    yield path


def find_results(paths: Sequence[Path], left_out: list[str]) -> list[Path]:
    """Each file once, whatever its names."""
    found: dict[str, Path] = {}
    seen: set[str] = set()
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"cannot read {path}: no such file or folder")
        for file in walk(path, seen, left_out) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def read_fleet(files: Sequence[Path], short_hosts: bool, left_out: list[str]) -> Fleet:
    fleet = Fleet(short_hosts)
    ahead: list[tuple[float, Path]] = []

    def add(file: Path, until: float) -> None:
        try:
            run = read_measured(file)
            if (date := time_of(run)) > until:
                ahead.append((date, file))
            else:
                fleet.add(run)
        except InputError as error:
            left_out.append(printable(str(error)))

    for file in files:
        add(file, time.time() + DAY)
    # A run of a host with a wrong clock would stay its last for years. But if such files follow on
    # from the others, it is this machine's clock that is wrong.
    newest = max((visit.time for visit in fleet.visits), default=math.inf)
    for date, file in sorted(ahead):
        if date > newest + LONG_AGO:
            left_out.append(printable(f"{file}: its date, {day_of(date)}, lies in the future"))
        else:
            add(file, math.inf)
            newest = date
    fleet.join_stray_groups()
    return fleet
