#!/usr/bin/env bash
# Refits the system with the lowest held-out error, or the config's pack.system, on all training
# speakers, and packs it into EXP/model for `earmark score`. DATA holds clean/ and the features.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
runner_option
gpu_option
start "DATA EXP" "$@"

step pack_begin "${args[@]}"
run_fits pack "${args[@]}"
step pack_end "${args[@]}"
