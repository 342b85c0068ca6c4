"""The profiled program behaves as it does alone, and whatever goes wrong is named."""

import os
import signal
import sys

import pytest
from profiling import CALLS

# It prints each signal that it gets, and ends at SIGTERM.
LISTENER = """
import signal
wanted = {signal.SIGINT, signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGTERM:
    print(number.name, flush=True)
raise SystemExit(9)
"""


def test_it_keeps_its_input_output_arguments_environment_and_exit_code(profiler):
    script = 'cat; echo "$1|$2|$OWN"; echo complaint >&2; exit 7'
    command = "sh", "-c", script, "sh", "-o", "a b"
    output, errors = profiler.run(*command, code=7, given="typed\n", env={"OWN": "x=y"})
    assert output == "typed\n-o|a b|x=y\n" and "complaint" in errors


def test_it_keeps_its_cpus_and_the_state_of_its_signals(profiler):
    command = "grep", "-E", "^(Cpus_allowed_list|SigBlk|SigIgn)", "/proc/self/status"

    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    options = {"env": {"OMP_PROC_BIND": "true"}, "preexec_fn": ignore_hangups}
    profiled, _ = profiler.run(*command, **options)
    profiler.program = "env"
    assert profiled == profiler.run(*command, **options)[0]


def test_each_signal_reaches_it_once(profiler):
    process = profiler.start(sys.executable, "-S", "-c", LISTENER, start_new_session=True)
    assert process.stdout.readline() == "ready\n"
    for send, number in (os.killpg, signal.SIGINT), (os.kill, signal.SIGUSR1):
        send(process.pid, number)
        assert process.stdout.readline() == f"{number.name}\n"
    process.terminate()
    assert (process.communicate()[0], process.returncode) == ("", 9)


def test_a_killed_program_leaves_what_was_collected(profiler):
    steps = "kernel:a", "kernel:a", "begin:stuck", "kill"
    _, errors = profiler.run("-o", "p.json", *CALLS, *steps, code=-9)
    assert 'ended in a call of "stuck"' in errors and 'a call of "a"' not in errors
    assert "killed by signal 9" in errors and "before Kokkos::finalize" in errors
    assert profiler.rows()["a"]["calls"] == 2
    assert {"complete": False, "signal": 9}.items() <= profiler.read()["context"].items()


def test_a_program_without_kokkos_is_told_and_leaves_no_stale_profile(profiler):
    profiler.run("-o", "p.json", *CALLS, "kernel:a")
    _, errors = profiler.run("-o", "p.json", "true")
    assert "nothing was collected" in errors and "Kokkos_ENABLE_LIBDL" in errors
    assert not profiler.rows() and not profiler.read()["context"]["complete"]
    assert "ran no Kokkos kernel" in profiler.run(*CALLS)[1]


@pytest.mark.parametrize(
    ("program", "code"), [("absent", 127), ("./bench.json", 126), ("./bin", 126), ("", 127)]
)
def test_a_program_that_cannot_start_costs_nothing(profiler, program, code):
    assert f"cannot start {program}:" in profiler.run("-o", "p.json", program, code=code)[1]
    assert not profiler.bench_runs() and not (profiler.folder / "p.json").exists()


def test_another_tool_is_named(profiler):
    _, errors = profiler.run("-o", "p.json", *CALLS, "kernel:a", env={"KOKKOS_TOOLS_LIBS": "x.so"})
    assert "without KOKKOS_TOOLS_LIBS=x.so" in errors and "a" in profiler.rows()
    assert profiler.bench_runs() == ["run"]
    assert "another tool" in profiler.run("true", "--kokkos-tools-libs=x.so", code=2)[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "bench.json"], "not a profile"),
        (["-o", "absent/p.json"], "cannot write"),
        (["-o", "p.html"], "end it in .json"),
        (["-o", "p.json.gz"], "compressed"),
        (["-o", "bin"], "cannot write"),
        (["-o", ""], "name of a file"),
        (["-o"], "name of a file"),
        (["--fast"], "no option"),
        (["--no-limits", "--limits=bench.json"], "only one of"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(profiler, words, message):
    output, errors = profiler.run(*words, "--", "echo", "ran", code=2)
    assert message in errors and not output and not profiler.bench_runs()


def test_an_input_of_the_program_is_not_replaced(profiler):
    (profiler.folder / "in.json").touch()
    assert "needs" in profiler.run("-o", "in.json", "cat", "in.json", code=2)[1]


def test_a_profile_that_could_not_be_saved_is_no_success(profiler):
    _, errors = profiler.run("-o", "p.json", "sh", "-c", "echo mine > p.json", code=2)
    assert "will not replace" in errors and (profiler.folder / "p.json").read_text() == "mine\n"


def test_each_process_of_a_script_has_a_file(profiler):
    profiler.run("-o", "p.json", "sh", "-c", '"$@" kernel:a; "$@" kernel:b', "sh", *CALLS)
    assert (list(profiler.rows()), list(profiler.rows("p.process2.json"))) == (["a"], ["b"])
    assert "not of this run" not in profiler.errors
    assert "p.process2.json is not of this run" in profiler.run("-o", "p.json", *CALLS)[1]
