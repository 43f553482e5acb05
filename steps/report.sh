#!/usr/bin/env bash
# Turns stage 5's results into EXP/report.html, one file that works offline, and writes each of its
# figures to EXP/figures as PDF and PNG.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
start "DATA EXP" "$@"

step report "${args[@]}"
