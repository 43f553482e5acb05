#!/usr/bin/env bash
# Downloads speechocean762 (OpenSLR 101, about 520 MB, CC BY 4.0) and unpacks it as OUT.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

option url "${SPEECHOCEAN762_URL:-https://www.openslr.org/resources/101/speechocean762.tar.gz}" \
  text "the archive; SPEECHOCEAN762_URL in the environment names a mirror"
start "OUT" "$@"

# shellcheck disable=SC2154
step download_speechocean762 "$url" "${args[0]}"
