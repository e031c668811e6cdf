#!/bin/sh
#SBATCH --job-name=mrsim
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#
# One `mrsim run` or `mrsim sweep` as a Slurm job array, a shard for each task:
#
#   sbatch --array=1-32 slurm.sh shards sweep mine.ron --vary cluster.nodes=1..256
#   mrsim merge shards --csv sweep.csv --report sweep.html
#
# To repeat only the shards that `merge` names, say how many there are in all:
#
#   SHARDS=32 sbatch --array=7,19-21 slurm.sh shards sweep mine.ron --vary cluster.nodes=1..256
#
# A sweep's shard then resumes from the points that it had finished.
#
# Set MRSIM to the program's path if it is not on the PATH.
set -eu

if [ $# -lt 3 ] || { [ "$2" != run ] && [ "$2" != sweep ]; } || [ -z "${SLURM_ARRAY_TASK_ID:-}" ]; then
    echo "usage: sbatch --array=1-N slurm.sh FOLDER run|sweep SCENARIO [OPTIONS]" >&2
    exit 2
fi
folder=$1
shift

if [ -n "${SHARDS:-}" ]; then
    shard=$SLURM_ARRAY_TASK_ID
elif [ "${SLURM_ARRAY_TASK_MIN:?}" -le 1 ] &&
    [ $((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1)) -eq "$SLURM_ARRAY_TASK_COUNT" ]; then
    # The array may count from 0 or from 1.
    shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
    SHARDS=$SLURM_ARRAY_TASK_COUNT
else
    echo "this array is not 1-N, so set SHARDS to the number of shards in the whole study" >&2
    exit 2
fi

mkdir -p -- "$folder"
# With N in the name, an array of another size cannot overwrite these.
name=$folder/$shard-of-$SHARDS
case "$*" in
    *" --agent"*) ;; # A checkpoint cannot tell whether an agent has changed.
    sweep*) set -- "$@" --checkpoint "$name.checkpoint" ;;
esac
"${MRSIM:-mrsim}" "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" --shard "$shard/$SHARDS" --out "$name.json"
rm -f -- "$name.checkpoint"
