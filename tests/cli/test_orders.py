"""Orders of meshes as users have them, a user's own order, and --order-out."""

import random
import re
from pathlib import Path

import pytest

SIDE = 24
NODES = SIDE * SIDE
# Grid point p has the number NUMBERS[p].
NUMBERS = random.Random(1).sample(range(NODES), NODES)
QUADS = [
    [NUMBERS[p], NUMBERS[p + 1], NUMBERS[p + SIDE + 1], NUMBERS[p + SIDE]]
    for p in random.Random(2).sample(range(NODES - SIDE), NODES - SIDE)
    if p % SIDE < SIDE - 1
]
PAIRS = sorted({(i, j) for quad in QUADS for i in quad for j in quad})
BANNER = "%%MatrixMarket matrix array integer general\n"


def write_pattern(name, entries):
    rows, columns = (max(numbers) + 1 for numbers in zip(*entries, strict=True))
    lines = "".join(f"{i + 1} {j + 1}\n" for i, j in entries)
    banner = "%%MatrixMarket matrix coordinate pattern general"
    Path(name).write_text(f"{banner}\n{rows} {columns} {len(entries)}\n{lines}")


def column(numbers):
    return "".join(f"{number}\n" for number in numbers)


def read_order(name):
    lines = [line for line in Path(name).read_text().splitlines() if line[0] != "%"]
    return [int(line) - 1 for line in lines[1:]]


