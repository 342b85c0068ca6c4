"""What bench knew of its figures before its files declared their unit and direction."""

from .results import Unit
from .units import SECONDS, rate_unit

FIGURES = {
    "latency_ns": (Unit(1, "ns"), False),
    "pj_per_byte": (Unit(1, "pJ/B"), False),
    "utilization": (Unit(100, "%"), True),
}


def declaration(figure: str) -> tuple[Unit, bool]:
    """The unit, and whether more is better."""
    if figure.endswith("_per_second"):
        return rate_unit(figure), True
    if figure.endswith("_seconds") or figure == "seconds_per_pass":
        return SECONDS, False
    return FIGURES.get(figure, (Unit(1, figure), False))
