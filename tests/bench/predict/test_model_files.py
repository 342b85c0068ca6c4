"""Which files are models, and from which of their cases each rate comes."""

import copy
import gzip
import json
import os
import shutil

import pytest
import synthetic_models
from synthetic_models import DATA, EXAMPLES, GIB, MIB, row

CASES = "Stream op=triad,write size=4KiB,4MiB,1GiB variant=plain,tuned Gather N=1e5 K=2 D=9e4 R=1"
HOW_TO_MEASURE = "bench --suite=model --benchmark_out=FILE"


def times(programs, model):
    programs.save("model.json", model)
    return [
        (case["real_time"], case.get("joules")) for case in programs.predict(f"model.json {CASES}")
    ]


def renamed(model, old, new):
    """Returns the model with `old` replaced by `new` in the names of its cases."""
    assert old in json.dumps(model)
    return json.loads(json.dumps(model).replace(old, new))


@pytest.mark.parametrize(
    "context, cause",
    [
        ({"predicted": True}, "a prediction, not a measurement"),
        ({"complete": False}, "cut short"),
        ({"flush_cache": True}, "--flush-cache"),
        ({"ranks": [{"rank": 0, "host": "a", "device_name": "GPU"}]}, "several ranks"),
        ({"backend": "hip"}, "only cuda"),
        ({"device_units": 0}, "device_units"),
        ({"device_warp_width": 48}, "power of two"),
        ({"device_caches": []}, "caches are unknown"),
        ({"threads": "many"}, "threads"),
        ({"device_sector_bytes": 256}, "device_sector_bytes"),
        ({"device_free_bytes": 200 * MIB}, "too little memory"),
    ],
)
def test_an_unfit_model_is_refused(programs, context, cause):
    programs.save("bad.json", synthetic_models.gpu(**context))
    assert cause in programs.refusal("bad.json Stream")


def test_a_result_of_another_suite_is_no_model(programs):
    shutil.copy(EXAMPLES / "results/h200.json", programs.folder)
    message = programs.refusal("h200.json Gather matrix=grid.mtx R=1")
    assert "Stream/op:write/size:4096/S:2/variant:plain" in message and HOW_TO_MEASURE in message


@pytest.mark.parametrize("kind", ["gpu", "cpu"])
def test_a_model_that_lacks_any_one_rate_is_refused(programs, kind):
    model = getattr(synthetic_models, kind)()
    unused = ("Energy", "Random/op:update", "Bandwidth/level:l1/size:32768/op:write")
    for index, case in enumerate(model["benchmarks"]):
        if kind == "gpu" and case["name"].startswith(unused):
            continue
        filtered = copy.deepcopy(model)
        del filtered["benchmarks"][index]
        programs.save("filtered.json", filtered)
        message = programs.refusal("filtered.json Stream")
        assert f"{case['name']}." in message and HOW_TO_MEASURE in message


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"verified": 0, "error_occurred": True, "error_message": "wrong"}, "(failed: wrong)"),
        ({"verified": 0, "skipped": True, "skip_message": "no room"}, "(skipped: no room)"),
        ({"flops_per_second": 0}, "no usable flops_per_second"),
    ],
)
def test_a_case_without_a_result_gives_no_rate(programs, fields, cause):
    model = synthetic_models.gpu()
    model["benchmarks"][0] |= fields
    programs.save("bad.json", model)
    message = programs.refusal("bad.json Stream")
    assert "Flops/S:1" in message and cause in message


@pytest.mark.parametrize(
    "kind, old, new",
    [
        ("gpu", "size:4096/S:2", "size:1048576/S:2"),
        ("gpu", "2147483648/S:1", "2147483648/S:2"),
        ("gpu", "l2/size:8388608", "l2/size:16777216"),
        ("gpu", "block:auto", "block:32"),
        ("gpu", "variant:tuned", "variant:tuned/space:host"),
        ("cpu", "variant:tuned", "variant:tuned/threads:1"),
        ("cpu", "l1/size:16384", "l1/size:1024"),
        ("cpu", "dram/size:268435456", "dram/size:268435456/load:100"),
        ("cpu", "pages:any", "pages:small"),
        ("cpu", "/tables:own", ""),
    ],
)
def test_a_similar_case_neither_stands_in_for_a_rate_nor_displaces_it(programs, kind, old, new):
    model = getattr(synthetic_models, kind)()
    similar = renamed(model, old, new)
    programs.save("similar.json", similar)
    assert "it lacks" in programs.refusal("similar.json Stream")

    extras = [case for case in similar["benchmarks"] if case not in model["benchmarks"]]
    for case in extras:
        case[case["figure"]] *= 7
    expected = times(programs, model)
    for rows in extras + model["benchmarks"], model["benchmarks"] + extras:
        assert times(programs, model | {"benchmarks": rows}) == expected