@pytest.fixture(autouse=True)
def meshes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    points = sorted((number, p % SIDE, p // SIDE) for p, number in enumerate(NUMBERS))
    Path("points.txt").write_text(column(f"{x} {y}" for _, x, y in points))
    write_pattern("nodes.mtx", PAIRS)
    write_pattern("elements.mtx", [(e, node) for e, quad in enumerate(QUADS) for node in quad])
    blocks = [(i, c, j, d) for i, j in PAIRS for c in range(2) for d in range(2)]
    write_pattern("interleaved.mtx", [(2 * i + c, 2 * j + d) for i, c, j, d in blocks])
    write_pattern("fields.mtx", [(c * NODES + i, d * NODES + j) for i, c, j, d in blocks])


def distances(bench, words):
    return [row["index_distance_mean"] for row in bench.verified(f"Gather copies=1 {words}")]


def names(bench, words):
    return bench(f"--benchmark_list_tests Gather copies=1 {words}").stdout.split()


def test_a_far_point_leaves_the_hilbert_order_as_good(bench):
    Path("far.txt").write_text(
        "9.97e36 9.97e36\n" + Path("points.txt").read_text().split("\n", 1)[1]
    )
    near, far = distances(bench, "matrix=nodes.mtx coords=points.txt coords=far.txt")
    assert near < SIDE and far < 1.2 * near


@pytest.mark.parametrize("order", ["order=rcm", "coords=points.txt"])
def test_elements_and_nodes_each_get_an_order(bench, order):
    (distance,) = distances(bench, f"matrix=elements.mtx {order} --order-out=order.mtx")
    old_nodes, old_elements = read_order("order.mtx"), read_order("order.elements.mtx")
    assert (sorted(old_nodes), sorted(old_elements)) == ([*range(NODES)], [*range(len(QUADS))])
    new_nodes = {old: new for new, old in enumerate(old_nodes)}
    entries = [(e, new_nodes[node]) for e, old in enumerate(old_elements) for node in QUADS[old]]
    write_pattern("applied.mtx", entries)
    assert distances(bench, "matrix=applied.mtx") == [distance]
    shuffled, again = distances(bench, "matrix=elements.mtx order=file,order.mtx")
    assert again == distance < shuffled / 4


@pytest.mark.parametrize(("numbering", "step"), [("interleaved", 1), ("fields", NODES)])
def test_the_unknowns_of_a_node_stay_together_and_in_order(bench, numbering, step):
    for order in "order=file,rcm", "coords=points.txt":
        assert distances(bench, f"matrix={numbering}.mtx {order} --order-out=o.mtx")[-1] < 2 * SIDE
        old_rows = read_order("o.mtx")
        assert [row + step for row in old_rows[::2]] == old_rows[1::2]
    line = f"matrix={numbering}.mtx order=file,rcm"
    in_file, by_node = names(bench, line)
    more = "/numbering:fields" if numbering == "fields" else ""
    assert by_node == f"{in_file}/order:rcm/unknowns:2{more}"
    assert names(bench, f"{line} unknowns=1") == [in_file, f"{in_file}/order:rcm"]


def test_a_users_order_is_the_same_however_it_is_saved(bench):
    from_one = column(number + 1 for number in NUMBERS)
    files = {
        "Zero.txt": column(NUMBERS).encode(),
        "one": ("\ufeff# mine\n\n" + from_one).replace("\n", "\r\n").encode(),
        "savetxt.txt": column(f"{number:.18e}" for number in NUMBERS).encode(),
        "line.csv": ",".join(map(str, NUMBERS)).encode(),
        "market.mtx": f"{BANNER}% mine\n{NODES} 1\n{from_one}".encode(),
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    listed = names(bench, f"matrix=nodes.mtx order=RCM,{','.join(files)}")[1:]
    found = [re.search(r"/order:(.*)@(\w{8})$", name).groups() for name in listed]
    assert found == [(name, found[0][1]) for name in files]
    Path("other.txt").write_text(column(reversed(NUMBERS)))
    assert (
        "its digest is"
        in bench(f"Gather matrix=nodes.mtx order=other.txt@{found[0][1]}", code=2).stderr
    )
    in_grid = [abs(NUMBERS.index(i) - NUMBERS.index(j)) for i, j in PAIRS]
    (row,) = bench.verified("Scatter matrix=nodes.mtx copies=1 order=one variant=atomic")
    assert row["index_distance_mean"] == pytest.approx(sum(in_grid) / len(PAIRS))
    assert distances(bench, "matrix=fields.mtx order=one")[0] < 2 * SIDE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (column(range(5)), f"has 5 numbers, but an order of this matrix has {NODES}"),
        (column(range(NODES + 1)), f"more than {NODES} numbers"),
        (column([7, *range(1, NODES)]), "entries 1 and 8 are both 7"),
        (column([NODES, *range(NODES - 1)]), f"no permutation of 0 to {NODES - 1}: entry 1 is"),
        (column(["0", "-1"]), "'-1' is no number of a row"),
        (column(["0", "1.5"]), "'1.5' is no number of a row"),
        (column(["1 2", "2 1"]), "one number on each line"),
        (f"{BANNER}{NODES} 1\n1\n", f"declares {NODES} numbers, but has 1"),
        (f"{BANNER}2 2\n1\n2\n3\n4\n", "an array of one column"),
    ],
    ids=range(9),
)
def test_what_is_no_order_of_the_matrix_is_refused(bench, text, cause):
    Path("mine.txt").write_text(text)
    message = bench("Gather matrix=nodes.mtx order=mine.txt", code=2).stderr
    assert "mine.txt" in message and cause in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Gather matrix=nodes.mtx order=rmc", "did you mean rcm?"),
        ("Gather unknowns=3", "give matrix= too"),
        ("Gather matrix=nodes.mtx unknowns=5", f"does not divide the {NODES} rows"),
        ("Gather matrix=elements.mtx unknowns=2", "a rectangular one"),
        ("Gather matrix=fields.mtx unknowns=1 coords=points.txt", "give unknowns=2"),
        ("Stream --order-out=o.mtx", "needs a case with a matrix"),
        ("Gather matrix=nodes.mtx order=rcm,random --order-out=o.mtx", "writes one order"),
        ("Gather matrix=nodes.mtx matrix=fields.mtx --order-out=o.mtx", "writes one order"),
        ("--advise=nodes.mtx --order-out=o.mtx", "give --advise-out"),
        ("Gather matrix=nodes.mtx --order-out=nodes.mtx", "would replace"),
        ("Gather matrix=nodes.mtx --order-out=points.txt", "is not an order"),
        ("Gather matrix=elements.mtx --order-out=mine.mtx", "is not an order"),
        (
            "Gather matrix=elements.mtx --order-out=o.csv --benchmark_out=o.elements.csv",
            "same file",
        ),
    ],
)
def test_a_refusal_names_its_cause_and_changes_no_file(bench, line, cause):
    Path("mine.elements.mtx").write_text("my notes\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in bench(line, code=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
