#!/usr/bin/env bash
# Runs make_feats.sh for each kind of feature that the config's systems need, into OUT/<kind>.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
shards_option
runner_option
gpu_option
originals=''
option originals "" text "the directory for kinds that use no copies, if not DATA"
start "DATA OUT" "$@"

kinds=$(step features_list)
[ -n "$kinds" ] || echo "No system of this run needs them."
for each in $kinds; do
  kind=${each%:*} data=${args[0]}
  [ "${each#*:}" = copies ] || data=${originals:-$data}
  "$root/steps/make_feats.sh" --kind "$kind" --nj "$(shards)" --cmd "$cmd" \
    ${gpu_cmd:+--gpu-cmd "$gpu_cmd"} ${config:+--config "$config"} "$data" "${args[1]}/$kind"
done