def test_a_cpu_with_unequal_caches_has_larger_cases_than_its_context_implies(programs):
    model = synthetic_models.cpu()
    assert times(programs, renamed(model, "l3/size:8388608", "l3/size:16777216")) == times(
        programs, model
    )

    model["context"]["host_cache_bytes"] = 64 * MIB
    model = renamed(model, "dram/size:268435456", "dram/size:536870912")
    gather = "model.json Gather N=2e8 K=1 D=2e8 R=1"
    programs.save("model.json", model)
    [before] = programs.predict(gather)
    name = f"Random/op:load/size:{2 * GIB}/pages:any/tables:own"
    model["benchmarks"].append(row(name, items_per_second=2e7))
    programs.save("model.json", model)
    [after] = programs.predict(gather)
    assert after["real_time"] > 2 * before["real_time"]


def test_a_rate_is_the_median_of_its_repetitions(programs):
    model = synthetic_models.gpu()
    expected = times(programs, model)
    rows = []
    for case in model["benchmarks"]:
        counters = {case["figure"], "seconds_per_pass", "items_per_second", "watts"} & set(case)
        for index, factor in enumerate([0.9, 1, 5]):
            values = {counter: factor * case[counter] for counter in counters}
            rows.append(case | values | {"repetitions": 3, "repetition_index": index})
    assert times(programs, model | {"benchmarks": rows}) == expected


def test_a_model_from_a_debug_build_is_told(programs):
    programs.save("debug.json", synthetic_models.cpu(build_type="Debug"))
    warning = "debug.json is from a Debug build"
    assert warning in programs.run("bench-predict debug.json Stream").stderr
    assert programs.run("bench-predict cpu.json Stream").stderr == ""


def test_a_doubtful_rate_is_told(programs):
    model = synthetic_models.cpu()
    model["benchmarks"][0]["disturbed"] = 1
    programs.save("busy.json", model)
    assert (
        "1 of the rates in busy.json: disturbed"
        in programs.run("bench-predict busy.json Stream").stderr
    )


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        pytest.param(
            lambda text: gzip.compress(text.encode()),
            marks=pytest.mark.skipif(
                os.environ["UNPACKS"] != "1", reason="this build has no libarchive"
            ),
        ),
    ],
)
def test_a_model_may_be_saved_otherwise(programs, encode):
    (programs.folder / "saved.json").write_bytes(
        encode(json.dumps(synthetic_models.gpu(), indent=2))
    )
    assert programs.predict(f"saved.json {CASES}") == programs.predict(f"gpu.json {CASES}")


def test_a_level_that_energy_lacks_draws_the_power_of_its_bandwidth(programs):
    model = synthetic_models.gpu()
    expected = times(programs, model)
    rows = [case for case in model["benchmarks"] if not case["name"].startswith("Energy/level:l")]
    for case in rows:
        if case["name"].startswith("Bandwidth/level:l"):
            case["watts"] = synthetic_models.BUSY_WATTS
    assert times(programs, model | {"benchmarks": rows}) == expected


# These are the times that the release gave.
@pytest.mark.parametrize(
    "path, seconds",
    [
        (DATA / "released-h100.json", [2.327838e-05, 0.002027461]),
        (DATA / "released-h200.json", [1.803304e-05, 0.001406791]),
        (DATA / "released-epyc-serial.json", [0.003167008, 0.04612994]),
    ],
)
def test_the_released_models_still_predict(programs, path, seconds):
    shutil.copy(path, programs.folder / "old.json")
    cases = "Gather N=1e6 K=4 D=64 R=1 Stream op=triad variant=plain"
    rows = programs.predict(f"old.json {cases} SpMV matrix=grid.mtx copies=1")
    times = {case["family"]: case["seconds_per_pass"] for case in rows}
    assert times["Stream"] == pytest.approx(seconds[1], rel=0.01)
    # Gather's kernels and the cost of a launch have changed since.
    assert times["Gather"] == pytest.approx(seconds[0], rel=0.2)
    assert 0 < times["SpMV"] < 2e-5


def test_a_model_without_the_later_rates_says_so_and_has_a_wider_range(programs):
    programs.save("old.json", synthetic_models.gpu() | {"benchmarks": synthetic_models.rows()})
    widths = {}
    for name in "old", "gpu":
        [case] = programs.predict(f"{name}.json SpMV side=4")
        widths[name] = case["most_seconds_per_pass"] / case["least_seconds_per_pass"]
        text = programs.run(f"bench-predict {name}.json SpMV side=4").stdout
        assert ("lacks some of today's rates" in text) == (name == "old")
    assert widths["old"] > widths["gpu"] > 1
