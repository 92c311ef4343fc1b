#!/bin/sh
# One GPU node for a night:  sbatch overnight.sbatch RUN.sum -o RESULTS [OPTION...]
# A job that is pre-empted and queued again goes on from its checkpoints.
#SBATCH --job-name=reduce-nvptx
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=08:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# The run's own limit is the shorter, so that its last results are verified before Slurm ends it.
exec reduce-nvptx batch -j "$SLURM_CPUS_PER_TASK" --time-limit 450m --case-time-limit 30m "$@"
