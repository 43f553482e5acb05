#!/usr/bin/env bash
# Extracts one kind of feature into arks, for each utterance and copy in DATA, which is a stage's
# output or a plain Kaldi data directory. What OUT or the config's cache already holds is reused.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
shards_option
runner_option
gpu_option
option kind mfcc text "mfcc, fbank, or the kind that a pretrained system needs"
option log_dir exp/log text "where the jobs' logs go"
start "DATA OUT" "$@"
data=${args[0]} out=${args[1]}

# shellcheck disable=SC2154
plan=$(step features_begin "$kind" "$(shards)" "$data" "$out")
read -r jobs family <<<"$plan"
[ "$family" != pretrained ] || cmd=${gpu_cmd:-$cmd}
# shellcheck disable=SC2154
fan_out "$cmd" "$jobs" "$log_dir/make_$kind.JOB.log" \
  features_shard "$kind" JOB "$jobs" "$data" "$out"
step features_merge "$jobs" "$data" "$out"
