#!/usr/bin/env bash
# For Epilog= in slurm.conf, on nodes that jobs do not share. At most once a day it checks the host
# and all of its GPUs against a baseline of one process. It drains the node if a part has a fault, or
# if a case regresses or fails, unless the whole site may share that loss. A check that could not
# decide drains nothing, and is repeated after an hour.
set -uo pipefail
export PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin # Slurm sets none.

bench=${BENCH:-/opt/memstrata/bin/bench}
baseline=${BASELINE:-/etc/memstrata/baseline.json}
[[ -n ${BASELINE:-} || -e $baseline ]] || baseline=/etc/memstrata/one-gpu.json
results=${RESULTS:-/var/spool/memstrata} # a folder that all nodes share, for bench-fleet
stamp=${STAMP:-/run/memstrata-checked}
most_drained=${MOST_DRAINED:-10} # the percentage of all nodes that losses of speed may drain
stagger=${STAGGER:-30}           # in seconds

# Prints the baseline's first value of a key.
in_baseline() {
  grep -so "\"$1\": *\"\?[0-9.]\+" "$baseline" | sed -n '1s/.*[ :"]//p'
}
gpus=${GPUS:-$(in_baseline host_gpu_count)} # Baselines of memstrata 0.1.0 do not tell.

# Slurm discards what an epilog prints.
log() {
  echo "memstrata: $1" >&2
  logger -t memstrata -p daemon.err -- "$1"
}

drain() {
  rm -f "$stamp" # A node that is resumed is checked again after its next job.
  scontrol update nodename="$SLURMD_NODENAME" state=drain reason="memstrata: $1"
  exit # If scontrol failed, its code drains the node, with the reason "Epilog error".
}

# Prints why a finding may be the site's and not this node's, or nothing. The argument is
# "driver" if a new driver could cause it.
excuse() {
  local before now nodes all drained
  before=$(in_baseline driver_version)
  now=$(timeout 60 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null |
    grep -m 1 -x '[0-9.]\+')
  if [[ $1 == driver && -n $before && -n $now && $before != "$now" ]]; then
    echo "the baseline is of driver $before, and this node has $now; make it again"
    return
  fi
  sleep $((RANDOM % (stagger + 1))) # The nodes of one job end together, and must count each other.
  if ! nodes=$(timeout 60 sinfo --all --noheader --Node --format='%N %E' | sort -u); then
    echo "sinfo does not tell how many nodes are drained"
    return
  fi
  all=$(grep -c . <<<"$nodes")
  drained=$(grep -c '^[^ ]* memstrata' <<<"$nodes")
  if ((100 * drained >= most_drained * all)); then
    echo "memstrata has already drained $drained of $all nodes"
  fi
}

[[ -n $(find "$stamp" -mmin -1440 2>/dev/null) ]] && exit 0
touch "$stamp"

unset CUDA_VISIBLE_DEVICES # It holds the last job's GPUs.
found=$(timeout 60 nvidia-smi --list-gpus 2>/dev/null | grep -c ^GPU)
if ((found < ${gpus:-0})); then
  log "$found of $gpus GPUs answer"
  drain "$found of $gpus GPUs answer"
fi
output=$(timeout --kill-after=20 300 "$bench" --suite=health --expect="$baseline" \
  --benchmark_out="$results/" 2>&1)
code=$?
((code == 0)) && exit 0

# A part's own fault says more than the cases that it slows, so it comes first.
faults=$(
  grep -E '^bench: suspect: ' <<<"$output"
  grep -E '^bench: miss: ' <<<"$output"
  grep -E 'FAILED: ' <<<"$output" | grep -v '^bench: '
)
causes=${faults:-$(grep '^bench: cannot tell: ' <<<"$output" || tail -n 1 <<<"$output")}
while read -r cause; do
  log "exit $code: ${cause#bench: }"
done < <(head -n 20 <<<"$causes")

# A new driver, a power cap or a warm room can slow all nodes at once. Any other fault is hard.
of_driver='^bench: miss: |: its power limit is |% of its limit of |, and comparable parts '
of_room='throttled'
hard=$(
  grep -Ev "$of_driver|$of_room" <<<"$faults" | grep '^bench: suspect: '
  grep -E '^bench: miss: .*: failed: |FAILED: ' <<<"$faults"
)
if [[ -n $faults && -z $hard ]]; then
  kind=driver
  grep -q "^bench: suspect: .*$of_room" <<<"$faults" && kind=room
  why=$(excuse $kind)
  if [[ -n $why ]]; then
    log "not drained, since $why"
    exit 0
  fi
fi
# 2 means that something stayed undecided or that the check itself failed, as with a missing file.
# 126 and 127 mean a broken installation. None of them accuses the node, and none clears it.
reason=${hard:-$causes}
reason=${reason%%$'\n'*}
[[ -z $faults && $code =~ ^(2|126|127)$ ]] || drain "${reason#bench: }"
touch -d '23 hours ago' "$stamp"
exit 0
