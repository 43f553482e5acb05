# shellcheck shell=bash
# Stages 1 to 7, which are the same in every recipe. run.sh sources this after its own stage 0.
# shellcheck disable=SC2154  # recipe.sh sets the options

# A run that goes on to features makes alignments and copies only if a system uses them.
copies=true
if [ "$stage" -le 2 ] && [ "$stop_stage" -gt 2 ]; then copies=$(earmark step needs_copies); fi
wanted() { $copies || { echo "No system of this run needs them." && false; }; }

if stage 1 "Align words and phones" && wanted; then
  "$steps/align.sh" --nj "$nj" "${runner[@]}" data/clean exp/ali
fi
if stage 2 "List the augmented copies" && wanted; then
  "$steps/augment.sh" data/clean exp/ali data/aug
fi
if stage 3 "Extract features"; then
  "$steps/make_all_feats.sh" --nj "$nj" "${gpu_runner[@]}" --originals data/clean data/aug data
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
