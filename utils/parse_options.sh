# shellcheck shell=bash
# Kaldi-style options, without eval. A script declares each one:
#
#   option NAME DEFAULT KIND "what it means"      KIND is text, number (from 0), count (from 1),
#                                                 or list (repeatable, with a line for each value)
#
# and then calls `parse_options "IN OUT" "$@"`. Each option becomes a variable, the other arguments
# land in "${args[@]}", and the comment at the top of the script is its help.

option_names=() option_kinds=() option_meanings=() given_options=()

option() {
  option_names+=("$1") option_kinds+=("$3") option_meanings+=("$4")
  printf -v "$1" %s "$2"
}

# What --help shows as an option's default. A script may redefine it.
shown_default() { printf %s "${!1}"; }

usage() {
  local i default
  echo "Usage: ${0##*/} [options] $positionals"
  echo
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  [ ${#option_names[@]} -eq 0 ] || echo
  for i in "${!option_names[@]}"; do
    default=$(shown_default "${option_names[i]}")
    printf '  --%-11s %s\n' "${option_names[i]//_/-}" "${option_meanings[i]}${default:+ (default: $default)}"
  done
}

usage_error() {
  echo "${0##*/}: $1" >&2
  echo "Usage: ${0##*/} [options] $positionals. See --help." >&2
  exit 2
}

set_option() {
  local name=${1#--} value=$2 i
  name=${name//-/_}
  for i in "${!option_names[@]}"; do
    [ "${option_names[i]}" = "$name" ] || continue
    [ -n "$value" ] || usage_error "$1 needs a value."
    if [ "${option_kinds[i]}" = list ]; then
      value=${!name:+${!name}$'\n'}$value
    elif [ "${option_kinds[i]}" != text ]; then
      [[ $value =~ ^[0-9]{1,18}$ ]] || usage_error "$1 needs a whole number, not \"$value\"."
      value=$((10#$value))
      [ "${option_kinds[i]}:$value" != count:0 ] || usage_error "$1 must be at least 1."
    fi
    printf -v "$name" %s "$value"
    given_options+=("$name")
    return
  done
  usage_error "there is no option $1."
}

parse_options() {
  local expected help=false
  positionals=$1 args=()
  shift
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) help=true ;;
      --*=*) set_option "${1%%=*}" "${1#*=}" ;;
      --*)
        case ${2-} in
          --*) set_option "$1" "" ;;
          *) set_option "$1" "${2-}" ;;
        esac
        shift
        ;;
      *) args+=("$1") ;;
    esac
    shift
  done
  if $help; then
    usage
    exit 0
  fi
  read -ra expected <<<"$positionals"
  [ ${#args[@]} -eq ${#expected[@]} ] ||
    usage_error "expected ${#expected[@]} arguments, but got ${#args[@]}${args[*]:+: ${args[*]}}."
}
