"""Which case of a run stands for a case of a baseline."""

import re
from collections.abc import Collection, Iterable

from .results import grouped

CACHE_LEVELS = {"level:l1", "level:l2", "level:l3"}


def without_file_names(name: str) -> str:
    """Of a user's file, `name@digest`, only the digest says what was measured."""
    if "@" not in name:
        return name
    return "/".join(re.sub(r"^([^:]*:).*@", r"\1@", part) for part in name.split("/"))


def by_cache_level(names: Iterable[str]) -> dict[str, str]:
    """The cases of a cache level that come in one size only, by their names without it."""
    in_cache = (name for name in names if CACHE_LEVELS.intersection(name.split("/")))
    roles = grouped(in_cache, lambda name: re.sub(r"/size:[^/]*", "", name))
    return {role: alike[0] for role, alike in roles.items() if len(alike) == 1}


def match_cases(baseline: Collection[str], run: Collection[str]) -> dict[str, str]:
    """The rule of bench --expect. tests/bench/results/matching.json holds both to it."""
    by_contents: dict[str, str] = {}
    for name in run:
        by_contents.setdefault(without_file_names(name), name)
    levels = by_cache_level(run)
    resized = {
        name: levels[role] for role, name in by_cache_level(baseline).items() if role in levels
    }
    return resized | {
        name: name if name in run else alike
        for name in baseline
        if (alike := by_contents.get(without_file_names(name))) is not None
    }
