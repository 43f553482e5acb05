#!/usr/bin/env bash
# Lists each utterance and its copies: noise, speed, word speed and VTLP. No audio is stored.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
start "DATA ALIGNMENTS OUT" "$@"

step augment "${args[@]}"
