"""Files that are replaced whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def is_stream(path: Path) -> bool:
    special = path.exists() and not path.is_file() and not path.is_dir()
    return special or str(path).startswith(("/dev/std", "/dev/fd/"))


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuses now what would fail, or destroy a result, after the work."""
    with writing(path):
        if is_stream(path):
            return
        if path.suffix == ".json" or (path.exists() and any(map(path.samefile, inputs))):
            raise InputError(f"{path} is the name of a result; give -o another")
        if path.exists():
            path.open("ab").close()
        tempfile.TemporaryFile(dir=path.resolve().parent).close()


def write_output(path: Path, content: bytes) -> None:
    with writing(path):
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
            return
        target = path.resolve()
        temporary = target.with_name(f".bench-{secrets.token_hex(8)}.tmp")
        try:
            temporary.write_bytes(content)
            if target.exists():
                shutil.copymode(target, temporary)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


def print_output(content: bytes) -> None:
    with writing("standard output"), open(1, "wb", closefd=False) as stream:
        stream.write(content)
