"""Reads and writes Matrix Market files for the scripts in this folder."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NoReturn

import numpy as np
import scipy.io
import scipy.sparse as sp
from numpy.typing import NDArray

# bench has the same limit on rows, columns and entries.
MAX_SIZE = 2**31 - 2
# Each compression has the ending of its files' names, its first bytes and its module.
COMPRESSIONS = [(".gz", b"\x1f\x8b", gzip), (".bz2", b"BZh", bz2), (".xz", b"\xfd7zXZ", lzma)]
UNPACKING_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)
BANNER = re.compile(r"^[% \t]*matrixmarket[ \t]+([^%#\n]*)", re.IGNORECASE | re.MULTILINE)
DATA_LINE = re.compile(r"^[ \t]*([^%#\s][^%#\n]*)", re.MULTILINE)

Field = Literal["real", "complex", "pattern", "integer"]


class InputError(Exception):
    """The user's files or arguments cannot be used. The message names the cause."""


def run(main: Callable[[], None]) -> NoReturn:
    """Runs a script, and turns what is not its fault into a message and exit code 2."""
    try:
        main()
        sys.exit(0)
    except InputError as error:
        cause = str(error)
    except MemoryError:
        cause = "there is not enough memory for a matrix of this size"
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"{Path(sys.argv[0]).name}: {cause}", file=sys.stderr)
    sys.exit(2)


def choose_member(names: list[str]) -> str:
    """Picks an archive's file by the rules of bench, which suit SuiteSparse's archives."""
    rules: list[Callable[[PurePosixPath], bool]] = [
        lambda path: not path.name.startswith("._"),
        lambda path: path.suffix.lower() == ".mtx",
        lambda path: path.stem == path.parent.name,
    ]
    for rule in rules:
        names = [name for name in names if rule(PurePosixPath(name))] or names
    if len(names) != 1:
        raise ValueError(f"{len(names)} of the archive's files could be meant; unpack the matrix")
    return names[0]


def unpack(data: bytes) -> bytes:
    """Decompresses all of the data, so that every checksum is checked."""
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        raise ValueError("Python does not read zstd; unpack it with unzstd")
    for _, magic, module in COMPRESSIONS:
        if data.startswith(magic):
            data = module.decompress(data)
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as zipped:
            return zipped.read(choose_member([n for n in zipped.namelist() if n[-1:] != "/"]))
    if data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            file = tar.extractfile(choose_member([m.name for m in tar if m.isfile()]))
            return file.read() if file else b""
    return data


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        data = unpack(data)
    except UNPACKING_ERRORS as error:
        raise InputError(f"cannot unpack {path}; is it truncated or damaged? ({error})") from None
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf16 else "utf-8-sig"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()


@dataclass
class MarketFile:
    """A Matrix Market file whose header has been read."""

    path: Path
    format: str
    field: str
    symmetry: str
    header: str  # This is all the text up to and including the sizes.
    sizes: list[int]
    body: str

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self.path}: {cause}")

    def table(self, lines: int, width: int) -> NDArray[np.float64]:
        """Returns the numbers after the header, which must be `lines` lines of `width` each.

        scipy.io.mmread does not serve here. Depending on its version it refuses comments among
        the entries, fills a truncated file with zeros, or reads 1,5 as 1.
        """
        try:
            table = parse_numbers(self.body)
        except ValueError:
            table = None
        if table is None or (len(table) > 0 and table.shape[1] != width):
            self.refuse(self.first_bad_line(width))
        if len(table) != lines:
            hint = "; is it truncated?" if len(table) < lines else ""
            self.refuse(f"its header promises {lines} entries, but it has {len(table)}{hint}")
        return table

    def first_bad_line(self, width: int) -> str:
        for line in DATA_LINE.finditer(self.body):
            try:
                if len([float(word) for word in without_fortran(line[1]).split()]) == width:
                    continue
            except ValueError:
                pass
            number = 1 + self.header.count("\n") + self.body.count("\n", 0, line.start())
            return f"line {number}: expected {width} number(s), found {line[1][:60]!r}"
        return "its entries are not plain decimal numbers"


