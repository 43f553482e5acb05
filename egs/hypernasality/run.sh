#!/usr/bin/env bash
# Hypernasality in children with cleft palate: the attention BLSTM of Mathad et al. 2021, and its
# four baselines. From audio and ratings to exp/RESULTS.md, exp/report.html and exp/model.
# With no --corpus, it runs on simulated speech.
set -euo pipefail
name=hypernasality default_corpus=data/simulated/corpus.csv
corpus_help="a sheet, a Kaldi data directory or a folder of lhotse manifests"

self=${BASH_SOURCE[0]}
if [[ $self == */slurm_script ]]; then # sbatch runs a copy from its spool
  self=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=\(.*run\.sh\)\( .*\)\{0,1\}$/\1/p')
fi
recipe=$(cd "$(dirname "$self")" && pwd)
root=$recipe/../..
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh"

if stage 0 "Prepare the corpus"; then
  [ "$corpus" != "$default_corpus" ] || "$local/simulate.sh" hypernasality data/simulated
  "$steps/prepare.sh" "$corpus" data/clean
fi
if stage 1 "Align words and phones"; then
  "$steps/align.sh" --nj "$nj" "${runner[@]}" data/clean exp/ali
fi
if stage 2 "List the augmented copies"; then
  "$steps/augment.sh" data/clean exp/ali data/aug
fi
if stage 3 "Extract MFCCs"; then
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
