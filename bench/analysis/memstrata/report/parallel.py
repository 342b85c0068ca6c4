"""Divides work among forked processes, which inherit figures that could not be pickled."""

import os
import pickle
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import BinaryIO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PROCESSES = 8  # More would gain little, and a login node is shared.


def end_child(child: int) -> None:
    with suppress(OSError):  # If SIGCHLD is ignored, a child that has ended is already gone.
        if os.waitpid(child, os.WNOHANG) == (0, 0):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def start_child(work: Callable[[], object], cleanup: ExitStack) -> BinaryIO:
    """Returns the pipe through which the result comes. It ends early if the child fails."""
    reading, writing = os.pipe()
    with open(writing, "wb") as output:
        pipe = cleanup.enter_context(os.fdopen(reading, "rb"))
        child = os.fork()
        if child == 0:
            try:
                pipe.close()
                pickle.dump(work(), output)
                output.flush()
            finally:
                os._exit(0)
    cleanup.callback(end_child, child)
    return pipe


def map_on_all_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """This process does whatever a child could not, so errors are raised as without children."""
    count = max(1, min(len(os.sched_getaffinity(0)), len(items), MOST_PROCESSES))

    def share(first: int) -> dict[int, Result]:
        return {place: function(items[place]) for place in range(first, len(items), count)}

    with ExitStack() as cleanup:
        pipes = []
        for first in range(1, count):
            with suppress(OSError):  # A limit on processes may forbid it.
                pipes.append(start_child(partial(share, first), cleanup))
        done = share(0)
        for pipe in pipes:
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.load(pipe)
    return [done[place] if place in done else function(item) for place, item in enumerate(items)]
