"""A verdict as text, JSON, CSV, a list of hosts, or metrics."""

import json
import math
import re
from collections.abc import Callable, Iterable

from ..tables import Block, csv_text, text_block, without_empty_columns
from ..units import counted, quantity
from .files import OWN_KEY
from .readings import DAY, day_of
from .verdict import Finding, Suspect, Test, Verdict

HEAD = ["host", "device", "likely part", "figure", "expected", "change", "case", "notes"]
REFERENCES = {Test.GROUP: "its group", Test.BASELINE: "the baseline"}


def summary(verdict: Verdict) -> str:
    hosts, judged = len(verdict.last_reports), len(verdict.judged_hosts)
    among = counted(hosts, "host") if judged == hosts else f"{judged} judged hosts of {hosts}"
    found = counted(len(verdict.suspect_hosts), "suspect") if verdict.suspects else "No suspect"
    left_out = f"; {len(verdict.left_out)} left out" if verdict.left_out else ""
    newest = day_of(max(verdict.last_reports.values()))
    return f"{found} among {among}, from {counted(verdict.files, 'file')} up to {newest}{left_out}."


def short_name(device: str) -> str:
    """Enough of a GPU's UUID to find it in nvidia-smi -L."""
    return re.sub(r"(GPU-[0-9a-f]{8})(-[0-9a-f]+){4}", r"\1", device)


def change_text(finding: Finding) -> str:
    day = day_of(finding.since or 0)
    return f"a step on {day}" if finding.test is Test.STEP else f"a drift since about {day}"


def remarks(suspect: Suspect, last_report: float) -> str:
    shown, found = suspect.findings[0], []
    if shown.message:
        found.append(shown.message)
    if shown.test in REFERENCES:
        found.append(f"against {REFERENCES[shown.test]}")
    if shown.time < last_report - DAY:
        found.append(f"measured on {day_of(shown.time)}")
    if dated := next((one for one in suspect.findings if one.since is not None), None):
        found.append(change_text(dated))
    if more := len({one.case.name for one in suspect.findings}) - 1:
        found.append(counted(more, "more case"))
    return "; ".join(found + suspect.settings)


def finding_cells(finding: Finding) -> list[str]:
    figures = (finding.value, finding.expected)
    return [
        *(quantity(value, finding.case.unit) if value else "" for value in figures),
        "" if finding.change is None else f"{finding.change:+.1%}",
        finding.case.name,
    ]


def suspect_row(suspect: Suspect, verdict: Verdict) -> list[str]:
    who = [suspect.device.host, short_name(suspect.device.name), suspect.part.value]
    return [
        *who,
        *finding_cells(suspect.findings[0]),
        remarks(suspect, verdict.last_reports[suspect.device.host]),
    ]


def to_text(verdict: Verdict) -> str:
    blocks = [Block(summary(verdict))]
    if rows := [suspect_row(one, verdict) for one in verdict.suspects]:
        blocks.append(
            without_empty_columns(Block("Suspects, the worst first", [HEAD, *rows], "lllrrrll"))
        )
    if rows := [[one.host, short_name(one.device), day_of(one.since)] for one in verdict.silent]:
        rows.insert(0, ["host", "device", "last report"])
        blocks.append(without_empty_columns(Block("Stopped reporting", rows)))
    rows = [[str(len(group.devices)), str(group.kind)] for group in verdict.groups]
    blocks.append(Block("Groups", [["devices", "kind"], *rows], "rl"))
    blocks += map(Block, verdict.notes)
    return "\n".join(map(text_block, blocks))


def finding_fields(finding: Finding) -> dict[str, object]:
    scale, symbol = finding.case.unit
    return {
        "test": finding.test.value,
        "case": finding.case.name,
        "figure": finding.case.figure,
        "value": finding.value and finding.value * scale,
        "expected": finding.expected and finding.expected * scale,
        "unit": symbol,
        "change": finding.change,
        "date": day_of(finding.time),
        "since": None if finding.since is None else day_of(finding.since),
        "message": finding.message,
    }


