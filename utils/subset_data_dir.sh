#!/usr/bin/env bash
# Keeps some utterances or speakers of a data directory, as Kaldi's tool of this name does.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec earmark data subset "$@"
