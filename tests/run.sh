#!/usr/bin/env bash
# Creates the environment if need be, and runs the tests. Arguments go to pytest.
# The tests of slurm, k2 and the report's page are skipped, with a reason, where those are absent.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=path.sh
. ./path.sh

earmark step add_extra test
earmark step add_extra pretrained
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
export CUDA_VISIBLE_DEVICES='' # so that the tests behave alike on any machine
exec python -m pytest -n auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder "$@"
