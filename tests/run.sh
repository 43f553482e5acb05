#!/usr/bin/env bash
# Creates the environment if need be, and runs the tests. Arguments go to pytest.
# The tests of slurm, k2 and the report's page are skipped, with a reason, where those are absent.
set -euo pipefail
cd "$(dirname "$0")/.."

# Only this checkout's own .venv is installed into. Any other environment is its owner's to change.
if ! active=$(command -v earmark) || [ "$active" -ef .venv/bin/earmark ]; then
  python3 utils/create_env.py test
fi
# shellcheck source=path.sh
. ./path.sh
if ! python -c 'import hypothesis, kaldi_native_fbank, pytest, xdist' 2>/dev/null; then
  echo "The environment of $active lacks the test tools. Deactivate it, or run:" \
    "pip install -e '${PWD}[test]'" >&2
  exit 1
fi

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
export CUDA_VISIBLE_DEVICES='' # so that the tests behave alike on any machine
python -m compileall -q earmark # thousands of processes import it, and may be told not to cache it
exec python -m pytest -n auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder "$@"
