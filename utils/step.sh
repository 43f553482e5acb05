# shellcheck shell=bash
# What every step shares: its options, the environment, and running jobs through $cmd.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
config='' cmd='' gpu_cmd='' nj=''

config_option() { option config "" text "the resolved config; exp/config.yaml if there is one"; }
runner_option() { option cmd run.py text "the job runner, with its options"; }
gpu_option() { option gpu_cmd "" text "the runner for jobs that can use a GPU, if not --cmd"; }
shards_option() { option nj "" count "how many shards; all cores if not given"; }

# Takes what parse_options takes. Help comes before the environment, which may take minutes.
start() {
  parse_options "$@"
  # shellcheck source=path.sh
  . "$root/path.sh"
  trap end_children EXIT
}

# bash runs its EXIT trap at once on TERM or HUP, even while a command is in the foreground.
end_children() {
  local pid
  for pid in $(jobs -p); do
    kill "$pid" 2>/dev/null || continue
    wait "$pid" 2>/dev/null || true
  done
}

step() { earmark step --config "$config" "$@"; }

shards() { echo "${nj:-$(step cores)}"; }

# Fills the array $words from a runner's command line, honouring quotes but expanding nothing.
split_runner() { IFS=$'\n' read -rd '' -a words < <(xargs -n1 printf '%s\n' <<<"$1") || true; }

# fan_out RUNNER N LOG STEP ARGS...: run a step N times, with JOB in LOG and ARGS counting from 1.
fan_out() {
  local words jobs=$2 log=$3
  split_runner "$1"
  shift 3
  if ! command -v "${words[0]}" >/dev/null; then
    case ${words[0]##*/} in
      run.pl) words[0]=run.py ;;
      slurm.pl) words[0]=slurm.py ;;
      *)
        echo "The job runner ${words[0]} is not on the PATH. Use run.py or slurm.py." >&2
        return 1
        ;;
    esac
  fi
  [ "$jobs" -eq 0 ] ||
    "${words[@]}" "JOB=1:$jobs" "$log" earmark step ${config:+--config "$config"} "$@"
}

# run_fits QUEUE DATA EXP: the queued fits, then their inner folds, then the systems that stack them.
run_fits() {
  local queue=$1 data=$2 exp=$3 phase jobs logs=("" "" _inner _stacked)
  for phase in 1 2 3; do
    jobs=$(step fits_phase "$queue" "$phase" "$data" "$exp")
    fan_out "${gpu_cmd:-$cmd}" "$jobs" "$exp/log/$queue${logs[phase]}.JOB.log" \
      fits_job "$queue" JOB "$data" "$exp"
  done
}
