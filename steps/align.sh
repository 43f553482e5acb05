#!/usr/bin/env bash
# Trains monophone HMMs from a flat start, and writes words.ctm and phones.ctm to OUT.
# Alignments named in the config are used where they exist, and energy dips where nothing fits.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
shards_option
runner_option
start "DATA OUT" "$@"
data=${args[0]} out=${args[1]}
log=$(dirname "$out")/log

jobs=$(step align_begin "$(shards)" "$data" "$out")
fan_out "$cmd" $((jobs > 0)) "$log/train_hmms.JOB.log" align_train "$data" "$out"
fan_out "$cmd" "$jobs" "$log/align.JOB.log" align_shard JOB "$jobs" "$data" "$out"
step align_merge "$jobs" "$out"
