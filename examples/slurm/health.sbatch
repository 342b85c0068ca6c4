#!/usr/bin/env bash
# Checks every GPU of the job at once, and writes health-<job>.json.
#
#   sbatch --nodes=1 health.sbatch --benchmark_repetitions=3   measures a baseline
#   sbatch --nodes=64 health.sbatch --expect=baseline.json     checks each device against it
#
# The job exits 3 if a part has a fault or is too slow, 1 if a case failed, and 2 if something stayed
# undecided or the check could not run. Only 0 clears the nodes.
# The arguments go to bench, which is taken from PATH or from $BENCH.
# Set both counts below to your nodes' number of GPUs.
# Unless slurm.conf has MpiDefault, export SLURM_MPI_TYPE=pmix, or pmi2 for MPICH.
#
#SBATCH --job-name=memstrata-health
#SBATCH --output=health-%j.log
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --time=00:10:00
set -euo pipefail

results=health-${SLURM_JOB_ID:?submit this with sbatch}.json
# The ranks also measure the host's memory, so each needs cores of its own. Slurm lists the nodes'
# CPUs as in 64(x2),32.
cpus=${SLURM_CPUS_PER_TASK:-}
if [[ -z $cpus && -n ${SLURM_JOB_CPUS_PER_NODE:-} && -n ${SLURM_NTASKS_PER_NODE:-} ]]; then
  fewest=$(tr , '\n' <<<"$SLURM_JOB_CPUS_PER_NODE" | sort -n | sed -n '1s/(.*//;1p')
  cpus=$((fewest / SLURM_NTASKS_PER_NODE))
fi
# One rank's exit must not end rank 0 while it writes the results. So only the timeout ends a job
# that has lost a rank, and twice that must fit into --time.
exec srun --kill-on-bad-exit=0 ${cpus:+"--cpus-per-task=$cpus"} "${BENCH:-bench}" --suite=health \
  --rank-timeout=120 "--benchmark_out=$results" "$@"
