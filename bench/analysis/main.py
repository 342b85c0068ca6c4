"""Starts bench-compare or bench-report, and turns what stops them into exit codes."""

import importlib
import signal
import sys

from memstrata.errors import InputError

NEEDS = "Python 3.10 or later with NumPy, SciPy, Matplotlib 3.6 or later and Jinja2"


def main(tool: str, arguments: list[str]) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        return int(importlib.import_module(f"memstrata.{tool}.cli").main(arguments))
    except ImportError as error:
        cause = f"{error} in {sys.executable}. It needs {NEEDS}; MEMSTRATA_PYTHON names another"
    except InputError as error:
        cause = str(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(f"bench-{tool}: {cause}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
