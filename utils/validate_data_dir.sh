#!/usr/bin/env bash
# Checks that a data directory's tables are sorted, complete and consistent.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec earmark data validate "$@"
