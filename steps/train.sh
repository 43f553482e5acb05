#!/usr/bin/env bash
# Fits each of the config's systems in each fold, one job a fit, into EXP/<system>/fold<k>.
# DATA holds clean/ and the features. After an interruption, it carries on from the last epoch.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
runner_option
gpu_option
start "DATA EXP" "$@"

step train_begin "${args[@]}"
run_fits train "${args[@]}"
step fits_end train "${args[1]}"
