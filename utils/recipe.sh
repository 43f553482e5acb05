# shellcheck shell=bash
# The part of run.sh that all recipes share. It reads the options, enters --dir, locks it and
# resolves the config. The recipe sets $name, $recipe and $default_corpus first.
# shellcheck disable=SC2034  # the recipe reads $steps, $local and the job options
# shellcheck disable=SC2154  # `option` assigns by name

# shellcheck source=utils/step.sh
. "$(dirname "${BASH_SOURCE[0]}")/step.sh"
steps=$root/steps local=$root/local
last_stage=7

# shellcheck source=/dev/null
[ ! -f "$recipe/cmd.sh" ] || . "$recipe/cmd.sh"

option stage 0 number "the first stage to run"
option stop_stage $last_stage number "the last stage to run"
option corpus "" text "$corpus_help"
option ratings "" list "a sheet of ratings or of metadata to join to the corpus; may be repeated"
option prompts "" text "a list of prompts, one a line, by which stage 0 cuts whole sittings"
option typical "" text "a corpus of other, unrated adults, to train on as presumed typical"
option dir "$recipe" text "where data/ and exp/ go; it remembers the corpus, config and overrides"
option config "" text "settings to lay over conf/default.yaml, such as conf/paper.yaml"
option systems "" text "the systems to train, in quotes"
option folds "" text "how many speaker folds, or loso or site to leave one speaker or site out"
option epochs "" count "epochs for every network"
option seed "" text "seeds the folds, the copies and the training; \"0 1 2\" repeats the training"
option cache "" text "a folder in which experiments share their features"
option nj "" count "how many shards"
option cmd "${cmd:-${train_cmd:-run.py}}" text "the job runner, such as \"slurm.py --mem 4G\""

shown_default() {
  local file
  case $1 in
    nj) echo "all cores" ;;
    corpus) echo "$default_corpus" ;;
    config) echo "${config:-conf/default.yaml}" ;;
    systems | folds | epochs | seed)
      for file in "${config:+$recipe/$config}" "$config" "$dir/exp/config.yaml" "$recipe/conf/default.yaml"; do
        [ -f "$file" ] || continue
        sed -n "s/^ *$1: *\[\{0,1\}\([^]#]*[^]# ]\).*/\1/p" "$file" | head -n 1 | tr -d , | grep . && return
      done
      ;;
    *) printf %s "${!1}" ;;
  esac
}

parse_options "" "$@"
[[ $seed =~ ^[0-9\ ,]*$ ]] || usage_error "--seed needs a whole number, or several, not \"$seed\"."
[ "$stage" -le $last_stage ] || usage_error "--stage is $stage, but the last stage is $last_stage."
[ "$stage" -le "$stop_stage" ] || usage_error "--stop-stage $stop_stage comes before --stage $stage."
# shellcheck source=path.sh
. "$root/path.sh"

# Jobs run in --dir, so a runner's own relative paths must be found first.
located_runner() {
  local word words previous='' folder
  split_runner "$1"
  [ ${#words[@]} -gt 0 ] || return 0
  if [[ ${words[0]} == *slurm.p[ly] && " ${words[*]}" != *" --config"* ]]; then
    for folder in "$PWD" "$dir" "$recipe"; do
      if [ -f "$folder/conf/slurm.conf" ]; then words+=(--config conf/slurm.conf) && break; fi
    done
  fi
  for word in "${words[@]}"; do
    if [[ $word != /* && ($previous == --config || (-z $previous && $word == */*)) ]]; then
      for folder in "$PWD" "$dir" "$recipe" "$root"; do
        if [ -f "$folder/$word" ]; then word=$folder/$word && break; fi
      done
    fi
    printf "'%s' " "${word//\'/\'\\\'\'}"
    previous=$word
  done
}

mkdir -p -- "$dir/exp"
dir=$(cd -- "$dir" && pwd)
cmd=$(located_runner "$cmd") gpu_cmd=$(located_runner "$gpu_cmd")
export EARMARK_CALLER=$PWD
# Kaldi's convention, which keeps the word JOB and odd characters in --dir away from the runner.
cd "$dir" || exit

stage() {
  [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ] || return 1
  printf '\nStage %s: %s\n' "$1" "$2"
}

if [ -f exp/evidence.json ]; then # what `earmark export` wrote
  [ "$stage" -le 6 ] && [ "$stop_stage" -ge 5 ] || usage_error "an export has only stages 5 and 6."
  if stage 5 "Score the held-out speakers"; then earmark step replay_scoring exp; fi
  if stage 6 "Write the report"; then earmark step replay_report exp; fi
  exit
fi

overrides=()
for each in corpus prompts typical ratings config systems folds epochs seed cache; do
  [ -z "${!each}" ] || overrides+=("$each=${!each}")
done
exec 9>>exp/.lock
chosen=$(earmark step configure "$name" "$recipe" "$default_corpus" ${overrides[@]+"${overrides[@]}"})
{ IFS= read -r corpus && IFS= read -r prompts; } <<<"$chosen"$'\n'
# For steps/prepare.sh, whichever recipe calls it. A recipe may have a list of its own.
export EARMARK_PROMPTS=${prompts:-${default_prompts:-}}

# However the run ends, an old report or model must not pass for this run's.
finish() {
  local status=$?
  end_children
  if [ "$status" -lt 128 ] && [ -f exp/results.stamp.json ]; then earmark step leftovers exp || true; fi
}
trap finish EXIT

nj=$(shards)
runner=(--cmd "$cmd")
gpu_runner=(--cmd "$cmd" ${gpu_cmd:+--gpu-cmd "$gpu_cmd"})
