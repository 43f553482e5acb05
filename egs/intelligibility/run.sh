#!/usr/bin/env bash
# Intelligibility after head and neck cancer: the self-attention GRU of Quintas et al. 2023, and its
# two baselines. From pseudo-words and listeners' answers to exp/RESULTS.md, exp/report.html and
# exp/model. With no --corpus, it runs on simulated speech.
set -euo pipefail
name=intelligibility default_corpus=data/simulated/corpus.csv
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
  [ "$corpus" != "$default_corpus" ] || "$local/simulate.sh" intelligibility data/simulated
  "$steps/prepare.sh" "$corpus" data/clean
fi

# 1 Align words and phones, into exp/ali
# 2 List the augmented copies, in data/aug
# 3 Extract filterbanks, into data/fbank
# 4 Train the self-attention GRU and its two baselines, in each fold
# 5 Score the held-out speakers, into exp/RESULTS.md
# 6 Write exp/report.html
# 7 Refit the best system, and pack it as exp/model
# shellcheck source=utils/stages.sh
. "$root/utils/stages.sh"
