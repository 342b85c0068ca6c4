"""Sentences on what follows from a run's metrics. Each compares only cases that do equal work."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest

from ..units import byte_size, counted, first_few, quantity, rounded
from .glance import LEVEL_NAMES, level_cases
from .naming import axis_value
from .results import CaseResult, Rank, Run, Subject, Value, best, grouped
from .subjects import ALLOCATION, GATHER, ROUND_TRIP, SERVICE, STREAM, TRANSFER

ROLES = ("app_sms", "manager_sms", "collector_sms")
# Types this close to the fastest count as its equals, so that noise does not pick the advice.
TIE = 0.05
MOST_OPENING = 4


def said(sentence: str, *cases: CaseResult) -> str:
    flags = ", ".join(dict.fromkeys(flag for case in cases for flag in case.flags))
    return f"{sentence} (flagged: {flags})." if flags else f"{sentence}."


def metric(case: CaseResult) -> float:
    return case.counters[case.metric]


def shown(case: CaseResult) -> str:
    return quantity(metric(case), case.unit, rounded)


def gain(pair: tuple[CaseResult, CaseResult]) -> float:
    ratio = metric(pair[0]) / metric(pair[1])
    return ratio if pair[0].higher_is_better else 1 / ratio


def times(ratio: float) -> str:
    return f"{rounded(ratio)} times"


def pairs(
    cases: list[CaseResult], axis: str, own: Value, other: Value, *ignored: str
) -> list[tuple[CaseResult, CaseResult]]:
    """Returns cases that differ only in the axis, from the least gain to the greatest."""
    rivals = {c.without(axis, *ignored): c for c in cases if c.axes.get(axis) == other}
    found = [
        (case, rival)
        for case in cases
        if case.axes.get(axis) == own and (rival := rivals.get(case.without(axis, *ignored)))
    ]
    return sorted(found, key=gain)


def levels(run: Run) -> Iterator[str]:
    measures = ("the bandwidth", "the dependent loads a second", "the bytes a joule")
    for level in ("l1", "l2"):
        sides = zip(measures, level_cases(run, level), level_cases(run, "dram"), strict=True)
        if both := {measure: (near, far) for measure, near, far in sides if near and far}:
            parts = ", ".join(f"{times(gain(pair))} {measure}" for measure, pair in both.items())
            sentence = f"Data in {LEVEL_NAMES[level]} rather than DRAM gets {parts}"
            yield said(sentence, *(case for pair in both.values() for case in pair))


def streams(run: Run, subject: Subject) -> Iterator[str]:
    beyond = [c for c in run.credible(subject, op="triad") if c.reading("dram_bytes_per_second")]
    if triad := best(beyond):
        share = triad.reading("peak_fraction")
        of_peak = f", {share:.0%} of the theoretical peak" if share else ""
        kind = {1: " in float", 2: " in double"}.get(triad.number("S"), "")
        sentence = f"Triad on arrays beyond the caches reaches {shown(triad)}{kind}{of_peak}"
        yield said(sentence, triad)


def shape(case: CaseResult) -> str:
    axes = ["matrix"] if "matrix" in case.axes else ["K", "D"]
    return case.label or " ".join(f"{axis}={case.axes.get(axis)}" for axis in axes)


def gathers(run: Run, subject: Subject) -> Iterator[str]:
    changes = {
        ("paired", "tuned"): "Interleaving {}'s two arrays gives {} the speed of separate ones",
        ("tuned", "plain"): "{}'s tuned kernel has {} the speed of the plain one",
    }
    for (own, other), sentence in changes.items():
        if found := pairs(run.credible(subject), "variant", own, other):
            ends = dict.fromkeys([found[0], found[-1]])
            span = " to ".join(f"{times(gain(pair))} ({shape(pair[0])})" for pair in ends)
            yield said(sentence.format(subject.family, span), *found[0], *found[-1])


def stretches(near_best: dict[int, dict[Value, CaseResult]]) -> Iterator[tuple[Value, list[int]]]:
    """Covers the sizes with as few changes of type as possible."""
    sizes = sorted(near_best)
    while sizes:
        kinds, length = list(near_best[sizes[0]]), 1
        for size in sizes[1:]:
            if not (still := [kind for kind in kinds if kind in near_best[size]]):
                break
            kinds, length = still, length + 1
        yield kinds[0], sizes[:length]
        sizes = sizes[length:]


def memory_types(run: Run, subject: Subject) -> Iterator[str]:
    by_workload = grouped(run.credible(subject), lambda case: case.axes.get("workload"))
    for workload, cases in by_workload.items():
        near_best = {}
        for size, rivals in grouped(cases, lambda case: case.number("size")).items():
            rivals.sort(key=metric)
            close = [case for case in rivals if metric(case) <= metric(rivals[0]) * (1 + TIE)]
            if len(rivals) > 1:
                near_best[size] = {case.axes.get("type", ""): case for case in close}
        advice, used = [], []
        for kind, sizes in stretches(near_best):
            low, high = byte_size(sizes[0]), byte_size(sizes[-1])
            advice.append(f"{kind} at {low}" if low == high else f"{kind} from {low} to {high}")
            used += [near_best[size][kind] for size in sizes]
        if advice:
            yield said(
                f"For a round trip with {workload}, use {', '.join(advice)}: no other type that "
                f"was measured is more than {TIE:.0%} faster there",
                *used,
            )


def link(run: Run, subject: Subject) -> Iterator[str]:
    copies = run.credible(subject, direction="h2d", engine="copy")
    if found := pairs(copies, "memory", "pinned", "pageable"):
        pair = max(found, key=lambda pair: pair[0].number("size"))
        yield said(
            f"{byte_size(pair[0].number('size'))} go to the device at {shown(pair[0])} from pinned "
            f"memory, {times(gain(pair))} as fast as from pageable",
            *pair,
        )


def heaps(run: Run, subject: Subject) -> Iterator[str]:
    names = {"cuda": "CUDA's malloc", "kokkos": "Kokkos' pool", "system": "the system's malloc"}
    for heap, name in names.items():
        # A heap is compared with ours on the same processor, and a CPU backend can have both.
        on = None if heap == "cuda" or run.on_gpu else "cpu"
        cases = [
            case
            for case in run.credible(subject, state="warm")
            if case.axes.get("heap") == heap or case.axes.get("on") == on
        ]
        if found := pairs(cases, "heap", "memstrata", heap, "threads", "heap_size", "on"):
            span = " to ".join(
                f"{times(gain(pair))} ({axis_value('size', pair[0].axes.get('size', ''))})"
                for pair in dict.fromkeys([found[0], found[-1]])
            )
            sentence = f"memstrata's heap makes {span} the malloc and free pairs of {name}"
            if on:
                sentence += " on the CPU"
            ours, theirs = (case.number("threads") for case in found[-1])
            if ours != theirs:
                sentence += f", with {ours} threads against {theirs}"
            yield said(sentence, *found[0], *found[-1])


def split_text(case: CaseResult) -> str:
    return "/".join(str(case.number(role)) for role in ROLES)


def service(run: Run, subject: Subject) -> Iterator[str]:
    cases = run.credible(subject)
    alone = {c.without("mode", *ROLES): c for c in cases if c.axes.get("mode") == "direct"}
    served = [c for c in cases if c.number("manager_sms") and c.without("mode", *ROLES) in alone]
    if found := [(case, alone[case.without("mode", *ROLES)]) for case in served]:
        pair = max(found, key=gain)
        yield said(
            f"Giving multiprocessors to a memory manager reaches at best {times(gain(pair))} the "
            f"requests of calling the heap directly, with mode {pair[0].axes.get('mode')} and "
            f"{split_text(pair[0])} SMs for application, manager and collector",
            *pair,
        )


def regressions(run: Run) -> Iterator[str]:
    if run.misses:
        hosts = first_few(dict.fromkeys(finding.host for finding in run.misses), 5)
        yield f"There are regressions on {hosts}. The worst is {run.misses[0].text}."


def ranks(run: Run) -> Iterator[str]:
    counts = Counter(rank for case in run.cases for rank in case.outliers)
    least: dict[Rank, float] = {}  # This is each rank's least speed, over the median rank's.
    for case in run.cases:
        for rank in case.outliers:
            value = case.rank_values[rank.number] if case.rank_values else None
            ratio = value / case.value if value and case.value else 1
            speed = ratio if case.higher_is_better else 1 / ratio
            least[rank] = min(speed, least.get(rank, speed))
    if counts:
        worst = sorted(least, key=least.__getitem__)[:5]
        named = ", ".join(f"{rank} in {counted(counts[rank], 'case')}" for rank in worst)
        more = f", and {counted(len(counts) - 5, 'other rank')}" if len(counts) > 5 else ""
        yield f"Outliers among the {len(run.ranks)} ranks: {named}{more}."


def suspects(run: Run) -> Iterator[str]:
    if parts := [part for verdict, part, _ in run.verdicts if verdict == "suspect"]:
        yield f"Suspect: {first_few(parts, 5)}."


def alarms(run: Run) -> list[str]:
    return [*suspects(run), *regressions(run), *ranks(run)]


def findings(run: Run) -> list[str]:
    """What matters most comes first: every topic has one sentence before any has two."""
    if run.recommendation:
        return [*alarms(run), run.recommendation]

    def about(subject: Subject, topic: Callable[[Run, Subject], Iterator[str]]) -> Iterator[str]:
        return chain.from_iterable(topic(run, own) for own in subject.by_family([run]))

    turns = zip_longest(
        about(STREAM, streams),
        levels(run),
        about(GATHER, gathers),
        about(TRANSFER, link),
        about(ROUND_TRIP, memory_types),
        about(ALLOCATION, heaps),
        about(SERVICE, service),
    )
    return alarms(run) + [sentence for sentence in chain.from_iterable(turns) if sentence]
