# Sourced by `serve` and `test`: makes .venv from a lock file, unless that is done already.

root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/.venv/bin

install_locked() {
  wanted="$(cat "$root/requirements/$1.txt" "$root/pyproject.toml" | cksum) $root"
  stamp=$root/.venv/$1.installed
  [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ] && return
  python=${PYTHON:-python3}
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "This needs Python 3.11 or later. Set PYTHON to one." >&2
    exit 1
  fi
  echo "Installing into $root/.venv" >&2
  [ -x "$bin/pip" ] || "$python" -m venv "$root/.venv"
  "$bin/python" -m pip install --quiet --requirement "$root/requirements/$1.txt" >&2
  "$bin/python" -m pip install --quiet --no-deps --editable "$root" >&2
  echo "$wanted" > "$stamp"
}
