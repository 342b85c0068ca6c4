"""What the programs' command lines share."""

import argparse
from pathlib import Path
from typing import NoReturn

from .errors import printable


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def path(text: str) -> Path:
    """Path would take an empty text, as from a variable that is not set, for the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("it has no value")
    return Path(text)
