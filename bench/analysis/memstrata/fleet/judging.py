"""From the readings of a fleet to its suspects."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ..errors import InputError
from ..results import Run, grouped
from ..tolerances import Tolerances
from ..units import counted, first_few
from .attendance import Attendance
from .changes import LEAST_RUNS
from .examination import Examination, Terms
from .hardware import Kind, model_of, ranks_per_host
from .parts import THERMAL_REASONS, Part, Setups, measured_by
from .readings import LEAST_PEERS, Fleet, Group, day_of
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


def choose_baselines(groups: Collection[Group], baselines: Sequence[Run]) -> dict[Group, Run]:
    """A baseline is for the groups that ran as it did; if there is none, for all of its model."""
    loose: dict[Group, Run] = {}
    exact: dict[Group, Run] = {}
    for run in baselines:
        own = model_of(run), run.text("backend")
        alike = [group for group in groups if (group.kind.model, group.kind.backend) == own]
        same = [group for group in alike if ran_alike(group.kind, run)]
        exact |= dict.fromkeys(same, run)
        loose |= dict.fromkeys([] if same else alike, run)
    if baselines and not exact and not loose:
        raise InputError(
            f"--expect: {baselines[0].path} is of {model_of(baselines[0])} with the "
            f"{baselines[0].text('backend')} backend, and no result is"
        )
    return loose | exact


def ran_alike(kind: Kind, run: Run) -> bool:
    return kind.ranks_per_host == ranks_per_host(run) and kind.threads in (0, run.number("threads"))


def notes_on(examination: Examination, fleet: Fleet) -> Iterable[str]:
    def hosts(devices: Iterable[int]) -> str:
        return first_few(sorted({fleet.devices[one].host for one in devices}), MOST_NAMES)

    kind = examination.group.kind
    if losses := examination.common_losses:
        worst = max(losses, key=lambda one: one.loss)
        yield (
            f"Nearly all of the group ({kind}) has lost in {counted(len(losses), 'case')}: "
            f"{worst.case.name} by {worst.change or 0:+.1%}, since {day_of(worst.since or 0)}."
        )
    if disturbed := examination.disturbed:
        names = hosts(one.device for one in disturbed)
        yield f"Slow, but other work on their cores or GPUs could explain it: {names}."
    if lacking := examination.lacking():
        example = next(iter(lacking.values())).name
        yield f"Without a case that most of their group has, such as {example}: {hosts(lacking)}."
    if unjudged := set(examination.present) - examination.judged:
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

    chosen = choose_baselines(tracks, baselines)
    for group in sorted(tracks, key=lambda one: (-len(one.latest), one.kind)):
        examination = Examination(group, tracks[group], terms)
        examination.find_failures()
        examination.compare_with_peers()
        examination.compare_with_past()
        if baseline := chosen.get(group):
            examination.compare_with_baseline(baseline)
            if not ran_alike(group.kind, baseline):
                verdict.notes.append(
                    f"The baseline {baseline.name} had other ranks on a host, or other threads, "
                    f"than {group.kind}. That alone can cause a miss."
                )
        elif baselines:
            verdict.notes.append(f"No baseline is of {group.kind}.")
        accused = grouped(examination.findings, lambda one: one.device)
        setups = Setups(group.latest, accused)
        verdict.suspects += [to_suspect(own, fleet, group, setups) for own in accused.values()]
        verdict.judged |= examination.judged
        verdict.notes += notes_on(examination, fleet)
        if members := [one for one in group.latest if one not in attendance.replaced]:
            verdict.groups.append(Peers(group.kind, members, examination.standings))
    verdict.suspects.sort(key=lambda one: (-one.findings[0].loss, one.device))
    replaced = (fleet.devices[one] for one in attendance.replaced)
    if names := sorted(f"{one.name} of {one.host}" for one in replaced if one.has_uuid):
        verdict.notes.append(f"Taken to have been replaced: {first_few(names, MOST_NAMES)}.")
    return verdict
