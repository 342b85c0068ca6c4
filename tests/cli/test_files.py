import json
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
MESH = EXAMPLES / "matrices" / "triangles.mtx"
TOUR = EXAMPLES / "patterns" / "tour.json"


def per_pass(row, counter):
    return round(row[counter] * row["seconds_per_pass"])


def names(bench, *words):
    return bench("--benchmark_list_tests", *words).stdout.split()


def test_a_matrix_counts_its_entries_in_every_variant(bench):
    rows = bench.verified(
        "Gather S=1,2,4 U=2 F=3 variant=plain,tuned,paired copies=5", f"matrix={MESH}"
    )
    assert len(rows) == 9
    for row, s in zip(rows, [4] * 3 + [8] * 3 + [16] * 3, strict=True):
        assert (row["matrix_rows"], row["matrix_entries"], row["row_length_max"]) == (36, 206, 7)
        assert per_pass(row, "bytes_per_second") == 5 * (206 * (2 * s + 4) + 36 * s)
        assert per_pass(row, "flops_per_second") == 5 * 206 * 14
        assert per_pass(row, "items_per_second") == 5 * 206 * 2


def test_the_example_patterns_have_spatters_byte_counts(bench):
    rows = bench.verified("Pattern nruns=1 count=1000", f"file={TOUR}")
    assert [per_pass(row, "bytes_per_second") // 8000 for row in rows] == [3, 7, 8, 4, 32, 4, 4]
    assert [row["label"] for row in rows] == [one["name"] for one in json.loads(TOUR.read_text())]


def test_every_key_works_inline(bench):
    (row,) = bench.verified(
        "Pattern kernel=MultiScatter pattern=MS1:8:2,3:20 pattern-scatter=3,0,1,1,2 delta=0 count=9"
        " wrap=2 pattern-size=4 boundary=30 nruns=2 local-work-size=64 seed=5 name=Mine"
    )
    assert (row["label"], row["bytes_per_pass"]) == ("Mine", 8 * 4 * 9)


def test_atomic_writes_are_named_only_where_there_are_any(bench):
    rows = bench.verified("Pattern kernel=gather,scatter pattern=0,1,1,5 delta=1 atomic-writes=0,1")
    assert [row["name"].partition("nruns:10")[2] for row in rows] == ["", "", "/atomic-writes:1"]


def test_equal_work_has_one_name(bench):
    spellings = ["pattern=UNIFORM:8:1:NR", "pattern=uniform:8.0:+1:nr delta=8 delta-gather=4"]
    assert len({tuple(names(bench, "Pattern", *words.split())) for words in spellings}) == 1
    long = ",".join(map(str, range(100)))
    assert len(names(bench, "Pattern", f"pattern={long},1", f"pattern={long},2")) == 2


@pytest.mark.parametrize(
    ("family", "axis", "source"), [("Gather", "matrix", MESH), ("Pattern", "file", TOUR)]
)
def test_a_name_follows_the_contents_and_selects_its_case(
    bench, tmp_path, monkeypatch, family, axis, source
):
    original = names(bench, family, f"{axis}={source}")
    copy = Path(shutil.copy(source, tmp_path))
    assert names(bench, family, f"{axis}={copy}") == original
    monkeypatch.chdir(tmp_path)
    assert names(bench, *original) == original

    odd = shutil.copy(source, tmp_path / "Größe 1,2..4=a:b@12345678")
    assert names(bench, family, f"{axis}={odd}")[0].split("@")[1] == original[0].split("@")[1]

    copy.write_text(source.read_text().replace("\n2 1\n", "\n3 1\n").replace("0,1,101", "0,2,101"))
    assert set(names(bench, family, f"{axis}={copy}")).isdisjoint(original)
    assert "digest" in bench("--list", original[0], code=2).stderr


def test_a_pipe_is_read_once(bench):
    line = bench.command("Gather matrix=/dev/stdin copies=1,2 --benchmark_dry_run")
    assert subprocess.run(line, input=MESH.read_bytes(), capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("words", "content", "cause"),
    [
        ("Gather matrix={}", MESH.read_bytes()[:-20], "truncated"),
        ("Gather matrix={}", MESH.read_bytes().replace(b"36 36 121", b"1e13 1e13 121"), "memory"),
        ("Gather matrix={}/none", b"", "cannot open"),
        ("Gather matrix={} copies=2e7", MESH.read_bytes(), "copies takes 1 to"),
        (
            "Gather S=1 matrix={}",
            b"%%MatrixMarket matrix coordinate pattern general\n1 1 1025\n" + b"1 1\n" * 1025,
            "at most 1024",
        ),
        ("Pattern file={}", b'[{"pattern": [0], "length": 4}]', "unknown key 'length'"),
        ("Pattern file={} entry=7", TOUR.read_bytes(), "entry takes 0 to 6"),
        ("Pattern file={} kernel=gs", TOUR.read_bytes(), "needs the key pattern-gather"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_exits_2_with_its_name_and_the_cause(bench, tmp_path, words, content, cause):
    path = tmp_path / "bad"
    path.write_bytes(content)
    done = bench("", *(word.format(path) for word in words.split()), code=2)
    assert str(path) in done.stderr
    assert cause in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Gather copies=2", "give matrix="),
        ("Gather matrix=unread K=4", "leave out K"),
        ("Gather matrix=", "a value is missing"),
        ("Gather matrix=.", "cannot read"),
        ("Pattern entry=1", "give file="),
        ("Pattern count=5", "needs the key pattern"),
        ("Pattern pattern=UNIFORM:8", "UNIFORM:length:stride"),
        ("Pattern pattern=UNIFORM:8:1:NR delta=8,64", "generator sets it to 8"),
        ("Pattern pattern=0 count=1e12 delta=1e15", "overflows"),
        ("Pattern pattern=0 count=1e12", "memory"),
    ],
)
def test_contradictions_exit_2(bench, line, cause):
    assert cause in bench(line, code=2).stderr


@pytest.mark.parametrize(("words", "source"), [("Gather matrix", MESH), ("Pattern file", TOUR)])
def test_an_output_never_replaces_an_input(bench, tmp_path, words, source):
    given = Path(shutil.copy(source, tmp_path))
    (tmp_path / "soft").symlink_to(given)
    (tmp_path / "hard").hardlink_to(given)
    for out in given, tmp_path / "soft", tmp_path / "hard":
        done = bench(f"{words}={given} --benchmark_out={out}", code=2)
        assert "would replace" in done.stderr and done.stdout == ""
    assert given.read_bytes() == source.read_bytes()


def test_the_program_never_replaces_itself(bench, tmp_path):
    (tmp_path / "link").symlink_to(shutil.copy(bench.path, tmp_path / "bench"))
    line = [tmp_path / "bench", "Stream", "copy", "64", f"--benchmark_out={tmp_path}/link"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 2 and "bench: --benchmark_out would replace" in done.stderr


def test_a_trace_never_replaces_an_input(bench, tmp_path):
    given = shutil.copy(MESH, tmp_path)
    (tmp_path / "Stream_op_copy_size_64_S_2_variant_tuned_case.csv").symlink_to(given)
    line = f"Stream copy 64 Gather matrix={given} --energy-trace={tmp_path}"
    assert "--energy-trace would replace" in bench(line, code=2).stderr


@pytest.mark.parametrize("field", ["unsigned-integer", "double"])
def test_scipys_fields_are_read(bench, tmp_path, field):
    path = tmp_path / "m.mtx"
    path.write_text(f"%%MatrixMarket matrix coordinate {field} general\n3 3 2\n1 2 7\n3 1 9\n")
    (row,) = bench.verified(f"Gather matrix={path} copies=1 variant=plain")
    assert row["matrix_entries"] == 2


def test_sg_is_gs(bench, tmp_path):
    def listed(kernel):
        path = tmp_path / "p.json"
        path.write_text(
            json.dumps([{"kernel": kernel, "pattern-gather": [0, 1], "pattern-scatter": [1, 0]}])
        )
        inline = "Pattern", f"kernel={kernel}", "pattern-gather=0", "pattern-scatter=1"
        return names(bench, "Pattern", f"file={path}", *inline)

    assert listed("SG") == listed("gs")
