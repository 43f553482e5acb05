#!/usr/bin/env bash
# Runs make_feats.sh for each kind of feature that the config's systems need, into OUT/<kind>.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
shards_option
runner_option
gpu_option
start "DATA OUT" "$@"

kinds=$(step features_list)
for kind in $kinds; do
  "$root/steps/make_feats.sh" --kind "$kind" --nj "$(shards)" --cmd "$cmd" \
    ${gpu_cmd:+--gpu-cmd "$gpu_cmd"} ${config:+--config "$config"} "${args[0]}" "${args[1]}/$kind"
done
