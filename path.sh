# shellcheck shell=bash
# Source this to put earmark and the job runners on the PATH. Unless an environment that has
# earmark is active, it uses .venv beside this file, and creates that if need be.

EARMARK_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export EARMARK_ROOT LC_ALL=C PYTHONUTF8=1

if ! command -v earmark >/dev/null; then
  if [ -f "$EARMARK_ROOT/pyproject.toml" ]; then
    python3 "$EARMARK_ROOT/utils/create_env.py" || return
    PATH=$EARMARK_ROOT/.venv/bin:$PATH
  else
    echo "earmark is not on the PATH. Activate the environment that it is installed in." >&2
    return 1
  fi
fi
case $PATH in
  "$EARMARK_ROOT/utils:"*) ;;
  *) PATH=$EARMARK_ROOT/utils:$(dirname "$(command -v earmark)"):$PATH ;;
esac
export PATH
