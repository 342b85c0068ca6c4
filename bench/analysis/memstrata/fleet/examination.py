"""The tests of one group: against each other, against their past, and against a baseline."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..matching import match_cases
from ..results import MOST_NOISE, Case, Run, grouped
from ..tolerances import Tolerances
from .changes import LEAST_RUNS, find_changes
from .parts import measured_by
from .readings import DAY, LEAST_PEERS, LONG_AGO, Group
from .robust import Floats, Indices, Scatter, critical, scatter_of, trusted, usual_deviation
from .tracks import Track
from .verdict import Finding, Standing, Test

TOLERANCE = 0.03
BASELINE_TOLERANCE = 0.1  # as in bench --expect


@dataclass(frozen=True)
class Terms:
    """What holds for the whole fleet."""

    tolerances: Tolerances
    last: Floats  # each device's last run; infinite if it has been replaced
    latest_readings: int
    readings: int


class Examination:
    def __init__(self, group: Group, tracks: list[Track], terms: Terms) -> None:
        self.group, self.tracks, self.terms = group, tracks, terms
        self.findings: list[Finding] = []
        self.disturbed: list[Finding] = []  # waiting could explain these
        self.common_losses: list[Finding] = []
        self.standings: list[Standing] = []
        self.judged: set[int] = set()
        # The devices that are still run as this group.
        self.present = [
            device
            for device, visit in group.latest.items()
            if visit.time >= terms.last[device] - LONG_AGO
        ]

    def is_current(self, track: Track, places: Indices) -> NDArray[np.bool_]:
        oldest: Floats = self.terms.last[track.device[places]] - LONG_AGO
        current: NDArray[np.bool_] = track.time[places] >= oldest
        return current

    def tolerated(self, track: Track, default: float = TOLERANCE) -> float:
        return track.tolerated(self.terms.tolerances.of(track.case, default))

    def finding(self, track: Track, place: int, test: Test, loss: float) -> Finding:
        value = float(track.value[place])
        expected = track.figure(track.sign * math.log(value) + loss)
        device, time = int(track.device[place]), float(track.time[place])
        return Finding(
            device, track.case, test, time, loss, value, expected, track=track, place=place
        )

    def accuse(
        self, track: Track, places: Indices, test: Test, losses: Floats, limit: float
    ) -> None:
        current = self.is_current(track, places)
        excused = losses + np.log1p(-track.waited[places]) <= limit
        for one in np.flatnonzero(current & (losses > limit)):
            finding = self.finding(track, int(places[one]), test, float(losses[one]))
            (self.disturbed if excused[one] else self.findings).append(finding)
        undecided = excused & (losses > limit)
        self.judged.update(track.device[places[current & ~undecided]].tolist())

    def find_failures(self) -> None:
        for track in self.tracks:
            failed = track.latest[np.isnan(track.value[track.latest])]
            for place in failed[self.is_current(track, failed)]:
                device, time = int(track.device[place]), float(track.time[place])
                message = track.errors[int(track.visit[place])]
                self.findings.append(
                    Finding(
                        device,
                        track.case,
                        Test.FAILED,
                        time,
                        math.inf,
                        message=message,
                        track=track,
                        place=int(place),
                    )
                )
                self.judged.add(device)

    def compare_with_peers(self) -> None:
        latest = {}
        for track in self.tracks:
            places = track.latest[np.isfinite(track.merit[track.latest])]
            if len(places := places[np.isfinite(self.terms.last[track.device[places]])]) > 0:
                latest[track] = places
        scatters = {track: scatter_of(track.merit[places]) for track, places in latest.items()}
        usual = usual_deviation(list(scatters.values()))
        for track, places in latest.items():
            merits, limit = track.merit[places], None
            middle = float(np.median(merits))
            if len(places) >= LEAST_PEERS:
                limit = max(self.chance(scatters[track], usual), self.tolerated(track))
                self.accuse(track, places, Test.GROUP, middle - merits, limit)
            self.standings.append(Standing(track, track.device[places], merits, middle, limit))
        judged = (one for one in self.standings if one.limit is not None)
        parts = grouped(judged, lambda one: measured_by(one.track.case, self.group.kind.on_gpu))
        for standings in parts.values():
            if len(standings) > 1:
                self.compare_together([(one, latest[one.track]) for one in standings])

    def chance(self, scatter: Scatter, usual: float) -> float:
        return critical(scatter, self.terms.latest_readings) * trusted(scatter, usual)

    def compare_together(self, cases: list[tuple[Standing, Indices]]) -> None:
        """The mean loss over the cases of one part shows what the noise of each hides."""
        devices = np.unique(np.concatenate([standing.devices for standing, _ in cases]))
        if len(devices) < 2 * LEAST_PEERS:
            return
        total, count = np.zeros(len(devices)), np.zeros(len(devices))
        worst, worst_case = np.full(len(devices), -np.inf), np.zeros(len(devices), dtype=np.intp)
        # A case that too few have would keep the others from being judged.
        cases = [one for one in cases if 2 * len(one[1]) > len(devices)]
        for number, (standing, places) in enumerate(cases):
            track, rows = standing.track, np.searchsorted(devices, standing.devices)
            losses = standing.middle - standing.merits
            usable = self.is_current(track, places) & (track.waited[places] == 0)
            total[rows] += np.where(usable, losses / (standing.limit or 1), 0)
            count[rows] += usable
            worse = usable & (losses > np.maximum(worst[rows], self.tolerated(track)))
            worst[rows[worse]], worst_case[rows[worse]] = losses[worse], number
        whole = np.flatnonzero(count == len(cases))
        if len(whole) < 2 * LEAST_PEERS:
            return
        # Faster devices have a loss below 0, so the middle is not exactly 0.
        beyond = total[whole] - np.median(total[whole]) > self.chance(scatter_of(total[whole]), 0)
        for row in whole[beyond & np.isfinite(worst[whole])]:
            standing, places = cases[worst_case[row]]
            if worst[row] <= (standing.limit or 0):
                place = places[np.searchsorted(standing.devices, devices[row])]
                self.findings.append(
                    self.finding(standing.track, int(place), Test.GROUP, float(worst[row]))
                )

    def compare_with_past(self) -> None:
        usual = usual_deviation([track.run_to_run for track in self.tracks])
        for track in self.tracks:
            deviation = trusted(track.run_to_run, usual)
            least_score = critical(track.run_to_run, self.terms.readings)
            least_loss = max(self.tolerated(track), 3 * deviation)
            for places in track.histories():
                places = places[self.is_current(track, places[:, -1])]
                self.judged.update(track.device[places[:, -1]].tolist())
                # It must have lost both in its own figures and beside its group.
                lost = np.full(len(places), True)
                for merits in (track.merit, track.own_merit):
                    changes = find_changes(track.time[places], merits[places], deviation)
                    losses = changes.before - merits[places[:, -1]]
                    lost &= (changes.score > least_score) & (losses > least_loss)
                    # Of a device that has recovered, the last run must not pass for the old loss.
                    lost &= losses > np.minimum(changes.size / 2, 1.5 * least_score * deviation)
                for row in np.flatnonzero(lost):
                    test = Test.STEP if changes.is_step[row] else Test.DRIFT
                    since = int(places[row, changes.place[row]])
                    earlier = int(places[row, changes.place[row] - (test is Test.STEP)])
                    finding = self.finding(track, int(places[row, -1]), test, float(losses[row]))
                    self.findings.append(
                        replace(finding, since=float(track.time[since]), earlier=earlier)
                    )
            self.find_common_loss(track, deviation, least_loss)

    def find_common_loss(self, track: Track, deviation: float, least_loss: float) -> None:
        if len(track.trend) < LEAST_RUNS:
            return
        change = find_changes(track.trend_times[None], track.trend[None], deviation)
        if (loss := float(change.before[0])) > least_loss:
            test = Test.STEP if change.is_step[0] else Test.DRIFT
            finding = self.finding(track, int(track.calm[-1]), test, loss)
            self.common_losses.append(
                replace(finding, since=float(track.trend_times[change.place[0]]))
            )

    def compare_with_baseline(self, baseline: Run) -> None:
        """By the rule of bench --expect, though nothing can be measured again."""
        tracks = {track.case.name: track for track in self.tracks}
        expected = {name: case for name, case in baseline.cases.items() if case.median}
        matches = match_cases(expected, tracks)
        # Their default sizes, and so their cases' names, shrank through no fault of the node.
        least = 0.9 * baseline.number("device_memory_bytes")
        limited = {one for one in self.present if self.group.latest[one].memory_limit < least}
        for name, case in expected.items():
            track = tracks.get(matches.get(name, ""))
            if track is None or track.case.figure != case.figure:
                self.find_missing(case, limited)
                continue
            current = track.latest[self.is_current(track, track.latest)]
            self.find_missing(case, limited.union(track.device[current].tolist()))
            places = current[np.isfinite(track.value[current])]
            losses = track.sign * math.log(case.median or 1) - track.own_merit[places]
            noise = min(3 * math.sqrt(2) * (case.spread or 0), math.log(MOST_NOISE))
            limit = max(self.tolerated(track, BASELINE_TOLERANCE), noise)
            self.accuse(track, places, Test.BASELINE, losses, limit)

    def find_missing(self, case: Case, excused: set[int]) -> None:
        for device in self.present:
            if device not in excused:
                self.findings.append(
                    Finding(device, case, Test.MISSING, self.group.latest[device].time)
                )
                self.judged.add(device)

    def lacking(self) -> dict[int, Case]:
        """Devices without a case that most of the group has just run, and one such case."""
        present = set(self.present)
        found: dict[int, Case] = {}
        for track in self.tracks:
            last_runs = zip(
                track.device[track.latest].tolist(), track.time[track.latest], strict=True
            )
            have = {one for one, time in last_runs if time > self.group.latest[one].time - DAY}
            if 2 * len(have) > len(present):
                found |= dict.fromkeys(present - have, track.case)
        return found
