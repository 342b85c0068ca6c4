"""From the readings of a fleet to its suspects."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..errors import InputError
from ..results import Run, grouped
from ..tolerances import Tolerances
from ..units import counted, first_few
from .attendance import Attendance
from .changes import LEAST_RUNS
from .examination import LEAST_PEERS, Examination, Terms
from .hardware import Kind, model_of
from .parts import THERMAL_REASONS, Part, Setups, measured_by
from .readings import Fleet, Group, day_of
from .tracks import Track
from .verdict import Finding, Peers, Suspect, Test, Verdict

MOST_NAMES = 8


def throttling(finding: Finding) -> Part | None:
    track = finding.track
    if track is None or not (reasons := track.throttle_reasons[finding.place]):
        return None
    if reasons & THERMAL_REASONS:
        return Part.COOLING
    # Some cases reach the power limit of every sound card.
    is_rare = 2 * np.count_nonzero(track.throttle_reasons) <= len(track.throttle_reasons)
    return Part.COOLING_OR_POWER if is_rare else None


def to_suspect(findings: list[Finding], fleet: Fleet, group: Group, setups: Setups) -> Suspect:
    findings.sort(key=lambda one: -one.loss)
    # Of the worst case, the test that tells most plainly what was expected.
    order, worst = list(Test), findings[0].case
    shown = min(
        (one for one in findings if one.case is worst), key=lambda one: order.index(one.test)
    )
    findings = [shown, *(one for one in findings if one is not shown)]
    earlier = next(
        (
            fleet.visits[one.track.visit[one.earlier]].settings
            for one in findings
            if one.track and one.earlier is not None
        ),
        (),
    )
    settings = setups.blamed(group.latest[shown.device].settings, earlier)
    if shown.test in (Test.FAILED, Test.MISSING):
        part = Part.FAILURE if shown.test is Test.FAILED else Part.ABSENCE
    else:
        otherwise = Part.SETTING if settings else measured_by(shown.case, group.kind.on_gpu)
        part = next(filter(None, map(throttling, findings)), otherwise)
    return Suspect(fleet.devices[shown.device], group.kind, part, findings, settings)


def baseline_for(kind: Kind, baselines: Sequence[Run]) -> Run | None:
    """Of several for this model, the one with as many ranks on a host and threads."""

    def likeness(run: Run) -> tuple[bool, bool]:
        ranks = sum(rank.host == run.ranks[0].host for rank in run.ranks) or 1
        return ranks == kind.ranks_per_host, run.number("threads") == kind.threads

    fitting = (
        b for b in baselines if (model_of(b), b.text("backend")) == (kind.model, kind.backend)
    )
    return max(fitting, key=likeness, default=None)


def notes_on(examination: Examination, fleet: Fleet) -> Iterable[str]:
    def hosts(devices: Iterable[int]) -> str:
        return first_few(sorted({fleet.devices[one].host for one in devices}), MOST_NAMES)

    kind = examination.group.kind
    if losses := examination.common_losses:
        worst = max(losses, key=lambda one: one.loss)
        yield (
            f"The whole group ({kind}) is worse than it was, in {counted(len(losses), 'case')}: "
            f"{worst.case.name} by {worst.change or 0:+.1%}, since {day_of(worst.since or 0)}."
        )
    if disturbed := examination.disturbed:
        names = hosts(one.device for one in disturbed)
        yield f"Slow, but other work on their cores could explain it: {names}."
    if lacking := examination.lacking():
        example = next(iter(lacking.values())).name
        yield f"Without a case that most of their group has, such as {example}: {hosts(lacking)}."
    if unjudged := set(examination.present()) - examination.judged:
        yield (
            f"Not judged, for want of {LEAST_PEERS} like devices, {LEAST_RUNS} runs or a baseline: "
            f"{hosts(unjudged)} ({kind})."
        )


def judge(
    fleet: Fleet,
    tolerances: Tolerances,
    baselines: Sequence[Run] = (),
    silent_days: float | None = None,
) -> Verdict:
    attendance = Attendance(fleet)
    verdict = Verdict(fleet.files, fleet.devices, attendance.last_reports)
    verdict.silent = attendance.silent(silent_days)
    devices = np.array([visit.device for visit in fleet.visits])
    times = np.array([visit.time for visit in fleet.visits])
    tracks = {}
    for group in fleet.groups.values():
        hosts = len({fleet.devices[one].host for one in group.latest})
        tracks[group] = [Track(series, devices, times, hosts) for series in group.series.values()]
    every = [track for own in tracks.values() for track in own]
    tolerances.require_cases(track.case for track in every)
    last = attendance.last.copy()
    last[list(attendance.replaced)] = np.inf
    counts = sum(len(track.latest) for track in every), sum(len(track.visit) for track in every)
    terms = Terms(tolerances, last, *counts)

    chosen = {group: baseline_for(group.kind, baselines) for group in tracks}
    if baselines and not any(chosen.values()):
        raise InputError(
            f"--expect: {baselines[0].path} is of {model_of(baselines[0])} with the "
            f"{baselines[0].text('backend')} backend, and no result is"
        )
    for group in sorted(tracks, key=lambda one: (-len(one.latest), one.kind)):
        examination = Examination(group, tracks[group], terms)
        examination.find_failures()
        examination.compare_with_peers()
        examination.compare_with_past()
        if baseline := chosen[group]:
            examination.compare_with_baseline(baseline)
        elif baselines:
            verdict.notes.append(f"No baseline is of {group.kind}.")
        accused = grouped(examination.findings, lambda one: one.device)
        setups = Setups(group.latest, accused)
        verdict.suspects += [to_suspect(own, fleet, group, setups) for own in accused.values()]
        verdict.judged |= examination.judged
        verdict.notes += notes_on(examination, fleet)
        members = [one for one in group.latest if one not in attendance.replaced]
        verdict.groups.append(Peers(group.kind, members, examination.standings))
    verdict.suspects.sort(key=lambda one: (-one.findings[0].loss, one.device))
    if attendance.replaced:
        names = sorted(
            f"{fleet.devices[one].name} of {fleet.devices[one].host}" for one in attendance.replaced
        )
        verdict.notes.append(f"Taken to have been replaced: {first_few(names, MOST_NAMES)}.")
    return verdict
