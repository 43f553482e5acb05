#!/usr/bin/env bash
# Pools the folds' predictions, and writes predictions.tsv for each system, results.json,
# RESULTS.md and results.tex under EXP.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
start "DATA EXP" "$@"

step score "${args[@]}"
