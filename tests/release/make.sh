#!/usr/bin/env bash
# Makes what a release stored for its users, from simulated speech, as test_release.py reads it.
# Usage: make.sh CHECKOUT SCRATCH ARCHIVE, with CHECKOUT at the release's commit.
set -euo pipefail
checkout=$(realpath "$1") archive=$(realpath "$3")
mkdir "$2" && cd "$2"
# shellcheck source=path.sh
. "$checkout/path.sh"

cat >small.yaml <<'END'
folds: 2
augment: {snrs_db: [], speeds: [], warps: [1.1]}
hmm: {iterations: 6, gaussians: 2}
score: {resamples: 200}
blstm_attention: {cells: 16, learning_rate: 0.01, batch_size: 4}
bigru_attention: {cells: 16, layers: 1, learning_rate: 0.003}
encoder: {model: openai/whisper-tiny}
END
mkdir -p stored/models stored/speech

# pack RECIPE SYSTEM: a model, and its scores for speakers that it has not heard.
pack() {
  "$checkout/egs/$1/run.sh" --corpus "$1/corpus.csv" --config small.yaml --dir "$2" --systems "$2"
  cp -R "$2/exp/model" "stored/models/$2"
  (cd stored && earmark score "models/$2" "speech/$1/corpus.csv" --format json >"models/$2.json")
}

earmark simulate hypernasality hypernasality --speakers 16 --items 5
earmark simulate intelligibility intelligibility --speakers 16 --items 16
earmark simulate hypernasality stored/speech/hypernasality --speakers 4 --items 3 --seed 1
earmark simulate intelligibility stored/speech/intelligibility --speakers 4 --items 5 --seed 1
pack hypernasality blstm_attention
pack hypernasality encoder
pack intelligibility bigru_attention
pack intelligibility wagner_fischer

earmark simulate hypernasality corpus --speakers 10 --items 2 --seed 2
"$checkout/egs/hypernasality/run.sh" --corpus corpus/corpus.csv --config small.yaml \
  --dir stored/study --systems "blstm_attention gop fusion"
cp small.yaml stored/
# The report is left out for its size. Stage 6 writes it again.
tar -C stored --exclude figures --exclude report.html --owner 0 --group 0 -cJf "$archive" .
