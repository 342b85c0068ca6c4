# shellcheck shell=bash
# Makes the manual's commands quick. manual.py sources this before each block.

once=(--benchmark_min_time=1x --benchmark_min_warmup_time=0)

python3() { command "$TEST_PYTHON" "$@"; }

# Runs a check of this machine. Whether the machine passes is not the manual's fault, so the codes 2
# and 3 are accepted if the check printed a result. Bad usage prints only to standard error.
any_verdict() {
  local printed code=0
  printed=$(command "$@") || code=$?
  printf '%s\n' "$printed"
  [[ -n $printed ]] && ((code == 2 || code == 3)) || return "$code"
}

bench-fleet() { any_verdict bench-fleet "$@"; }

bench-compare() {
  if [[ $* == *--fail-on-regression* ]]; then
    any_verdict bench-compare "$@"
  else
    command bench-compare "$@"
  fi
}

# Plans every case of the command, which checks all of its values, and runs the first of each family.
first_cases() {
  local names
  names=$(command bench "$@" --benchmark_list_tests | awk -F/ '!seen[$1]++' | paste -sd '|')
  [[ -n $names ]] || return
  command bench "$@" "--benchmark_filter=^($names)\$"
}

bench() {
  local small='--benchmark_filter=^Bandwidth/level:(l1|l2|any/size:16384)/.*op:read'
  [[ $* == *--suite=soak* ]] || set -- "$@" "${once[@]}"
  case " $* " in
  *" --help "* | *" --version "* | *" --info "* | *" --list "*) command bench "$@" ;;
  *" --suite=accept "* | *" --suite=health "*) any_verdict bench "$@" "$small" ;;
  # This suite takes no filter. tests/cli/test_discover.py runs it within a limit on memory.
  *" --suite=discover "*) command bench "$@" --list ;;
  *" --suite=soak "*) any_verdict bench "$@" ;;
  *" --advise="* | *" matrix="*) command bench "$@" copies=1 ;;
  " Integrity "*) command bench "$@" size=1MiB ;;
  " Energy "* | *" --energy "*) first_cases "$@" --energy-window=0.8 ;;
  " Stream op=triad --"*) command bench "$@" size=1MiB ;;
  " "[A-Z]*) first_cases "$@" ;;
  " --benchmark_out="*) command bench "$@" --benchmark_filter=^Bandwidth/level:dram ;;
  *) command bench "$@" "$small" ;;
  esac
}
