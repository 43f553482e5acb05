#!/usr/bin/env bash
# Real patients: clinicians' six CAPE-V ratings of the voice, in PVQD's whole sittings.
# Download it from https://doi.org/10.17632/9dz247gnyb.4, unpack it, and give --corpus.
# For the sentences without the vowels, give --prompts conf/sentences.txt.
set -euo pipefail
name=pvqd default_corpus=data/pvqd
corpus_help="the folder that holds \"Audio Files\" and \"Ratings Spreadsheets\""

self=${BASH_SOURCE[0]}
if [[ $self == */slurm_script ]]; then # sbatch runs a copy from its spool
  self=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=\(.*run\.sh\)\( .*\)\{0,1\}$/\1/p')
fi
recipe=$(cd "$(dirname "$self")" && pwd)
root=$recipe/../..
default_prompts=$recipe/conf/prompts.txt
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh"

if stage 0 "Cut the sittings, and prepare the corpus"; then
  "$steps/prepare.sh" --format pvqd "$corpus" data/clean
fi

# 1 Align words and phones, into exp/ali
# 2 List the augmented copies, in data/aug
# 3 Extract MFCCs, acoustic measures and Whisper's states, into data/
# 4 Train every system, in each fold
# 5 Score the held-out speakers, into exp/RESULTS.md
# 6 Write exp/report.html
# 7 Refit the best system, and pack it as exp/model
# shellcheck source=utils/stages.sh
. "$root/utils/stages.sh"
