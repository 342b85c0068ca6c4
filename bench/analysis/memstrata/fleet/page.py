"""A verdict as one HTML page. Its plots are SVG that the template draws from these shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import templates
from ..units import quantity
from .formats import HEAD, change_text, finding_cells, short_name, summary, suspect_row
from .readings import day_of
from .robust import Floats
from .verdict import Finding, Peers, Standing, Verdict

MOST_CASES = 40
MOST_HOSTS = 2000
MOST_RUNS = 400
BINS = 40
WIDTH, HEIGHT = 320, 100  # of the inside of a plot


class Cell(NamedTuple):
    text: str = ""
    shade: str = ""
    title: str = ""


class Axis(NamedTuple):
    low: float
    high: float
    length: float

    @staticmethod
    def around(values: Sequence[float] | Floats, length: float) -> "Axis":
        low, high = min(values), max(values)
        margin = 0.05 * (high - low) or 0.01 * abs(high) or 1
        return Axis(low - margin, high + margin, length)

    def place(self, value: float) -> float:
        return round((value - self.low) / (self.high - self.low) * self.length, 1)


@dataclass(frozen=True)
class Distribution:
    case: str
    heading: tuple[str, str]  # of its column in the table of hosts
    bars: list[tuple[float, float]]  # left edge and height
    limit: float | None
    ends: tuple[str, str]
    caption: str


@dataclass(frozen=True)
class History:
    points: list[tuple[float, float, str]]
    expected: float | None
    since: float | None
    days: tuple[str, str]
    ends: tuple[str, str]


def distribution(standing: Standing) -> Distribution:
    track, unit = standing.track, standing.track.case.unit
    figures = np.array([track.figure(merit) for merit in standing.merits])
    limit = None
    if standing.limit is not None and standing.limit < math.log(10):
        limit = track.figure(standing.middle - standing.limit)
    axis = Axis.around([*figures, limit or figures[0]], WIDTH)
    counts, _ = np.histogram(figures, BINS, (axis.low, axis.high))
    # By the square root, so that one device shows beside hundreds.
    heights = HEIGHT * np.sqrt(counts / counts.max())
    caption = f"median {quantity(track.figure(standing.middle), unit)}"
    return Distribution(
        track.case.name,
        (track.case.family, track.case.label or str(next(iter(track.case.axes.values()), ""))),
        [(WIDTH / BINS * place, round(float(h), 1)) for place, h in enumerate(heights) if h],
        None if limit is None else axis.place(limit),
        (quantity(axis.low, unit), quantity(axis.high, unit)),
        caption + (f"; a suspect beyond {quantity(limit, unit)}" if limit else ""),
    )


def history(findings: list[Finding]) -> History | None:
    shown = findings[0]
    if shown.track is None:
        return None
    own, unit = shown.track.of_device(shown.device), shown.case.unit
    measured = np.isfinite(shown.track.value[own])
    times = shown.track.time[own][measured][-MOST_RUNS:]
    values = shown.track.value[own][measured][-MOST_RUNS:]
    if len(times) == 0:
        return None
    since = next((one.since for one in findings if one.since and one.since >= times[0]), None)
    x = Axis.around([*times, since or times[0]], WIDTH)
    y = Axis.around([*values, shown.expected or values[0]], HEIGHT)
    return History(
        [
            (x.place(time), HEIGHT - y.place(value), f"{day_of(time)}: {quantity(value, unit)}")
            for time, value in zip(times, values, strict=True)
        ],
        HEIGHT - y.place(shown.expected) if shown.expected else None,
        x.place(since) if since else None,
        (day_of(times[0]), day_of(times[-1])),
        (quantity(y.low, unit), quantity(y.high, unit)),
    )


def cell(standing: Standing, merit: float) -> Cell:
    track, loss = standing.track, standing.middle - merit
    share = loss / standing.limit if standing.limit else 0
    shade = "beyond" if share > 1 else "near" if share > 0.6 else "above" if share < -1 else ""
    change = track.figure(merit) / track.figure(standing.middle) - 1
    return Cell(f"{100 * change:+.1f}", shade, quantity(track.figure(merit), track.case.unit))


def section(group: Peers, verdict: Verdict) -> dict[str, object]:
    suspects = [one for one in verdict.suspects if one.kind == group.kind]
    telling = {finding.track for one in suspects for finding in one.findings}
    standings = group.standings
    if len(standings) > MOST_CASES:
        standings = sorted(standings, key=lambda one: (one.track not in telling, -len(one.devices)))
    standings = standings[:MOST_CASES]
    accused = list(dict.fromkeys(one.device.host for one in suspects))
    others = sorted({verdict.devices[one].host for one in group.devices}.difference(accused))
    rows: dict[str, list[Cell]] = {host: [] for host in (accused + others)[:MOST_HOSTS]}
    for standing in standings:
        worst: dict[str, float] = {}
        for device, merit in zip(standing.devices, standing.merits.tolist(), strict=True):
            host = verdict.devices[device].host
            worst[host] = min(merit, worst.get(host, merit))
        for host, cells in rows.items():
            cells.append(cell(standing, worst[host]) if host in worst else Cell("–"))
    return {
        "kind": str(group.kind),
        "hosts": len(accused + others),
        "cases": len(group.standings),
        "accused": set(accused),
        "rows": rows,
        "distributions": list(map(distribution, standings)),
    }


def render(verdict: Verdict) -> str:
    return templates.render(
        "fleet/page.html",
        verdict=verdict,
        summary=summary(verdict),
        head=HEAD,
        suspects=[
            (one, suspect_row(one, verdict), history(one.findings)) for one in verdict.suspects
        ],
        sections=[section(group, verdict) for group in verdict.groups],
        size={"width": WIDTH, "height": HEIGHT, "bar": WIDTH / BINS - 1},
        finding_cells=finding_cells,
        change_text=change_text,
        short_name=short_name,
        day_of=day_of,
    )
