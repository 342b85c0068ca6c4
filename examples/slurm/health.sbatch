#!/usr/bin/env bash
# Checks every GPU of the job at once, and writes health-<job>.json.
#
#   sbatch --nodes=1 health.sbatch                        measures a baseline
#   sbatch --nodes=64 health.sbatch BASELINE [TOLERANCE]  exits 3 if a device misses it
#
# bench is taken from PATH, or from $BENCH. Set both counts below to your nodes' number of GPUs.
#
#SBATCH --job-name=memstrata-health
#SBATCH --output=health-%j.log
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --time=00:10:00
set -euo pipefail

if (($# > 2)); then
  echo "usage: sbatch [options] health.sbatch [BASELINE [TOLERANCE]]" >&2
  exit 2
fi
options=(--suite=health "--benchmark_out=health-${SLURM_JOB_ID:?submit this with sbatch}.json")
if (($# > 0)); then
  options+=("--expect=$1" "--tolerance=${2:-10%}")
fi

# One rank's exit must not end rank 0 while it writes the results.
exec srun --kill-on-bad-exit=0 "${BENCH:-bench}" "${options[@]}"
