#!/usr/bin/env bash
# For each scale, refits the most accurate steady system, or the config's pack.system, on all training
# speakers, and packs them into EXP/model for `earmark score`. DATA holds clean/ and the features.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
runner_option
gpu_option
start "DATA EXP" "$@"

step pack_begin "${args[@]}"
# With a fixed split, it may first ask for folds within the training speakers, to choose on.
if [ -e "${args[1]}/.compare.queue.json" ]; then
  run_fits compare "${args[@]}"
  step pack_begin "${args[@]}"
fi
run_fits pack "${args[@]}"
step pack_end "${args[@]}"