def suspect_fields(suspect: Suspect) -> dict[str, object]:
    return {
        "host": suspect.device.host,
        "device": suspect.device.name,
        "part": suspect.part.name.lower(),
        "group": str(suspect.kind),
    }


def to_json(verdict: Verdict) -> str:
    document = {
        OWN_KEY: 1,
        "files": verdict.files,
        "hosts": len(verdict.last_reports),
        "suspects": [
            suspect_fields(one)
            | {"settings": one.settings, "findings": list(map(finding_fields, one.findings))}
            for one in verdict.suspects
        ],
        "silent": [
            {"host": one.host, "device": one.device, "last_report": day_of(one.since)}
            for one in verdict.silent
        ],
        "not_judged": sorted(verdict.last_reports.keys() - verdict.judged_hosts),
        "groups": [
            {
                "group": str(group.kind),
                "hosts": sorted({verdict.devices[one].host for one in group.devices}),
            }
            for group in verdict.groups
        ],
        "notes": verdict.notes,
        "left_out": verdict.left_out,
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def to_csv(verdict: Verdict) -> str:
    head = "host device part test case figure value expected unit change date since message"
    columns = [*head.split(), "settings", "group"]
    rows = [
        suspect_fields(one) | finding_fields(finding) | {"settings": "; ".join(one.settings)}
        for one in verdict.suspects
        for finding in one.findings
    ]
    rows += [
        {"host": one.host, "device": one.device, "test": "silent", "date": day_of(one.since)}
        for one in verdict.silent
    ]
    return csv_text([columns, *([row.get(key) for key in columns] for row in rows)])


def is_plain(host: str) -> bool:
    """A shell or scontrol would read any other name as several words, a range or every node."""
    return re.fullmatch(r"\w[\w.-]*", host, re.ASCII) is not None and host.upper() != "ALL"


def to_hosts(verdict: Verdict) -> str:
    names = ",".join(filter(is_plain, verdict.suspect_hosts))
    return f"{names}\n" if names else ""


def gauge(name: str, meaning: str, samples: Iterable[tuple[dict[str, str], float]]) -> str:
    name = f"memstrata_fleet_{name}"
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} gauge"]
    for labels, value in samples:
        escaped = (text.replace("\\", "\\\\").replace('"', '\\"') for text in labels.values())
        pairs = ",".join(f'{key}="{text}"' for key, text in zip(labels, escaped, strict=True))
        lines.append(f"{name}{{{pairs}}} {value:.15g}")
    return "\n".join(lines) + "\n"


def to_prometheus(verdict: Verdict) -> str:
    def by_host(name: str, meaning: str, hosts: Iterable[str]) -> str:
        chosen = set(hosts)
        return gauge(name, meaning, (({"host": h}, h in chosen) for h in verdict.last_reports))

    # A device can be a suspect in two groups, and a set of labels may come only once.
    losses = {
        (one.device.host, one.device.name, one.part.name.lower()): -math.expm1(
            -one.findings[0].loss
        )
        for one in reversed(verdict.suspects)
    }
    return "".join(
        [
            by_host("suspect", "1 if the host is a suspect.", verdict.suspect_hosts),
            by_host("judged", "1 if a test could decide on the host.", verdict.judged_hosts),
            by_host(
                "silent",
                "1 if the host, or a GPU of it, has stopped reporting.",
                (one.host for one in verdict.silent),
            ),
            gauge(
                "loss_ratio",
                "The share of its speed that a suspect lost in its worst case; 1 if that failed.",
                (({"host": h, "device": d, "part": p}, loss) for (h, d, p), loss in losses.items()),
            ),
            gauge(
                "last_report_timestamp_seconds",
                "When the host's newest result was measured.",
                (({"host": host}, time) for host, time in verdict.last_reports.items()),
            ),
            gauge(
                "files",
                "The result files.",
                [
                    ({"state": "read"}, verdict.files),
                    ({"state": "left_out"}, len(verdict.left_out)),
                ],
            ),
        ]
    )


FORMATS: dict[str, Callable[[Verdict], str]] = {
    "text": to_text,
    "json": to_json,
    "csv": to_csv,
    "hosts": to_hosts,
    "prometheus": to_prometheus,
}
