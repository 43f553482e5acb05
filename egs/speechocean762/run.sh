#!/usr/bin/env bash
# Every system on real rated speech: sentence accuracy in speechocean762, from five experts.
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
if stage 1 "Align words and phones"; then
  "$steps/align.sh" --nj "$nj" "${runner[@]}" data/clean exp/ali
fi
if stage 2 "List the augmented copies"; then
  "$steps/augment.sh" data/clean exp/ali data/aug
fi
if stage 3 "Extract features"; then
  "$steps/make_all_feats.sh" --nj "$nj" "${gpu_runner[@]}" data/aug data
fi
if stage 4 "Train each system in each fold"; then
  "$steps/train.sh" "${gpu_runner[@]}" data exp
fi
if stage 5 "Score the held-out speakers"; then
  "$steps/score.sh" data exp
fi
if stage 6 "Write the report"; then
  "$steps/report.sh" data exp
fi
if stage 7 "Refit the best system and pack it"; then
  "$steps/pack.sh" "${gpu_runner[@]}" data exp
fi
