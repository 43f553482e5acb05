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

# 1 Align words and phones, into exp/ali
# 2 List the augmented copies, in data/aug
# 3 Extract MFCCs, into data/mfcc
# 4 Train the attention BLSTM and its four baselines, in each fold
# 5 Score the held-out speakers, into exp/RESULTS.md
# 6 Write exp/report.html
# 7 Refit the best system, and pack it as exp/model
# shellcheck source=utils/stages.sh
. "$root/utils/stages.sh"
