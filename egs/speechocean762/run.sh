#!/usr/bin/env bash
# Pronunciation in speechocean762: accuracy, fluency, prosody, words and phones, from five experts.
# It trains on train/ and tests on test/, or uses speaker folds where test/ is absent.
# With no --corpus, it downloads OpenSLR 101.
set -euo pipefail
name=speechocean762 default_corpus=data/speechocean762
corpus_help="the corpus root, which holds WAVE/ and train/"

self=${BASH_SOURCE[0]}
if [[ $self == */slurm_script ]]; then # sbatch runs a copy from its spool
  self=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=\(.*run\.sh\)\( .*\)\{0,1\}$/\1/p')
fi
recipe=$(cd "$(dirname "$self")" && pwd)
root=$recipe/../..
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh"

if stage 0 "Prepare the corpus"; then
  [ "$corpus" != "$default_corpus" ] || "$local/download_speechocean762.sh" "$corpus"
  "$steps/prepare.sh" --format speechocean762 "$corpus" data/clean
fi

# 1 Align words and phones, into exp/ali, if a network needs them
# 2 List the augmented copies, in data/aug
# 3 Extract the acoustic measures and Whisper's states, into data/
# 4 Train every system, in each fold
# 5 Score the held-out speakers, into exp/RESULTS.md
# 6 Write exp/report.html
# 7 Refit the best system, and pack it as exp/model
# shellcheck source=utils/stages.sh
. "$root/utils/stages.sh"
