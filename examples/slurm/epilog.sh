#!/usr/bin/env bash
# For Epilog= in slurm.conf, on nodes that jobs do not share. At most once a day it checks the host
# and all of its GPUs against a baseline of one process. It drains the node if a part has a fault, or
# if a case regresses or fails. A check that could not decide drains nothing, and is repeated after an
# hour.
set -uo pipefail
export PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin # Slurm sets none.

bench=${BENCH:-/opt/memstrata/bin/bench}
baseline=${BASELINE:-/etc/memstrata/baseline.json}
[[ -n ${BASELINE:-} || -e $baseline ]] || baseline=/etc/memstrata/one-gpu.json
results=${RESULTS:-/var/spool/memstrata} # a folder that all nodes share, for bench-fleet
stamp=${STAMP:-/run/memstrata-checked}
gpus=${GPUS:-4} # that a node should have, or 0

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

[[ -n $(find "$stamp" -mmin -1440 2>/dev/null) ]] && exit 0
touch "$stamp"

unset CUDA_VISIBLE_DEVICES # It holds the last job's GPUs.
found=$(timeout 60 nvidia-smi --list-gpus 2>/dev/null | grep -c ^GPU)
if ((found < gpus)); then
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
  grep -E '^bench: miss: |FAILED: ' <<<"$output"
)
causes=${faults:-$(grep '^bench: cannot tell: ' <<<"$output" || tail -n 1 <<<"$output")}
while read -r cause; do
  log "exit $code: ${cause#bench: }"
done < <(head -n 20 <<<"$causes")
# 2 means that something stayed undecided or that the check itself failed, as with a missing file.
# 126 and 127 mean a broken installation. None of them accuses the node, and none clears it.
reason=${causes%%$'\n'*}
[[ -z $faults && $code =~ ^(2|126|127)$ ]] || drain "${reason#bench: }"
touch -d '23 hours ago' "$stamp"
exit 0
