"""Which cases each plot and sentence is about. A user's own family counts if it fits."""

from .results import Subject

BYTES = "bytes_per_second"

BANDWIDTH = Subject(BYTES, ("level size op",))
LATENCY = Subject("latency_ns", ("level size",), without=("load",))
TRANSLATION = Subject("latency_ns", ("lines size",))
CACHE_LINE = Subject("latency_ns", ("probe size stride",))
ENERGY = Subject("pj_per_byte", ("level",))
STREAM = Subject(BYTES, ("op size",), without=("level",))
GATHER = Subject(BYTES, ("K D", "matrix"))
TRANSFER = Subject(BYTES, ("direction size",))
BUFFERS = Subject("seconds_per_pass", ("api size",))
ROUND_TRIP = Subject("overall_seconds", ("type size workload",))
ALLOCATION = Subject("pairs_per_second", ("heap size state",))
CHURN = Subject("pairs_per_second", ("heap size",), without=("state",))
FILLING = Subject("utilization", ("heap size",), counter="utilization_after_churn")
SERVICE = Subject("requests_per_second", ("mode app_sms manager_sms",))

# Only these go by a family's name. Any kernel may count its arithmetic, but only one is the roof,
# and the other two have the same axes and counters.
ARITHMETIC = Subject("flops_per_second", ("S",), family="Flops")
WRITING = Subject("heap_bytes_per_second", ("heap size",), family="AllocWrite")
LISTS = Subject("heap_bytes_per_second", ("heap size",), family="AllocWork")
