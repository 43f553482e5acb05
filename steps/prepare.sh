#!/usr/bin/env bash
# Checks a whole corpus, decodes it once to 16 kHz mono, and deals its speakers into folds.
# CORPUS is a sheet, a Kaldi data directory or a folder of lhotse manifests.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

config_option
option format auto text "auto, pvqd, speechocean762, or your own reader as package.module:function or file.py:function"
option prompts "${EARMARK_PROMPTS:-}" text "first cut whole sittings by this list, into cuts/ beside OUT"
start "CORPUS OUT" "$@"

# shellcheck disable=SC2154
step prepare "$format" "${args[@]}" "$prompts"
