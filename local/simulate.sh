#!/usr/bin/env bash
# Writes a simulated corpus as OUT/corpus.csv and its WAVs, which is also the example of a sheet.
# KIND is hypernasality or intelligibility.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

speakers='' items='' seed=''
option speakers "" count "how many speakers; 38 children or 36 adults if not given"
option items "" count "recordings for each speaker; 20 sentences or 52 words if not given"
option seed 0 number "seeds the voices, the words and the ratings"
start "KIND OUT" "$@"

earmark simulate ${speakers:+--speakers "$speakers"} ${items:+--items "$items"} --seed "$seed" \
  -- "${args[@]}"