def without_fortran(text: str) -> str:
    """Respells Fortran's exponents, as in .15D+01 and 0.15-100, as C writes them."""
    text = text.translate(str.maketrans("dDqQ", "eeee"))
    return re.sub(r"([-+](?<=\d.)\d{3})\b", r"e\1", text)


def parse_numbers(text: str) -> NDArray[np.float64]:
    lines = io.BytesIO(without_fortran(text).replace("#", "%").encode("ascii", "replace"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy warns of an empty text, which the callers refuse.
        return np.loadtxt(lines, comments="%", ndmin=2)


def read_market(path: Path) -> MarketFile:
    return parse_market(path, read_text(path))


def read_market_or_list(path: Path) -> MarketFile:
    """Takes a file with no banner for an array of one column."""
    text = read_text(path)
    count = 0 if BANNER.search(text) else len(DATA_LINE.findall(text))
    if count == 0:
        return parse_market(path, text)
    return MarketFile(path, "array", "integer", "general", "", [count, 1], text)


def parse_market(path: Path, text: str) -> MarketFile:
    banner = BANNER.search(text)
    words = banner[1].lower().split() if banner else []
    if not banner or len(words) != 4 or words[0] != "matrix":
        raise InputError(f"{path}: it lacks the banner '%%MatrixMarket matrix ...'")
    if DATA_LINE.search(text, 0, banner.start()):
        raise InputError(f"{path}: only comments may come before the banner")
    line = DATA_LINE.search(text, banner.end())
    if not line:
        raise InputError(f"{path}: the file ends before the line of sizes; is it truncated?")
    try:
        sizes = parse_numbers(line[1]).ravel()
    except ValueError:
        sizes = np.empty(0)
    if len(sizes) != (2 if words[1] == "array" else 3) or not are_indices(sizes, MAX_SIZE):
        raise InputError(f"{path}: expected sizes from 1 to {MAX_SIZE}, found {line[1][:60]!r}")
    header, body = text[: line.end()], text[line.end() :]
    return MarketFile(path, words[1], words[2], words[3], header, [int(n) for n in sizes], body)


def are_indices(numbers: NDArray[np.float64], largest: int) -> bool:
    return bool(np.all((numbers >= 1) & (numbers <= largest) & (numbers == np.floor(numbers))))


def own_mark() -> str:
    """Returns the comment by which the running script knows its earlier outputs."""
    return f"Written by memstrata's {Path(sys.argv[0]).name}"


def require_replaceable(output: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuses an output that would replace an input, or a file that this script did not write."""
    if re.search(r"\.(tar(\.\w+)?|tgz|zip|zst)$", output.name.lower()):
        raise InputError(f"cannot write {output}: an output is plain text, .gz, .bz2 or .xz")
    if os.path.isdir(output) or not os.path.isdir(output.parent):
        raise InputError(f"cannot write {output}: it must be a file in an existing folder")
    if not os.path.isfile(output):
        return
    for path in inputs:
        if os.path.exists(path) and output.samefile(path):
            raise InputError(f"the output would replace {path}, which this command needs")
    text = read_text(output)
    if text.strip() and own_mark() not in text.split("\n", 2)[:2][-1]:
        raise InputError(
            f"will not replace {output}, which is not an earlier output of this script; "
            "choose another name"
        )


def write_market(output: Path, matrix: Any, field: Field) -> None:
    """Writes exactly that name, whole or not at all. Its ending chooses the compression."""
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, matrix, own_mark(), field=field, precision=17, symmetry="general")
    data = buffer.getvalue()
    for ending, _, module in COMPRESSIONS:
        if output.suffix.lower() == ending:
            data = module.compress(data)
    try:
        if output.exists() and not output.is_file() or str(output).startswith("/dev/std"):
            with output.open("ab") as stream:
                stream.write(data)
            return
        target = Path(os.path.realpath(output))
        draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None


def mesh_outputs(name: str) -> tuple[Path, Path]:
    """Returns the paths of a mesh's matrix and points, if both may be written."""
    paths = Path(f"{name}.mtx"), Path(f"{name}_coord.mtx")
    for path in paths:
        require_replaceable(path)
    return paths


def write_mesh(paths: tuple[Path, Path], neighbours: Any, points: NDArray[np.float64]) -> None:
    write_market(paths[0], sp.coo_matrix(neighbours), "pattern")
    write_market(paths[1], points, "real")
