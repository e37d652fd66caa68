#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=256G
#SBATCH --time=24:00:00

# PROMETHEUS_URL=http://prometheus.example.com:9090 sbatch train.sbatch train.py --epochs 90
#
# With 15 minutes of memory left, each rank that handles SIGUSR1 gets it, and should save a checkpoint. A signal reaches
# only the ranks of its own node: on several nodes, call oomcast.should_checkpoint(all_ranks=True) instead.
set -euo pipefail
: "${PROMETHEUS_URL:?name a Prometheus that runs with --web.enable-remote-write-receiver}"

# oomcast goes inside srun, to be where the work is. Some versions of srun do not inherit --cpus-per-task.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  oomcast run --on-critical signal:USR1 \
  --remote-write "$PROMETHEUS_URL/api/v1/write" --prometheus "$PROMETHEUS_URL" -- \
  torchrun --standalone --nproc-per-node=gpu "$@"
