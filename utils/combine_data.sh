#!/usr/bin/env bash
# Joins data directories: combine_data.sh DEST SRC...
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec earmark data combine "$@"
