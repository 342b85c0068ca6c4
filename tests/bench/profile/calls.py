"""Stands in for a Kokkos program, by calling the tool's hooks as Kokkos does.

Each argument is a step: kernel:LABEL, begin:LABEL, region:LABEL, event:TEXT, kill or quit.
"""

import ctypes
import os
import signal
import sys

tool = ctypes.CDLL(os.environ["KOKKOS_TOOLS_LIBS"])
tool.kokkosp_init_library(0, ctypes.c_uint64(20210225), 0, None)
for argument in map(os.fsencode, sys.argv[1:]):
    step, _, text = argument.partition(b":")
    if step in (b"kernel", b"begin"):
        kernel = ctypes.c_uint64()
        tool.kokkosp_begin_parallel_for(text, 0, ctypes.byref(kernel))
        if step == b"kernel":
            tool.kokkosp_end_parallel_for(kernel)
    elif step == b"region":
        tool.kokkosp_push_profile_region(text)
    elif step == b"event":
        tool.kokkosp_profile_event(text)
    elif step == b"kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif step == b"quit":
        os._exit(0)
tool.kokkosp_finalize_library()
